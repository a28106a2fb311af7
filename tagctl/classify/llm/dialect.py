"""Which request fields a server accepts, learnt from what it refuses."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from tagctl.classify.llm.prompt import Messages, Question
from tagctl.config import ClassifierSettings

Mode = Literal["json_schema", "json_object", "plain"]

_ABOUT_FORMAT = re.compile(r"response.?format|schema|json.?(object|mode)|structured.output|grammar")
_ABOUT_ROLES = re.compile(
    r"system.{0,3}(role|message|prompt|instruction)|role\b.{0,40}\bsystem\b|developer instruction"
    r"|roles must alternate|only user and assistant"
)
_ABOUT_THE_WINDOW = re.compile(
    r"context.(length|size|window|limit)|maximum.context|max_new_tokens|output tokens"
    r"|request too large|max_(model|seq)_len"
)
_ABOUT_A_BOUND = re.compile(r"too large|less than|greater|at most|maximum|range|exceed|[<>]")
_ABOUT_THE_TEXTS = re.compile(r"too.long|content.(filter|policy|management)")


@dataclass(frozen=True)
class Dialect:
    """The form of a request. The default asks for the most, and a refusal gives some of it up."""

    mode: Mode = "json_schema"
    temperature: bool = True
    token_field: Literal["max_tokens", "max_completion_tokens"] | None = "max_tokens"
    reply_cap: int | None = None
    """A lower reply limit, for a server that counts the limit against a small window."""
    system_role: bool = True

    def request(
        self, settings: ClassifierSettings, question: Question, budget_limit: int
    ) -> dict[str, Any]:
        """Build the body of a chat request, with at most `budget_limit` tokens for the reply.

        A field that is not wanted is left out: some servers refuse one even when it is null.
        """
        messages = question.messages if self.system_role else _as_a_conversation(question.messages)
        fields: dict[str, Any] = {"model": settings.model, "messages": messages, "stream": False}
        if self.temperature:
            fields["temperature"] = 0
        if self.token_field:
            fields[self.token_field] = self.reply_limit(question, budget_limit)
        if self.mode == "json_schema":
            named = {"name": "tags", "strict": True, "schema": question.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": named}
        elif self.mode == "json_object":
            fields["response_format"] = {"type": "json_object"}
        return fields | settings.extra_body

    def reply_limit(self, question: Question, budget_limit: int) -> int:
        """Return the reply limit to ask for: the budget's, lowered to this dialect's cap."""
        if self.reply_cap is None:
            return budget_limit
        return min(budget_limit, max(self.reply_cap, question.least_reply_tokens))

    def for_a_probe(self) -> "Dialect":
        """Return this dialect with the least reply limit, if the limit was ever a complaint."""
        return replace(self, reply_cap=1) if self.reply_cap else self

    def after_refusal(
        self, complaint: str, has_worked: bool, lower_cap: int | None
    ) -> "Dialect | None":
        """Return the next dialect to try, or None when the request's form is not to blame.

        `lower_cap` is a reply limit that is still to be tried. Until a dialect `has_worked`, a
        complaint that names nothing is put down to each field in turn: Gemini refuses a large
        schema with only "invalid argument".
        """
        complaint = complaint.lower()
        if self.temperature and "temperature" in complaint:
            return replace(self, temperature=False)
        if self.system_role and _ABOUT_ROLES.search(complaint):
            return replace(self, system_role=False)
        if _ABOUT_THE_WINDOW.search(complaint):
            if self.token_field and lower_cap:
                return replace(self, reply_cap=lower_cap)
            return None
        if self.token_field and self.token_field in complaint:
            return self._with_another_limit(complaint, lower_cap)
        if _ABOUT_THE_TEXTS.search(complaint):
            return None
        if self.mode != "plain" and (not has_worked or _ABOUT_FORMAT.search(complaint)):
            return replace(self, mode="json_object" if self.mode == "json_schema" else "plain")
        return None if has_worked else self._last_resort(lower_cap)

    def _with_another_limit(self, complaint: str, lower_cap: int | None) -> "Dialect":
        """Lower the reply limit, rename its field or drop it, as the complaint suggests."""
        if lower_cap and _ABOUT_A_BOUND.search(complaint):
            return replace(self, reply_cap=lower_cap)
        if self.token_field == "max_tokens" and "too large" not in complaint:
            return replace(self, token_field="max_completion_tokens")
        return replace(self, token_field=None)

    def _last_resort(self, lower_cap: int | None) -> "Dialect | None":
        """Give up the system message, and after that all but the least reply limit."""
        if self.system_role:
            return replace(self, system_role=False)
        if self.token_field and lower_cap:
            return replace(self, reply_cap=1)
        return None

    def concessions(self) -> list[str]:
        """List in words how this dialect differs from the default."""
        made = {
            "JSON mode in place of a schema": self.mode == "json_object",
            "no response format": self.mode == "plain",
            "no temperature": not self.temperature,
            "max_completion_tokens": self.token_field == "max_completion_tokens",
            "no token limit": self.token_field is None,
            "a lower reply limit": bool(self.token_field and self.reply_cap),
            "no system message": not self.system_role,
        }
        return [concession for concession, applies in made.items() if applies]


def names_a_field(complaint: str) -> bool:
    """Return whether a complaint is about the response format or a message's role.

    Some servers answer 404 or 500 to a field or a role that they do not know.
    """
    complaint = complaint.lower()
    return bool(
        re.search(r"response_format|json_schema", complaint) or _ABOUT_ROLES.search(complaint)
    )


def _as_a_conversation(messages: Messages) -> Messages:
    """Turn the system message into a user's turn, for a server that has no system role.

    The instructions keep a turn of their own, apart from the documents, and roles alternate.
    """
    system, user = messages
    agreed = {"role": "assistant", "content": "Understood. Send the documents."}
    return [{**system, "role": "user"}, agreed, user]
