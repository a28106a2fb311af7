import threading
from contextlib import closing

import pytest

from tagctl.deployment.deployment import Deployment
from tagctl.errors import Incomplete
from tagctl.stores.connect import open_reader
from tagctl.stores.hindsight.listing import list_all
from tests.support.corpora import row
from tests.support.fake_hindsight import NO_DOCUMENT
from tests.support.loopback import DROP, Reply
from tests.support.real_hindsight import TOKEN, free_port


def listed(bank, root):
    with closing(open_reader(Deployment(root).resolve(bank.target))) as reader:
        return [document.id for document in reader.documents()]


def test_listing_misses_nothing_while_another_client_writes(bank, tmp_path):
    ids = [f"n{n}" for n in range(120)]
    bank.put(*map(row, ids))

    def churn():
        for n in range(15):
            bank.retag(ids[n * 7], f"touched:{n}")
            bank.put(row(f"new{n}"))

    other = threading.Thread(target=churn)
    other.start()
    listings = [listed(bank, tmp_path)]
    while other.is_alive():
        listings.append(listed(bank, tmp_path))
    assert all(set(ids) <= set(each) and len(each) == len(set(each)) for each in listings)


@pytest.mark.parametrize("event", ["patch", "insert", "delete a few", "delete a page"])
def test_capped_pages_miss_nothing_when_rows_move_between_them(fake, fake_bank, tmp_path, event):
    fake_bank.put(*(row(f"n{n}") for n in range(60)))
    documents = fake.banks[fake_bank.name].documents
    fake.page_cap = 10
    pages = []

    def meddle(request, proceed):
        reply = proceed()
        pages.append(reply)
        if len(pages) in (2, 3):
            if event == "patch":
                documents[f"n{len(pages)}"]["updated_at"] = "9999"
            elif event == "insert":
                for n in range(8):
                    documents[f"new{len(pages)}-{n}"] = {
                        **documents["n0"],
                        "id": f"new{len(pages)}-{n}",
                    }
            else:
                for id in list(documents)[-(1 if event == "delete a few" else 9) :]:
                    del documents[id]
        return reply

    fake.intercept = meddle
    ids = listed(fake_bank, tmp_path)
    assert {id for id in documents if not id.startswith("new")} <= set(ids)
    assert len(ids) == len(set(ids))


def test_listing_without_a_total_is_paged_to_its_end():
    rows = [{"id": str(n)} for n in range(25)]
    assert list_all(lambda offset: (rows[offset : offset + 10], None), "rows") == rows


def test_listing_that_stays_short_is_an_error_not_a_smaller_bank():
    with pytest.raises(Incomplete, match="complete list"):
        list_all(lambda offset: ([{"id": "a"}, {"id": "b"}], 9), "rows")


def test_audit_reads_every_document_in_one_request(project, fake, fake_bank):
    fake_bank.put(*(row(f"n{n}") for n in range(150)))
    fake.requests.clear()
    assert project.json("audit", fake_bank.target, expect=1)["documents"] == 150
    assert len([each for each in fake.requests if "/documents" in each.path]) == 1


def test_id_with_a_newline_is_a_warning_and_is_never_written(project, bank, model):
    bank.put(row("a\n", "Scope:Global"), row("a", "scope:session"), row("b\nc"))
    project.open_gate()
    result = project.json("sweep", bank.target, "--apply", *model.flags)
    assert sorted((w["code"], w["document"]) for w in result["warnings"]) == [
        ("unreachable-id", "a\n"),
        ("unreachable-id", "b\nc"),
    ]
    assert bank.tags() == {"a\n": {"Scope:Global"}, "a": {"scope:session"}, "b\nc": set()}


@pytest.mark.parametrize(
    ("token", "cause"), [("wrong-secret", "the token was refused"), ("", "no token was sent")]
)
def test_wrong_token_names_the_variable_and_not_the_token(project, bank, monkeypatch, token, cause):
    monkeypatch.setenv("HINDSIGHT_API_TOKEN", token)
    result = project.run("audit", bank.target, expect=2)
    assert cause in result.err
    assert "HINDSIGHT_API_TOKEN" in result.err
    assert "wrong-secret" not in result.err


def test_token_that_a_server_echoes_is_not_printed(project, fake, fake_bank):
    fake.intercept = lambda request, proceed: Reply({"detail": f"bad {TOKEN}"}, 500)
    assert "bad [token]" in project.run("audit", fake_bank.target, expect=4).err


