"""An OpenAI-compatible chat endpoint."""

from functools import partial
from typing import Any

import httpx

from tagctl.classify.llm.completion import content_of, is_completion, only_reasons
from tagctl.classify.llm.dialect import Dialect
from tagctl.classify.llm.endpoint import MAX_REPLY_BYTES, Endpoint
from tagctl.classify.llm.prompt import Question
from tagctl.classify.llm.refusals import Rejected, failure_in
from tagctl.config import ClassifierSettings
from tagctl.credentials import for_model
from tagctl.errors import InputError
from tagctl.util.http import Client


class ChatEndpoint(Endpoint):
    """A server with an OpenAI-style `/chat/completions` route, such as Ollama or OpenRouter."""

    def __init__(self, settings: ClassifierSettings) -> None:
        if not settings.server:
            raise InputError(
                f'model "{settings.model}" needs a server. Give --base-url or set OPENAI_BASE_URL, '
                "such as http://localhost:11434/v1 for Ollama."
            )
        url = f"{settings.server}/chat/completions{settings.query}"
        client = Client(
            url, for_model(settings), settings.timeout_seconds, MAX_REPLY_BYTES, settings.headers
        )
        super().__init__(settings, url, client)

    def _exchange(self, question: Question, dialect: Dialect) -> Any:
        body = self._post(question, partial(dialect.request, self._settings, question))
        if dialect.mode != "plain" and only_reasons(body):
            complaint = "under a response format, the reply has only reasoning"
            raise Rejected(complaint, complaint)
        return body

    def _content(self, body: Any) -> str:
        return content_of(body)

    def _next_dialect(self, refused: Dialect, question: Question, complaint: str) -> Dialect | None:
        limit = refused.reply_limit(question, self._settings.max_reply_tokens)
        lower_cap = limit // 2 if limit > question.least_reply_tokens else None
        has_worked = self._dialect_has_worked and refused == self._dialect
        return refused.after_refusal(complaint, has_worked, lower_cap)

    def _failure(self, response: httpx.Response, body: Any) -> Exception | None:
        failure = super()._failure(response, body)
        if failure or is_completion(body):
            return failure
        # A web page, or an error in some form of its own.
        return failure_in(response, response.text, self._url, self._client)
