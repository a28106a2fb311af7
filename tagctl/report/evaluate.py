"""The result of `eval`, as text and JSON."""

from dataclasses import asdict
from typing import Any

from tagctl.classify.scores import Rate, Score
from tagctl.ops.evaluate import EvalResult, Trial
from tagctl.report import banks, cost, findings
from tagctl.report.terminal import Part, Terminal, plural

_MOST_DOUBTS = 10
_MOST_CONFUSIONS = 3


def as_json(result: EvalResult) -> dict[str, Any]:
    """The result as `--format json` prints it."""
    trials = [
        {
            "model": trial.model,
            "server": trial.server,
            "batch_size": trial.batch_size,
            "overall": _score_as_json(trial.overall),
            "namespaces": {name: _score_as_json(score) for name, score in trial.scores.items()},
            "usage": cost.usage_as_json(trial.usage),
            "doubts": [asdict(doubt) for doubt in trial.doubts],
            "stopped": trial.stopped and str(trial.stopped),
        }
        for trial in result.trials
    ]
    return {
        "target": result.target,
        "documents": result.documents,
        "trials": trials,
        "warnings": findings.as_json(result.warnings),
    }


def _score_as_json(score: Score) -> dict[str, Any]:
    rates = {name: getattr(score, name) for name in ("precision", "recall", "f1", "coverage")}
    counts = {
        name: getattr(score, name) for name in ("documents", "abstentions", "undecided", "failures")
    }
    confused = [
        {"hidden": a, "given": b, "count": n} for (a, b), n in score.confusions.most_common()
    ]
    return (
        {name: each and asdict(each) for name, each in rates.items()}
        | counts
        | {"confusions": confused}
    )


def label(trial: Trial) -> str:
    """A trial's name: its classifier, and any batch size."""
    return trial.model if trial.batch_size is None else f"{trial.model}, {trial.batch_size} a call"


def print_text(out: Terminal, result: EvalResult) -> None:
    """Print the result."""
    out.line((result.target, "bold"))
    out.line(f"{plural(result.documents)} with their tags hidden. Ranges are 95% intervals.")
    titles = ("", "documents", "precision", "recall", "F1", "no value", "failed")
    for name in [*result.trials[0].scores, None]:
        out.heading(name or "All namespaces")
        rows: list[list[Part]] = [[(title, "dim") for title in titles]]
        for trial in result.trials:
            score = trial.scores[name] if name else trial.overall
            rates = map(_percent, (score.precision, score.recall, score.f1))
            counts = (score.abstentions + score.undecided, score.failures)
            rows.append([label(trial), f"{score.documents:,}", *rates, *(f"{n:,}" for n in counts)])
        out.columns(rows, right=(1, 5, 6))
        for trial in result.trials if name else ():
            confusions = trial.scores[name or ""].confusions
            pairs = [f"{a} as {b} ({n})" for (a, b), n in confusions.most_common(_MOST_CONFUSIONS)]
            if pairs:
                out.paragraph((f"{label(trial)} took {', '.join(pairs)}", "dim"), indent=2)
                banks.print_rest(out, len(confusions), _MOST_CONFUSIONS)
    for trial in result.trials:
        if trial.usage:
            model = cost.model_in_words(label(trial), trial.server)
            out.line(f"  {model}: {cost.usage_in_words(trial.usage)}")
    best = max(result.trials, key=lambda t: t.overall.precision.low if t.overall.precision else 0)
    if best.doubts:
        out.heading(f"Existing tags most likely to be wrong, by {label(best)}")
        out.columns(
            [
                (d.document, ", ".join(d.tags), (f"{', '.join(d.suggested)}?", "cyan"))
                for d in best.doubts[:_MOST_DOUBTS]
            ]
        )
        banks.print_rest(out, len(best.doubts), _MOST_DOUBTS)
    findings.print_grouped(out, result.warnings)


def _percent(rate: Rate | None) -> str:
    return "-" if rate is None else f"{rate.value:.0%} ({100 * rate.low:.0f}-{100 * rate.high:.0f})"