def test_server_that_is_down_is_exit_4(project):
    result = project.run("audit", f"http://127.0.0.1:{free_port()}/v1/default/banks/b", expect=4)
    assert "Check that Hindsight is up" in result.err


@pytest.mark.parametrize(
    "reply",
    [
        Reply("<html>Not found</html>", 404),
        Reply("<html>Sign in</html>"),
        Reply({"items": [{"id": "a"}], "total": 1}),
        Reply("", 302, {"Location": "/login"}),
    ],
)
def test_something_that_is_not_hindsight_is_bad_input(project, fake, fake_bank, reply):
    fake.intercept = lambda request, proceed: reply
    assert "Hindsight" in project.run("audit", fake_bank.target, expect=2).err


class TestWriting:
    @pytest.fixture(autouse=True)
    def _planned(self, project, fake_bank):
        fake_bank.put(row("a", "Scope:Global"), row("b", "Scope:Global"))
        project.open_gate()
        project.run("plan", fake_bank.target, "--out", project.plan, expect=0)

    def test_each_patch_stands_between_two_gets_and_a_listing_ends_the_run(self, project, fake):
        fake.requests.clear()
        project.run("apply", project.plan, expect=0)
        calls = [(r.method, r.path.rpartition("/")[2]) for r in fake.requests]
        calls = [call for call in calls if call[1] in ("a", "b", "documents")]
        # One is read back while the next is read, so those two may arrive in either order.
        calls[3:5] = sorted(calls[3:5])
        each = [(method, id) for id in "ab" for method in ("GET", "PATCH", "GET")]
        assert calls == [("GET", "documents"), *each, ("GET", "documents")]

    def test_deadlock_is_retried(self, project, fake, fake_bank):
        def deadlock_twice(request, proceed):
            stuck = request.method == "PATCH" and len(fake.patches()) <= 2
            return Reply({"detail": "deadlock detected"}, 500) if stuck else proceed()

        fake.intercept = deadlock_twice
        assert project.json("apply", project.plan)["verified"] == 2

    def test_lasting_500_is_tried_four_times_and_holds_back_no_other(self, project, fake):
        def broken(request, proceed):
            hit = request.method == "PATCH" and request.path.endswith("/a")
            return Reply({"detail": "index row too large"}, 500) if hit else proceed()

        fake.intercept = broken
        result = project.json("apply", project.plan, expect=4)
        assert (result["verified"], result["failed"], len(fake.patches())) == (1, 1, 5)

    def test_patch_that_commits_and_loses_its_reply_is_not_sent_again(self, project, fake):
        def lose_reply(request, proceed):
            reply = proceed()
            return DROP if request.method == "PATCH" else reply

        fake.intercept = lose_reply
        assert project.json("apply", project.plan)["verified"] == 2
        assert len(fake.patches()) == 2

    def test_retry_does_not_overwrite_what_was_written_meanwhile(self, project, fake, fake_bank):
        def lose_the_race(request, proceed):
            if request.method == "PATCH" and len(fake.patches()) == 1:
                fake.banks[fake_bank.name].documents["a"]["tags"] = ["scope:session"]
                return Reply({"detail": "deadlock detected"}, 500)
            return proceed()

        fake.intercept = lose_the_race
        assert project.json("apply", project.plan, expect=4)["stale"] == 1
        assert fake_bank.tags()["a"] == {"scope:session"}

    def test_200_that_stored_nothing_is_exit_5(self, project, fake):
        ignore = Reply({"success": True})
        fake.intercept = lambda request, proceed: ignore if request.method == "PATCH" else proceed()
        result = project.json("apply", project.plan, expect=5)
        assert (result["verified"], result["mismatch"]) == (0, 2)

    def test_tag_that_vanishes_after_its_read_back_is_exit_5(self, project, fake, fake_bank):
        def retain_lands(request, proceed):
            if request.method == "PATCH" and request.path.endswith("/b"):
                fake.banks[fake_bank.name].documents["a"]["tags"] = []
            return proceed()

        fake.intercept = retain_lands
        result = project.json("apply", project.plan, expect=5)
        assert (result["verified"], result["problems"][0]["document"]) == (1, "a")

    def test_proxy_404_page_is_a_failure_not_a_deletion(self, project, fake):
        page = Reply("<html>404</html>", 404)
        fake.intercept = lambda request, proceed: page if request.path.endswith("/a") else proceed()
        result = project.json("apply", project.plan, expect=4)
        assert (result["failed"], result["stale"]) == (1, 0)

    def test_another_document_in_the_reply_is_never_written(self, project, fake):
        other = Reply({"id": "z", "tags": [], "original_text": "z"})
        fake.intercept = lambda request, proceed: (
            other if "/documents/" in request.path else proceed()
        )
        project.run("apply", project.plan, expect=4)
        assert fake.patches() == []

    def test_retain_just_before_the_patch_is_reported_and_can_be_reverted(
        self, project, fake, fake_bank
    ):
        def retain_lands(request, proceed):
            if request.method == "PATCH" and len(fake.patches()) == 1:
                document = fake.banks[fake_bank.name].documents["a"]
                document |= {"tags": ["host:dev"], "content_hash": "another"}
            return proceed()

        fake.intercept = retain_lands
        result = project.json("apply", project.plan, expect=5)
        (problem,) = result["problems"]
        assert (result["verified"], problem["document"]) == (1, "a")
        assert "another writer's tags may have been overwritten" in problem["message"]
        assert project.json("revert", fake_bank.target)["changes"] == 2

    @pytest.mark.parametrize("methods", [("GET", "PATCH"), ("PATCH",)])
    def test_listed_document_that_is_404_is_a_failure_not_a_deletion(self, project, fake, methods):
        def rewrite(request, proceed):
            is_lost = request.method in methods and request.path.endswith("/a")
            return NO_DOCUMENT if is_lost else proceed()

        fake.intercept = rewrite
        result = project.json("apply", project.plan, expect=4)
        assert (result["verified"], result["failed"]) == (1, 1)
        assert "listed but unreachable" in result["problems"][0]["message"]

    def test_unconfirmed_write_to_a_document_since_hidden_does_not_stop_later_runs(
        self, project, fake, fake_bank
    ):
        def hide_after_the_patch(request, proceed):
            is_hidden = request.method == "GET" and request.path.endswith("/a") and fake.patches()
            return Reply({"detail": "Forbidden"}, 403) if is_hidden else proceed()

        fake.intercept = hide_after_the_patch
        project.run("apply", project.plan, expect=4)
        assert project.json("verify", fake_bank.target)["checked"] == 2


