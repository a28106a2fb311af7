import pytest

from tagctl.errors import InputError
from tagctl.targets import parse_target, storage_name


def test_two_spellings_of_a_bank_share_their_state(tmp_path, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_API_URL", "http://LocalHost:80/v1/")
    spellings = [
        "hindsight:my bank",
        "http://localhost/v1/default/banks/my%20bank/",
        "HTTP://127.0.0.1:80/v1/default/banks/my bank",
    ]
    assert len({storage_name(parse_target(each, tmp_path), tmp_path) for each in spellings}) == 1


def test_different_targets_never_share_state(tmp_path):
    banks = [f"http://{host}/v1/default/banks/{b}" for host in "ab" for b in ("x:y", "x-y", "X-y")]
    targets = [parse_target(each, tmp_path) for each in (*banks, "jsonl:a/x", "jsonl:b/x")]
    assert len({storage_name(each, tmp_path).lower() for each in targets}) == len(targets)


@pytest.mark.parametrize("target", ["jsonl:a.jsonl", "jsonl:../data/a.jsonl"])
def test_skips_of_a_file_near_the_deployment_survive_a_clone_elsewhere(tmp_path, target):
    roots = [tmp_path / "here/tags", tmp_path / "there/tags"]
    assert len({storage_name(parse_target(target, root), root) for root in roots}) == 1


@pytest.mark.parametrize(
    ("spelling", "remedy"),
    [
        ("notes.jsonl", 'Did you mean "jsonl:notes.jsonl"'),
        ("jsonl:~no-such-user/a", "not a path"),
        ("jsonl:\0", "not a path"),
        ("hindsight:main", "Set HINDSIGHT_API_URL"),
        ("http://host:8888", "must end in /v1/default/banks/BANK"),
        ("http://host/v1/default/banks/a/documents", "must end in"),
        ("http://host:port/v1/default/banks/a", "bad host or port"),
        ("http://user:hunter2@host/v1/default/banks/a", "environment variable"),
        ("http://host/v1/default/banks/a?token=hunter2", "environment variable"),
    ],
)
def test_bad_target_gives_the_remedy_and_quotes_no_secret(tmp_path, spelling, remedy):
    with pytest.raises(InputError, match=remedy) as error:
        parse_target(spelling, tmp_path)
    assert "hunter2" not in str(error.value)
