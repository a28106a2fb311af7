# With an __init__.py, pytest would import this folder as `mcp`, in place of the SDK.

import pytest

from tests.support.agent import REGISTRY, agent_of


@pytest.fixture
def project(project):
    project.registry.write_text(REGISTRY)
    project.open_gate()
    return project


@pytest.fixture
def agent(project, fake_bank):
    with agent_of(project, fake_bank.target) as connected:
        yield connected
