"""An OpenAI-compatible chat endpoint, whose dialect is learnt from what it refuses."""

from functools import partial
from typing import Any

from tagctl.classify.completion import content_of
from tagctl.classify.dialect import Dialect
from tagctl.classify.endpoint import Endpoint, Rejected
from tagctl.classify.prompt import Messages
from tagctl.classify.reply import BadBatch
from tagctl.config import ClassifierSettings
from tagctl.errors import InputError
from tagctl.targets import clean_url


class ChatEndpoint(Endpoint):
    def __init__(self, settings: ClassifierSettings) -> None:
        if not settings.base_url:
            raise InputError(
                f'model "{settings.model}" needs a server. Give --base-url or set OPENAI_BASE_URL, '
                "such as http://localhost:11434/v1 for Ollama."
            )
        base = clean_url(settings.base_url, "the model's base URL").removesuffix(
            "/chat/completions"
        )
        super().__init__(settings, f"{base}/chat/completions", settings.api_key_env)
        self.dialect = Dialect()
        self._proven = False

    def notes(self) -> list[str]:
        concessions = ", ".join(self.dialect.concessions())
        return (
            [f"The server refused a field, so requests used {concessions}."] if concessions else []
        )

    def _exchange(self, messages: Messages, schema: dict[str, Any]) -> str:
        return content_of(self._negotiate(messages, schema), messages)

    def _negotiate(self, messages: Messages, schema: dict[str, Any]) -> Any:
        """A dialect is kept only once it has worked, so one odd document cannot lower it."""
        started_with = self.dialect
        dialect: Dialect | None = started_with
        while dialect is not None:
            try:
                body = self._post(
                    messages, partial(dialect.request, self._settings.model, messages, schema)
                )
            except Rejected as rejection:
                complaint = str(rejection)
                dialect = dialect.after_refusal(complaint, self._proven and dialect == self.dialect)
                continue
            with self._lock:
                self._proven = True
                if self.dialect == started_with:
                    self.dialect = dialect
            return body
        raise BadBatch(f"the server refused the request ({self._client.quote(complaint)})")
