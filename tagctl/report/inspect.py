"""The result of `inspect`, as text and JSON."""

from tagctl.classify.excerpt import turns_in
from tagctl.engine.origins import STORE, TagOrigin
from tagctl.ops.inspect import Event, InspectResult
from tagctl.report import findings
from tagctl.report.terminal import Part, Terminal, shortened

_MOST_CHARS = 2_000
_MOST_LINES = 30
_MOST_EVENTS = 15
_MOST_FACTS = 15


def print_text(out: Terminal, result: InspectResult) -> None:
    """Print the start of the text, then the tags, the findings and the history."""
    out.line((result.id, "bold"), (f"  in {result.target}", "dim"))
    if result.skip:
        out.paragraph(("Skipped: ", "yellow"), result.skip.reason)
    if result.private:
        out.line(("Private: ", "yellow"), "no classifier or agent reads it.")
    if result.private_tags:
        tags = ", ".join(result.private_tags)
        out.line(f"It stays private until you take these off with `tag --remove`: {tags}")
    _print_start(out, result.text)
    out.heading("Tags" if result.tags else "It has no tags.")
    out.columns([_tag_row(each) for each in result.tags])
    if result.decided:
        out.paragraph((f"A person has decided its {', '.join(result.decided)}.", "dim"), indent=2)
    _print_facts(out, result)
    if result.findings:
        out.heading("Findings")
        findings.print_each(out, result.findings)
    if result.history:
        out.heading("History")
        if (earlier := len(result.history) - _MOST_EVENTS) > 0:
            out.line((f"  {earlier:,} more before these; --format json lists them all", "dim"))
        out.columns([_event_row(each) for each in result.history[-_MOST_EVENTS:]])


def _print_facts(out: Terminal, result: InspectResult) -> None:
    if result.facts:
        out.heading("Facts")
    for fact in result.facts[:_MOST_FACTS]:
        text = shortened(" ".join(fact.text.split()), 2 * out.width)
        out.paragraph("- ", text, *((f"  {tag}", "cyan") for tag in fact.labels), indent=2)
    if (more := len(result.facts) - _MOST_FACTS) > 0:
        out.line((f"  and {more:,} more; --format json lists them all", "dim"))


def _print_start(out: Terminal, text: str | None) -> None:
    if not text:
        out.heading("It has no text.")
        return
    turns = turns_in(text)
    out.heading("Conversation" if turns else "Text")
    text = "\n".join(f"{role}: {words}" for role, words in turns) or text
    start = "".join(text[:_MOST_CHARS].splitlines(keepends=True)[:_MOST_LINES])
    for line in start.splitlines():
        out.paragraph(line.expandtabs(4), indent=2 if line else 0)
    if text[len(start) :].strip():
        more = len(text) - len(start)
        out.line((f"  and {more:,} more characters; --format json has them all", "dim"))


def _tag_row(each: TagOrigin) -> list[Part]:
    if each.origin == STORE:
        return [each.tag, (STORE, "dim"), ("not written by tagctl", "dim"), "", ""]
    by = "found in the store" if each.by == STORE else each.by
    source = ", ".join(filter(None, (by, f"run {each.run}" if each.run else None)))
    origin = (each.origin, "green" if each.origin == "person" else "")
    return [each.tag, origin, source, (_minute(each.date), "dim"), each.reason or ""]


def _event_row(event: Event) -> list[Part]:
    changes = [
        *(f"+{tag}" for tag in event.add),
        *(f"-{tag}" for tag in event.remove),
        *(f"release {name}" for name in event.releases),
    ]
    command = "found in the store" if event.command == STORE else event.command
    fate = "" if event.state in (None, "verified", "noted") else str(event.state)
    remark = ": ".join(filter(None, (fate, event.reason)))
    run = f"run {event.run}" if event.run else ""
    return [(_minute(event.date), "dim"), run, command, " ".join(changes), (remark, "dim")]


def _minute(date: str | None) -> str:
    return (date or "")[:16].replace("T", " ")
