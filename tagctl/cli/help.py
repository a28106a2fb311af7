"""How `--help` is laid out: commands under their jobs, and examples at the end.

Typer's own layout cuts summaries short, and spells arguments differently from one release to the
next. docs/commands.md is generated from this one, so it has to stay the same.
"""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand, TyperGroup


class _Layout:
    """The help of a command whose docstring ends with a section of `Examples:`."""

    def __init__(self, *arguments: Any, help: str | None = None, **settings: Any) -> None:
        text, _, examples = (help or "").partition("\n\nExamples:\n")
        self.examples = [line.strip() for line in examples.splitlines()]
        self.summary = text.partition("\n\n")[0]
        # Typer would cut the summary that shell completion shows, too.
        settings |= {"help": text, "short_help": self.summary}
        super().__init__(*arguments, **settings)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        if self.examples:
            with formatter.section("Examples"):
                # Never wrapped, so that each can be pasted.
                formatter.write("".join(f"  {line}\n" for line in self.examples))


class HelpfulCommand(_Layout, TyperCommand):
    """A command with examples."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(each.metavar for each in _parameters(self, ctx, "argument"))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = _parameters(self, ctx, "argument")
        # An old Typer on a new Click loses an argument's help.
        rows = ((each.metavar, each.help or "") for each in arguments)
        _write_section(formatter, "Arguments", rows)
        _write_section(formatter, "Options", map(_option_row, _parameters(self, ctx, "option")))


class HelpfulGroup(_Layout, TyperGroup):
    """A command with subcommands, which it lists by job."""

    def jobs(self) -> dict[str, list[str]]:
        """Each heading, and the names of the commands under it."""
        return {"Commands": list(self.commands)}

    def format_options(self, ctx: Any, formatter: Any) -> None:
        commands: dict[str, Any] = dict(self.commands)
        width = max(map(len, commands))
        for job, names in self.jobs().items():
            rows = ((name.ljust(width), commands[name].summary) for name in names)
            _write_section(formatter, job, rows)
        _write_section(formatter, "Options", map(_option_row, _parameters(self, ctx, "option")))


def _parameters(command: Any, ctx: Any, kind: str) -> list[Any]:
    return [each for each in command.get_params(ctx) if each.param_type_name == kind]


def _option_row(option: Any) -> tuple[str, str]:
    names = ", ".join(sorted(option.opts, key=len))
    if option.is_flag:
        return names, option.help
    if option.metavar:
        return f"{names} {option.metavar}", option.help
    # Only an option whose values are an enum has no metavar.
    choices = ", ".join(
        f"{each} (default)" if each is option.default else each for each in type(option.default)
    )
    return f"{names} {option.name.upper()}", f"{option.help.removesuffix('.')}: {choices}."


def _write_section(formatter: Any, title: str, rows: Iterable[tuple[str, str]]) -> None:
    if listed := list(rows):
        with formatter.section(title):
            formatter.write_dl(listed)
