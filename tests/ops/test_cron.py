"""A nightly job on a bank whose sessions are live."""

from tests.support.corpora import row
from tests.support.loopback import Reply


def test_deferral_alone_is_no_failure_when_it_is_allowed(project, fake, fake_bank):
    fake_bank.put(row("a", "Scope:Global"))
    project.open_gate()
    project.run("plan", fake_bank.target, "--out", project.plan, expect=0)
    for command in (("apply", project.plan), ("sweep", fake_bank.target, "--apply")):
        project.run(*command, "--idle", "1h", expect=4)
        project.run(*command, "--idle", "1h", "--allow-deferred", expect=0)
    fake.intercept = lambda r, proceed: Reply({}, 503) if r.method == "PATCH" else proceed()
    project.run("apply", project.plan, "--allow-deferred", expect=4)
    fake.intercept = lambda r, proceed: proceed()
    fake_bank.put(row("a", "Scope:Global", text="Another turn."))
    assert project.json("apply", project.plan, "--allow-deferred", expect=4)["stale"] == 1
