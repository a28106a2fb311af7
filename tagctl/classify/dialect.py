"""Which request fields a server accepts, learnt from what it refuses."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from tagctl.classify.prompt import Messages

Mode = Literal["json_schema", "json_object", "plain"]

_ABOUT_FORMAT = re.compile(r"response.?format|schema|json.?(object|mode)|structured.output|grammar")
_ABOUT_THE_TEXTS = re.compile(
    r"context.(length|size|window)|maximum.context|too.long|content.(filter|policy|management)"
    r"|json_validate_failed"
)


@dataclass(frozen=True)
class Dialect:
    mode: Mode = "json_schema"
    temperature: bool = True
    token_field: Literal["max_tokens", "max_completion_tokens"] | None = "max_tokens"

    def request(
        self, model: str, messages: Messages, schema: dict[str, Any], max_tokens: int
    ) -> dict[str, Any]:
        """What is not wanted is left out: some servers refuse a field even when it is null."""
        fields: dict[str, Any] = {"model": model, "messages": messages}
        if self.temperature:
            fields["temperature"] = 0
        if self.token_field:
            fields[self.token_field] = max_tokens
        if self.mode == "json_schema":
            named = {"name": "tags", "strict": True, "schema": schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": named}
        elif self.mode == "json_object":
            fields["response_format"] = {"type": "json_object"}
        return fields

    def after_refusal(self, complaint: str, proven: bool) -> "Dialect | None":
        """The next dialect to try, or None when the request's form is not to blame.

        Until a dialect is `proven` by a success, a complaint that names nothing is put down to the
        schema: Gemini refuses a large one with only "invalid argument".
        """
        complaint = complaint.lower()
        if self.temperature and "temperature" in complaint:
            return replace(self, temperature=False)
        if self.token_field and self.token_field in complaint:
            renamed = self.token_field == "max_tokens" and "too large" not in complaint
            return replace(self, token_field="max_completion_tokens" if renamed else None)
        if self.mode == "plain" or _ABOUT_THE_TEXTS.search(complaint):
            return None
        if proven and not _ABOUT_FORMAT.search(complaint):
            return None
        return replace(self, mode="json_object" if self.mode == "json_schema" else "plain")

    def concessions(self) -> list[str]:
        made = {
            "JSON mode in place of a schema": self.mode == "json_object",
            "no response format": self.mode == "plain",
            "no temperature": not self.temperature,
            "max_completion_tokens": self.token_field == "max_completion_tokens",
            "no token limit": self.token_field is None,
        }
        return [concession for concession, applies in made.items() if applies]


def names_a_field(complaint: str) -> bool:
    """Some servers answer 500 to a field that they do not know."""
    return bool(re.search(r"response_format|json_schema", complaint))
