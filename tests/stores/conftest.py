from contextlib import closing

import pytest

from tagctl.gate import request_permit
from tagctl.stores.connect import open_reader, open_writer
from tagctl.targets import parse_target


@pytest.fixture
def reader(store, project):
    with closing(open_reader(parse_target(store.target, project.root))) as reader:
        yield reader


@pytest.fixture
def writer(store, project):
    project.open_gate()
    permit = request_permit(project.root, parse_target(store.target, project.root), None)
    with closing(open_writer(permit)) as writer:
        yield writer