def test_many_unreachable_ids_are_each_named_and_hold_back_no_other(
    project, fake, fake_bank, model
):
    lost = [f"https://example.com/{n:02}" for n in range(25)]
    fake_bank.put(*(row(id, text="The same. [scope:global]") for id in [*lost, "z"]))
    fake.intercept = lambda request, proceed: NO_DOCUMENT if "//" in request.path else proceed()
    project.open_gate()
    result = project.json("sweep", fake_bank.target, "--apply", *model.flags, expect=4)
    assert [error["document"] for error in result["errors"]] == lost
    assert "proxy_pass" in result["errors"][0]["message"]
    assert fake_bank.tags()["z"] == {"scope:global"}


def test_plan_that_needs_an_unreachable_text_is_exit_4_and_plans_the_rest(project, fake, fake_bank):
    project.replace_rules('rules: [{when: {id: "*"}, copy_tags: "*"}]')
    fake_bank.put(
        *(row(id, text=f"---\ntags: [scope:global]\n---\n{id}") for id in ("/abs/a.md", "b"))
    )
    fake.intercept = lambda request, proceed: NO_DOCUMENT if "//" in request.path else proceed()
    result = project.json("plan", fake_bank.target, expect=4)
    assert (result["changes"], [each["document"] for each in result["warnings"]]) == (
        1,
        ["/abs/a.md"],
    )


def test_documents_that_the_token_may_not_write_fail_and_the_rest_go_on(project, fake, fake_bank):
    fake_bank.put(*(row(id, "Scope:Global") for id in "abcdefgz"))

    def scoped(request, proceed):
        is_barred = request.method == "PATCH" and not request.path.endswith("/z")
        if is_barred or request.path.endswith("/operations"):
            return Reply({"detail": "Outside your tag scope"}, 403)
        return proceed()

    fake.intercept = scoped
    project.open_gate()
    applied = project.json("sweep", fake_bank.target, "--apply", expect=4)["applied"]
    assert (applied["failed"], applied["verified"]) == (7, 1)
    assert "Outside your tag scope" in applied["problems"][0]["message"]
    assert "queue" in applied["caution"]


