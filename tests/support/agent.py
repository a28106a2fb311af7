"""An agent: the SDK's own client, talking to `tagctl mcp`."""

import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from tagctl.deployment.deployment import Deployment
from tagctl.mcp.server import Server
from tests.support.real_hindsight import TOKEN
from tests.support.registries import CHECKOUT, SAMPLE_TEXT
from tests.support.trials import TRIALS

# The sample, with a value that is reserved for people.
REGISTRY = SAMPLE_TEXT.replace(
    "values: [cis, cisa]", "values: {cis: CIS., cisa: CISA., board: {reserved: true}}"
)


class Agent:
    def __init__(self, portal, client):
        self._portal = portal
        self.client = client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def start(self, name, **arguments):
        return self._portal.start_task_soon(self.client.call_tool, name, arguments)

    def call(self, name, **arguments):
        result = self.start(name, **arguments).result(100)
        assert not result.is_error, result.content
        return result.structured_content

    def refused(self, name, **arguments):
        result = self.start(name, **arguments).result(100)
        assert result.is_error, result.structured_content
        return result.content[0].text


@contextmanager
def agent_of(project, *arguments, mode="auto", setup="", name="test"):
    """`setup` is a line of Python that the server runs first, to shorten a wait.

    A child process takes a second to start, so a quick run serves plain cases in this one.
    """
    program = f"{setup}\nfrom tagctl.__main__ import main\nmain()"
    server = StdioServerParameters(
        command=sys.executable,
        args=["-c", program, "-C", str(project.root), "mcp", *arguments],
        env={"HINDSIGHT_API_TOKEN": TOKEN, "PYTHONPATH": str(CHECKOUT)},
    )
    if not (TRIALS or setup or mode != "auto" or len(arguments) != 1):
        server = Server(Deployment(project.root), *arguments)
    info = Implementation(name=name, version="1")
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, mode=mode, client_info=info)) as client,
    ):
        yield Agent(portal, client)
