"""What agents' programs put into a transcript as if the user had said it.

It is about the program or about other documents, and can be far longer than the conversation.
"""

import re

_TAGS = (
    r"(?:hindsight|relevant)[_-]memor(?:y|ies)",
    r"hindsight_knowledge(?:_refresh)?",
    # Claude Code.
    r"system[_-]reminder",
    r"task-notification",
    r"local-command-(?:stdout|stderr|caveat)",
    r"bash-(?:stdout|stderr)",
    r"ide_(?:opened_file|selection|diagnostics)",
    # Codex.
    r"environment_context",
    r"user_instructions",
    r"hook_prompt",
    r"turn_aborted",
    r"subagent_notification",
    r"available_skills",
)
_BLOCK = re.compile(rf"<({'|'.join(_TAGS)})(?: [^<>]{{0,200}})?>(?:(?!<\1).)*?</\1>\s*", re.DOTALL)

# Each opens a turn, or a part of one, and runs to its closing mark or else to the end.
_OPENINGS = (
    r"Base directory for this skill: .*",
    r"<skill>\s*<name>.*?(?:</skill>|\Z)",
    r"# AGENTS\.md instructions\b.*?(?:</INSTRUCTIONS>|\Z)",
    r"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)",
    r"A background task completed\. Use this result .*",
)
_OPENING = re.compile(rf"\s*(?:{'|'.join(_OPENINGS)})", re.DOTALL)
_SUBAGENT_NOTICE = re.compile(
    r"^\[Inter-session message\] .{0,400}sourceTool=subagent_announce", re.MULTILINE
)


def without_injected_blocks(text: str) -> str:
    """Return a text without the tagged blocks that a program put into it."""
    return _BLOCK.sub("", text)


def without_injected_turn(words: str) -> str:
    """Return what is left of a turn without a skill, standing instructions or a notice."""
    if "subagent_announce" in words and _SUBAGENT_NOTICE.search(words):
        return ""
    words = without_injected_blocks(words)
    opening = _OPENING.match(words)
    return words[opening.end() :] if opening else words