def test_402_is_out_of_credit(project, fake, fake_bank):
    fake.intercept = lambda request, proceed: Reply({"detail": "Payment required"}, 402)
    error = project.run("audit", fake_bank.target, expect=4).err
    assert "out of credit" in error
    assert "Check that" not in error


def test_hindsights_own_variable_is_used_only_when_the_token_is_not_set(
    project, fake_bank, monkeypatch
):
    monkeypatch.setenv("HINDSIGHT_API_KEY", "wrong")
    project.run("audit", fake_bank.target, "--allow-empty", expect=0)
    monkeypatch.delenv("HINDSIGHT_API_TOKEN")
    assert "Check HINDSIGHT_API_KEY" in project.run("audit", fake_bank.target, expect=2).err
    monkeypatch.setenv("HINDSIGHT_API_KEY", TOKEN)
    project.run("audit", fake_bank.target, "--allow-empty", expect=0)
    config = f'[targets.main]\ntarget = "{fake_bank.target}"\ntoken_env = "UNSET_TOKEN"'
    (project.root / "tagctl.toml").write_text(config)
    assert "Set UNSET_TOKEN" in project.run("audit", "main", expect=2).err


def test_shadowed_id_is_not_written_where_a_proxy_would_send_it_to_another(
    project, fake, fake_bank
):
    fake_bank.put(row("/x/history", "Scope:Global"), row("x/history", "scope:session"))

    def merge_slashes(request, proceed):
        request.path = request.path.replace("//", "/")
        return proceed()

    fake.intercept = merge_slashes
    project.open_gate()
    assert project.json("sweep", fake_bank.target, "--apply", expect=4)["applied"]["failed"] == 1
    assert fake.patches() == []


def test_reader_cannot_write(fake, fake_bank, tmp_path):
    fake_bank.put(row("a"))
    url = f"{fake_bank.target}/documents/a"
    with closing(open_reader(Deployment(tmp_path).resolve(fake_bank.target))) as reader:
        with pytest.raises(TypeError, match="may not send a PATCH"):
            reader.api._send("PATCH", url, {"tags": ["x"]})
        assert reader.read(["a"])["a"].tags == ()


@pytest.mark.parametrize(
    ("route", "body", "place"),
    [
        ("/memories/list", {"items": [{"id": "f", "tags": "scope:global"}]}, "tags"),
        ("/directives", {"items": [{"id": "d", "tags": [["a"]]}]}, "tags.1"),
        ("/mental-models", {"items": [{"id": "m", "trigger": "always"}]}, "trigger"),
        ("/config", {"config": []}, "config"),
    ],
)
def test_reply_of_another_shape_is_named(project, fake, fake_bank, route, body, place):
    fake_bank.put(row("a", "scope:global"))
    fake.intercept = lambda r, proceed: Reply(body) if r.path.endswith(route) else proceed()
    said = project.run("audit", fake_bank.target, "--facts", expect=4).err
    assert "did not answer with" in said
    assert f"({place}: " in said


def answer_one_patch_with_404(fake, meanwhile):
    def intercept(request, proceed):
        if request.method != "PATCH" or len(fake.patches()) > 1:
            return proceed()
        meanwhile()
        return NO_DOCUMENT

    fake.intercept = intercept


@pytest.mark.parametrize("has_appended", [False, True])
def test_patch_that_gets_a_passing_404_is_tried_again(project, fake, fake_bank, has_appended):
    fake_bank.put(row("a", "source:chat"))
    project.open_gate()
    answer_one_patch_with_404(
        fake, lambda: has_appended and fake_bank.append("a", "More.", "source:chat", "theirs")
    )
    project.run("tag", fake_bank.target, "a", "--set", "scope:global", "--apply", expect=0)
    assert "scope:global" in fake_bank.tags()["a"]
    assert ("theirs" in fake_bank.tags()["a"]) is has_appended


def test_document_that_is_deleted_under_its_patch_is_stale(project, fake, fake_bank):
    fake_bank.put(row("a"))
    project.open_gate()
    answer_one_patch_with_404(fake, lambda: fake_bank.delete("a"))
    outcome = project.run(
        "tag", fake_bank.target, "a", "--set", "scope:global", "--apply", expect=4
    )
    assert "went away" in outcome.out
