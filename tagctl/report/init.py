"""The result of `init`, as text and JSON."""

import json
import shlex

from tagctl.drafting.infer import RegistryDraft
from tagctl.ops.init import InitResult
from tagctl.report.terminal import Terminal, plural
from tagctl.util.files import display_path

_PURPOSES = {
    "mcp": "For the agent to recall and store by tag",
    "llm_task": "For `sweep --model llm-task` to use the gateway's model",
}


def print_text(out: Terminal, result: InitResult) -> None:
    """Print the result, and what to run next."""
    rows = [(("created", "green"), out.path(path)) for path in result.created]
    out.columns([*rows, *((("kept", "dim"), out.path(path)) for path in result.kept)], indent=0)
    if result.draft:
        _print_draft(out, result.draft)
    if result.targets or result.discovery:
        out.heading(f"Added {plural(len(result.targets), 'target')} to tagctl.toml")
        out.columns(
            (name, (target, "dim"), "the default" if name == result.default_target else "")
            for name, target in result.targets.items()
        )
    _print_what_to_paste(out, result)
    notes = result.notes
    if result.draft and not result.default_target:
        notes.append("To leave this target out of commands, make it default_target in tagctl.toml.")
    for note in notes:
        out.paragraph(("note: ", "bold yellow"), note)
    out.suggest(*_next_steps(out, result))


def _print_what_to_paste(out: Terminal, result: InitResult) -> None:
    if result.guard_banks:
        out.heading("For the guard to cover OpenClaw's banks, put this in taxonomy/apply_gate.py")
        out.line(f"  GUARD_BANKS = {json.dumps(result.guard_banks, ensure_ascii=False)}")
    for name, snippet in result.snippets.items():
        out.heading(f"{_PURPOSES[name]}, merge this into openclaw.json")
        for key, settings in snippet.items():
            out.line(f"  {json.dumps(key)}: {json.dumps(settings, ensure_ascii=False)},")
    if result.snippets:
        out.line()


def _print_draft(out: Terminal, draft: RegistryDraft) -> None:
    own = {name: each for name, each in draft.namespaces.items() if not each.from_starter}
    external = [name for name, each in own.items() if each.set_by == "external"]
    out.line()
    out.paragraph(
        f"Drafted {plural(len(own), 'namespace')} from {plural(draft.documents)}. ",
        f"Integrations own {', '.join(external)}. " if external else "",
        f"Left out as likely mistakes: {plural(len(draft.suspects), 'tag')}.",
    )
    if draft.added:
        out.paragraph(
            f"Added from the starter: {', '.join(draft.added)}. ",
            "Their values are examples: make them your own, and delete what you do not need.",
        )
    if draft.for_model:
        out.paragraph(
            f"A classifier may fill {', '.join(draft.for_model)}. ",
            'Read the draft, and give "set_by: model" to any more that it should.',
        )
    else:
        out.paragraph(
            'A classifier has nothing to fill yet. Give "set_by: model" in the draft to what it '
            "should fill",
            ", or draft again with --starter." if not draft.added else ".",
        )


def _next_steps(out: Terminal, result: InitResult) -> list[tuple[str, str]]:
    call, draft = out.invocation, result.draft
    target = None if result.default_target else call.target or "TARGET"
    audit = (
        call.command("audit", "--all" if result.discovery else target),
        "see what is wrong; nothing is written",
    )
    if draft is None or result.registry_path is None:
        lint = (call.command("lint"), "after each edit of the registry or the bank contract")
        return [lint, audit]
    registry = shlex.quote(display_path(result.registry_path))
    steps = []
    if not (draft.for_model or draft.added):
        again = call.command("init", "--from", result.default_target or call.target, "--starter")
        steps.append((f"rm {registry} && {again}", "only if you want the starter's namespaces too"))
    steps += [(f"$EDITOR {registry}", "make the draft your own"), audit]
    # The built-in learner needs examples, which a namespace from the starter lacks.
    offered = (draft.namespaces[name] for name in draft.for_model)
    if any(each.values and not each.documents for each in offered):
        steps.append((call.command("label", target), "give the built-in learner its examples"))
        sweep = call.command("sweep", target, "--model", "NAME", "--base-url", "URL")
        steps.append((sweep, "or have a chat model fill the gaps, in a plan"))
    else:
        steps.append((call.command("sweep", target), "fill the gaps, in a plan"))
    review = call.command("review", result.default_target or call.target)
    return [*steps, (review, "accept or change each proposal")]
