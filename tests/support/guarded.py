"""A real Hindsight server with the guard, loaded from a bundle."""

import os
from contextlib import contextmanager

from tests.support.project import Project
from tests.support.real_hindsight import real_hindsight


@contextmanager
def guarded_hindsight(version, folder, registry, more_env=(), more_path=()):
    """Yields the server and its deployment. Banks named `guarded-*` are guarded."""
    project = Project(folder / "deployment")
    project.registry.write_text(registry)
    project.open_gate('GUARD_BANKS = ["guarded-*"]')
    settings = project.json("guard", "bundle", folder / "bundle")["settings"]
    settings["PYTHONPATH"] = os.pathsep.join([settings["PYTHONPATH"], *map(str, more_path)])
    with real_hindsight(version, settings | dict(more_env)) as server:
        yield server, project
