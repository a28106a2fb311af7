from contextlib import closing

import pytest

from tagctl.deployment.deployment import Deployment
from tagctl.gate import request_permit
from tagctl.stores.connect import open_reader, open_writer


@pytest.fixture
def reader(store, project):
    with closing(open_reader(Deployment(project.root).resolve(store.target))) as reader:
        yield reader


@pytest.fixture
def writer(store, project):
    project.open_gate()
    permit = request_permit(project.root, Deployment(project.root).resolve(store.target), None)
    with closing(open_writer(permit)) as writer:
        yield writer
