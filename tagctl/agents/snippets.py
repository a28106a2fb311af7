"""What an operator pastes into openclaw.json so that OpenClaw and tagctl work together."""

import sys
from collections.abc import Sequence
from typing import Any

from tagctl.agents.openclaw import OpenClaw


def mcp_server(arguments: Sequence[str], token_variable: str | None) -> dict[str, Any]:
    """Return the settings that start tagctl with these arguments as an MCP server."""
    # The gateway's PATH may lack tagctl, and -P keeps the folder that it runs in off the path.
    server: dict[str, Any] = {"command": sys.executable, "args": ["-P", "-m", "tagctl", *arguments]}
    if token_variable:
        server["env"] = {token_variable: f"${{{token_variable}}}"}
    return {"mcp": {"servers": {"tagctl": server}}}


def llm_task(claw: OpenClaw) -> dict[str, Any]:
    """Return the settings that let tagctl classify with the gateway's model."""
    # Allowed for all agents, it would fail each turn of an agent that has no tools.
    tools = {"tools": {"alsoAllow": ["llm-task"]}}
    agent = claw.system_agent or claw.agent
    agents: dict[str, Any] = {"entries": {agent: tools}}
    if claw.agents_are_listed:
        agents = {"list": [{"id": agent, **tools}]}
    if claw.has_several_agents:
        agents["defaults"] = {"systemAgent": {"agentId": agent}}
    plugins: dict[str, Any] = {"entries": {"llm-task": {"enabled": True}}}
    if claw.allowed_plugins:
        plugins["allow"] = list(dict.fromkeys([*claw.allowed_plugins, "llm-task"]))
    return {"plugins": plugins, "agents": agents}
