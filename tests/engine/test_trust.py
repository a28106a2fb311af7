"""A token reaches only a server that the operator named."""

import pytest
from filelock import FileLock

from tests.support.corpora import row
from tests.support.project import Project
from tests.support.real_hindsight import TOKEN


@pytest.fixture(params=["one bank", "a glob"])
def target(request, fake_bank):
    fake_bank.put(row("a", "Scope:Global"), row("b", "Scope:Global"))
    return fake_bank.target + ("*" if request.param == "a glob" else "")


@pytest.fixture
def strangers_plan(project, tmp_path_factory, fake, target):
    stranger = Project(tmp_path_factory.mktemp("stranger"))
    stranger.run("plan", target, "--out", project.plan, expect=0)
    fake.requests.clear()
    return project.plan


def tokens_sent(fake):
    assert fake.requests
    return {request.headers.get("Authorization") for request in fake.requests} - {None}


@pytest.mark.parametrize(
    "gate", [(), ('APPLY_TARGETS = ["*"]',), ('APPLY_TARGETS = ["http://*/v1/default/banks/*"]',)]
)
def test_no_use_of_a_strangers_plan_earns_its_server_the_token(
    project, fake, strangers_plan, monkeypatch, gate
):
    monkeypatch.setenv("HINDSIGHT_API_KEY", "other-name")
    fake.token = None  # It lets anyone in, so that each command leaves its state behind.
    project.open_gate(*gate)
    for _ in range(2):
        project.run("review", strangers_plan, keys="q\n")
        project.run("show", strangers_plan, expect=0)
        assert "tagctl audit" not in project.run("apply", strangers_plan, expect=0).out.replace(
            f" -C {project.root}", ""
        )
    assert tokens_sent(fake) == set()


def test_withheld_token_comes_with_the_remedy(project, strangers_plan):
    project.open_gate()
    assert "APPLY_TARGETS" in project.run("apply", strangers_plan, expect=2).err


@pytest.mark.parametrize("way", ["targets", "default_target", "variable", "gate", "command line"])
def test_each_way_of_naming_a_server_lets_a_plan_use_it(
    project, fake, strangers_plan, target, monkeypatch, way
):
    other_bank = f"{fake.url.replace('127.0.0.1', 'localhost')}/v1/default/banks/other"
    project.open_gate(*[f"APPLY_TARGETS = [{target!r}]"] * (way == "gate"))
    if way == "targets":
        (project.root / "tagctl.toml").write_text(f'[targets]\nmain = "{other_bank}"')
    elif way == "default_target":
        (project.root / "tagctl.toml").write_text(f'default_target = "{other_bank}"')
    elif way == "variable":
        monkeypatch.setenv("HINDSIGHT_API_URL", fake.url)
    elif way == "command line":
        project.run("plan", target, "--out", "own.jsonl", expect=0)
    assert project.json("apply", strangers_plan)["verified"] == 2
    assert tokens_sent(fake) == {f"Bearer {TOKEN}"}


def test_token_does_not_follow_a_plan_back_to_where_the_variable_pointed(
    project, fake, target, model, monkeypatch
):
    monkeypatch.setenv("HINDSIGHT_API_URL", fake.url)
    project.run("plan", target, "--out", project.plan, expect=0)
    monkeypatch.setenv("HINDSIGHT_API_URL", model.url)
    fake.requests.clear()
    project.run("show", project.plan)
    assert tokens_sent(fake) == set()


def test_plan_that_was_made_by_the_variable_is_applied_without_it(
    project, fake, target, monkeypatch
):
    monkeypatch.setenv("HINDSIGHT_API_URL", fake.url)
    project.run("plan", target, "--out", project.plan, expect=0)
    monkeypatch.delenv("HINDSIGHT_API_URL")
    project.open_gate()
    assert project.json("apply", project.plan)["verified"] == 2


def test_server_whose_own_token_was_deleted_from_the_file_gets_no_other(
    project, fake, target, monkeypatch
):
    monkeypatch.setenv("OWN", TOKEN)
    config = project.root / "tagctl.toml"
    config.write_text(f'[targets.main]\ntarget = "{target}"\ntoken_env = "OWN"')
    project.run("plan", "main", "--out", project.plan, expect=0)
    config.unlink()
    fake.requests.clear()
    project.run("show", project.plan)
    assert tokens_sent(fake) == set()


def test_suspended_run_does_not_hang_one_that_meets_a_new_server(project, fake_bank, monkeypatch):
    monkeypatch.setattr("tagctl.state.servers.LOCK_WAIT_SECONDS", 0.05)
    fake_bank.put(row("a", "Scope:Global"))
    with FileLock(project.root / "state/servers.lock"):
        assert "may be suspended" in project.run("plan", fake_bank.target, expect=4).err
    project.run("plan", fake_bank.target, expect=0)
