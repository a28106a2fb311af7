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
        self, settings: ClassifierSettings, question: Question, allowance: int
    ) -> dict[str, Any]:
        """What is not wanted is left out: some servers refuse a field even when it is null."""
        messages = question.messages if self.system_role else _as_a_conversation(question.messages)
        fields: dict[str, Any] = {"model": settings.model, "messages": messages}
        if self.temperature:
            fields["temperature"] = 0
        if self.token_field:
            fields[self.token_field] = self.reply_limit(question, allowance)
        if self.mode == "json_schema":
            named = {"name": "tags", "strict": True, "schema": question.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": named}
        elif self.mode == "json_object":
            fields["response_format"] = {"type": "json_object"}
        return fields | settings.extra_body

    def reply_limit(self, question: Question, allowance: int) -> int:
        if self.reply_cap is None:
            return allowance
        return min(allowance, max(self.reply_cap, question.least_reply_tokens))

    def for_a_probe(self) -> "Dialect":
        """The same with the least reply limit, if the limit was ever a complaint."""
        return replace(self, reply_cap=self.reply_cap and 1)

    def after_refusal(
        self, complaint: str, proven: bool, lower_cap: int | None
    ) -> "Dialect | None":
        """The next dialect to try, or None when the request's form is not to blame.

        `lower_cap` is a reply limit that is still to be tried. Until a dialect is `proven` by a
        success, a complaint that names nothing is put down to each field in turn: Gemini refuses a
        large schema with only "invalid argument".
        """
        complaint = complaint.lower()
        if self.temperature and "temperature" in complaint:
            return replace(self, temperature=False)
        if self.system_role and _ABOUT_ROLES.search(complaint):
            return replace(self, system_role=False)
        if _ABOUT_THE_WINDOW.search(complaint):
            return replace(self, reply_cap=lower_cap) if self.token_field and lower_cap else None
        if self.token_field and self.token_field in complaint:
            if lower_cap and _ABOUT_A_BOUND.search(complaint):
                return replace(self, reply_cap=lower_cap)
            renamed = self.token_field == "max_tokens" and "too large" not in complaint
            return replace(self, token_field="max_completion_tokens" if renamed else None)
        if _ABOUT_THE_TEXTS.search(complaint):
            return None
        if self.mode != "plain" and (not proven or _ABOUT_FORMAT.search(complaint)):
            return replace(self, mode="json_object" if self.mode == "json_schema" else "plain")
        return None if proven else self._last_resort(lower_cap)

    def _last_resort(self, lower_cap: int | None) -> "Dialect | None":
        if self.system_role:
            return replace(self, system_role=False)
        return replace(self, reply_cap=1) if self.token_field and lower_cap else None

    def concessions(self) -> list[str]:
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
    """Some servers answer 404 or 500 to a field or a role that they do not know."""
    complaint = complaint.lower()
    return bool(
        re.search(r"response_format|json_schema", complaint) or _ABOUT_ROLES.search(complaint)
    )


def _as_a_conversation(messages: Messages) -> Messages:
    """The instructions keep a turn of their own, apart from the documents, and roles alternate."""
    system, user = messages
    agreed = {"role": "assistant", "content": "Understood. Send the documents."}
    return [{**system, "role": "user"}, agreed, user]
