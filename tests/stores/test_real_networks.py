"""Whole runs on a real Hindsight that a proxy or a narrow token stands in front of."""

from contextlib import closing
from pathlib import Path

import pytest

from tests.support import real_hindsight
from tests.support.corpora import Bank, row
from tests.support.real_nginx import real_nginx

pytestmark = pytest.mark.live

PLAIN = [*(f"note {n}" for n in range(20)), "a/b.md", "50%?#", "笔记", "abs/path.md", "x/history"]
# nginx merges their slashes. The last two then name other documents.
MANGLED = ["https://example.com/x", "/abs/path.md", "/x/history"]


def test_sweep_behind_nginx_with_a_prefix_tls_and_a_rate_limit(
    project, live_bank, model, tmp_path, monkeypatch
):
    live_bank.put(*(row(id, text=f"{id} [scope:global]") for id in PLAIN))
    live_bank.put(*(row(id, text=f"{id} [scope:session]") for id in MANGLED))
    project.open_gate()
    with real_nginx(tmp_path / "nginx", live_bank.server.url, model.url) as nginx:

        def sweep(prefix, expect):
            target = live_bank.target.replace(live_bank.server.url, f"{nginx.url}/{prefix}")
            flags = (
                "--model",
                "scripted",
                "--base-url",
                f"{nginx.url}/model/v1",
                "--batch-size",
                4,
            )
            return project.run(
                "sweep", target, "--apply", *flags, "--format", "json", expect=expect
            )

        assert "SSL_CERT_FILE" in sweep("hs", expect=2).err
        monkeypatch.setenv("SSL_CERT_FILE", str(nginx.authority))
        result = sweep("hs", expect=4).json
        assert [error["document"] for error in result["errors"]] == sorted(MANGLED)
        assert all("listed but unreachable" in error["message"] for error in result["errors"])
        assert result["usage"]["calls"] > len(model.requests) == 7
        tagged = {id: {"scope:global"} for id in PLAIN}
        assert live_bank.tags() == tagged | {id: set() for id in MANGLED}
        sweep("raw", expect=0)
    assert live_bank.tags() == tagged | {id: {"scope:session"} for id in MANGLED}


def test_tag_scoped_token_writes_what_it_may_and_names_the_rest(project, tmp_path):
    switch = tmp_path / "scoped"
    extension = {
        "PYTHONPATH": str(Path(real_hindsight.__file__).parent),
        "HINDSIGHT_API_OPERATION_VALIDATOR_EXTENSION": "tag_scope:ScopeOnly",
        "HINDSIGHT_API_OPERATION_VALIDATOR_SWITCH": str(switch),
    }
    with real_hindsight.real_hindsight("1.2.0", extension) as server, closing(Bank(server)) as bank:
        bank.put(
            *(row(id, "Scope:Global", "host:dev") for id in "abcdef"), row("z", "Scope:Global")
        )
        switch.touch()
        project.open_gate()
        applied = project.json("sweep", bank.target, "--apply", expect=4)["applied"]
        assert (applied["failed"], applied["verified"]) == (6, 1)
        assert "queue" in applied["caution"]
        assert bank.tags()["z"] == {"scope:global"}
