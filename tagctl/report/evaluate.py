"""The result of `eval`, as text and JSON."""

from tagctl.classify.scores import Rate
from tagctl.ops.evaluate import EvalResult, Trial
from tagctl.report import banks, cost, findings
from tagctl.report.terminal import Part, Terminal, plural

_MOST_DOUBTS = 10
_MOST_CONFUSIONS = 3


def label(trial: Trial) -> str:
    """A trial's name: its classifier, and any batch size."""
    return trial.model if trial.batch_size is None else f"{trial.model}, {trial.batch_size} a call"


def print_text(out: Terminal, result: EvalResult) -> None:
    """Print the result."""
    out.line((result.target, "bold"))
    out.line(f"{plural(result.documents)} with their tags hidden. Ranges are 95% intervals.")
    titles = ("", "documents", "precision", "recall", "F1", "no value", "failed")
    for name in [*result.trials[0].namespaces, None]:
        out.heading(name or "All namespaces")
        rows: list[list[Part]] = [[(title, "dim") for title in titles]]
        for trial in result.trials:
            score = trial.namespaces[name] if name else trial.overall
            rates = map(_percent, (score.precision, score.recall, score.f1))
            counts = (score.abstentions + score.undecided, score.failures)
            rows.append([label(trial), f"{score.documents:,}", *rates, *(f"{n:,}" for n in counts)])
        out.columns(rows, right=(1, 5, 6))
        for trial in result.trials if name else ():
            confusions = trial.namespaces[name or ""].confusions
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
