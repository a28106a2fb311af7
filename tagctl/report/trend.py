"""The recorded audits of a target as small line charts, in the coordinates of an SVG."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from tagctl.registry.model import Registry
from tagctl.state.audit_record import AuditCounts

# More dots than this run into one another.
_MOST_DOTS = 40

Reading = tuple[datetime, int]


@dataclass(frozen=True)
class Point:
    """One audit's place in a chart, and its date and count in words."""

    x: float
    y: float
    label: str


@dataclass(frozen=True)
class Chart:
    """One count over time, on a scale from zero to `top`."""

    width: ClassVar[int] = 240
    height: ClassVar[int] = 70

    title: str
    tone: str
    unit: str
    top: int
    readings: Sequence[Reading]

    @property
    def points(self) -> list[Point]:
        """Spaced by time, so that a gap between audits shows. The latest is on the right."""
        start, end = self.readings[0][0], self.readings[-1][0]
        points = []
        for date, count in self.readings:
            across = (date - start) / (end - start) if end > start else 1
            x, y = round(self.width * across, 1), round(self.height * (1 - count / self.top), 1)
            points.append(Point(x, y, f"{date:%Y-%m-%d %H:%M %Z}: {count:,}{self.unit}"))
        return points

    @property
    def dots(self) -> list[Point]:
        """The points to mark: all of a few, or else only the latest."""
        return self.points if len(self.readings) <= _MOST_DOTS else self.points[-1:]


def charts(history: Sequence[AuditCounts], registry: Registry) -> list[Chart]:
    """A chart for each count, and for the coverage of what is required or a model fills."""
    if not history:
        return []

    def chart(title: str, count: Callable[[AuditCounts], int], tone: str = "") -> Chart:
        readings = [(each.date, count(each)) for each in history]
        return Chart(title, tone, "", max(1, *map(count, history)), readings)

    always = [
        chart("Errors", lambda each: each.errors, "error"),
        chart("Warnings", lambda each: each.warnings, "warning"),
        chart("Documents", lambda each: each.documents),
        chart("Untagged", lambda each: each.untagged),
        chart("Distinct tag sets", lambda each: each.tag_sets),
    ]
    # Each of these lowers the errors with nothing mended, so it is drawn if it ever happened.
    if_any = [
        chart("Hidden by the baseline", lambda each: each.baselined),
        chart("Excused by --idle", lambda each: each.recent),
        chart("Skipped", lambda each: each.skipped),
        chart("Unreadable, so not checked", lambda each: each.unreadable, "error"),
    ]
    coverage = [
        Chart(f"Coverage of {name}", "good", "%", 100, _percentages(history, name))
        for name, spec in registry.spec.namespaces.items()
        if spec.required or spec.set_by == "model"
    ]
    optional = [each for each in [*if_any, *coverage] if any(n for _, n in each.readings)]
    return [*always, *optional]


def _percentages(history: Sequence[AuditCounts], namespace: str) -> list[Reading]:
    """An audit from before the namespace was registered, or of no documents, has none."""
    readings = []
    for each in history:
        checked = each.documents - each.skipped
        if namespace in each.coverage and checked > 0:
            readings.append((each.date, min(100, 100 * each.coverage[namespace] // checked)))
    return readings
