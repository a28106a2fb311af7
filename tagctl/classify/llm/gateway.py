"""OpenClaw's gateway as the model, through its `llm-task` tool: no tools, no memory, no retain."""

import json
import re
from typing import Any

import httpx

from tagctl.classify.llm.completion import error_in
from tagctl.classify.llm.dialect import Dialect
from tagctl.classify.llm.endpoint import MAX_REPLY_BYTES, Endpoint
from tagctl.classify.llm.prompt import MARKER_START, Question
from tagctl.classify.llm.refusals import Rejected
from tagctl.classify.llm.reply import BadBatch
from tagctl.config import ClassifierSettings
from tagctl.credentials import for_gateway
from tagctl.errors import InputError
from tagctl.util.http import Client


def refuse_agent_turns(settings: ClassifierSettings) -> None:
    """Raise InputError if the model is an OpenClaw agent that is not declared to be dedicated."""
    if (
        re.match(r"(?i)\s*(openclaw([/:]|\s*$)|agent:)", settings.model)
        and not settings.dedicated_agent
    ):
        raise InputError(
            f'"{settings.model}" is an OpenClaw agent. Each call would be a full agent turn '
            "with the owner's tools, which a document's text could set off, and each prompt would "
            "be retained into the bank being cleaned. Use --model llm-task. If this is a dedicated "
            "agent with no tools, whose sessions Hindsight ignores, pass --dedicated-agent."
        )


class GatewayEndpoint(Endpoint):
    """The `llm-task` tool of an OpenClaw gateway, which passes a prompt to the owner's model."""

    # The gateway gives the same answer for each of these, and only its log has the cause.
    _remedy = (
        "With several agents, set agents.defaults.systemAgent.agentId in openclaw.json. "
        "Otherwise look for the cause in the gateway's log"
    )

    def __init__(self, settings: ClassifierSettings) -> None:
        url = f"{settings.server}/tools/invoke"
        client = Client(url, for_gateway(settings), settings.timeout_seconds, MAX_REPLY_BYTES)
        super().__init__(settings, url, client)

    def _exchange(self, question: Question, dialect: Dialect) -> Any:
        system, user = (message["content"] for message in question.messages)
        documents = json.loads(user)["documents"]
        # The gateway writes the JSON afresh, which undoes any escape, so a marker is broken up.
        for document in documents:
            document["text"] = MARKER_START.sub(r"\g<0> ", document["text"])
        # No schema: the gateway would check it afterwards, and fail ten documents for one's fault.
        arguments = {
            "prompt": system,
            "input": {"documents": documents},
            "timeoutMs": int(self._settings.timeout_seconds * 1_000),
        }
        call = {"tool": "llm-task"}
        if agent := self._settings.model.partition("/")[2]:
            call["agentId"] = agent

        def build_request(reply_limit: int) -> dict[str, Any]:
            return {**call, "args": {**arguments, "maxTokens": reply_limit}}

        return self._post(question, build_request)

    def _content(self, body: Any) -> str:
        match body:
            case {"ok": True, "result": {"details": {"json": answer}}}:
                return json.dumps(answer)
        raise BadBatch("the gateway's answer holds no JSON")

    def _failure(self, response: httpx.Response, body: Any) -> Exception | None:
        error = error_in(body) or response.text
        if response.status_code in (400, 404):
            message = self._client.quote(
                str(error.get("message") if isinstance(error, dict) else error)
            )
            return InputError(
                f"{self._url} answered {response.status_code} ({message}). Enable the llm-task "
                'plugin and add "llm-task" to the agent\'s tools.alsoAllow. With several agents, '
                "set agents.defaults.systemAgent.agentId too."
            )
        if isinstance(error, dict) and error.get("type") == "tool_error":
            message = "llm-task failed, or the model gave no JSON"
            return Rejected(message, message)
        return super()._failure(response, body)
