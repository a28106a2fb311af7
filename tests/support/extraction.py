"""A scripted model that extracts facts for a real Hindsight, so that the server writes the labels.

Each sentence becomes a fact, and `<project=shop>` in a sentence gives it that label.
"""

import json
import re

from tests.support.loopback import Loopback, Reply


class ScriptedExtraction(Loopback):
    @property
    def settings(self):
        return {
            "RETAIN_LLM_PROVIDER": "litellm",
            "RETAIN_LLM_MODEL": "openai/scripted",
            "RETAIN_LLM_API_KEY": "unused",
            "RETAIN_LLM_BASE_URL": f"{self.url}/v1",
        }

    def answer(self, request):
        self.requests.clear()
        text = request.body["messages"][-1]["content"].rpartition("\nContent:\n")[2]
        facts = [_fact(each.strip()) for each in re.findall(r"[^.\n]+\.", text)]
        message = {"role": "assistant", "content": json.dumps({"facts": facts})}
        body = {
            "id": "scripted",
            "object": "chat.completion",
            "model": "scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        return Reply(body, headers={"Content-Type": "application/json"})


def _fact(sentence):
    labels = {}
    for key, value in re.findall(r"<([\w:]+)=([\w -]+)>", sentence):
        name, _, field = key.partition(":")
        labels[name] = {field: value} if field else value
    return {
        "what": re.sub(r" ?<[^>]+>", "", sentence),
        **dict.fromkeys(["when", "where", "who", "why"], "N/A"),
        "fact_kind": "conversation",
        "fact_type": "world",
        "entities": [],
        "labels": labels,
    }
