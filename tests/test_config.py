import pytest

from tagctl.config import ClassifierSettings
from tests.support.corpora import row
from tests.support.real_hindsight import TOKEN


@pytest.mark.parametrize(
    ("key", "in_file", "flag", "chosen"),
    [
        ("model", "file", "flag", "flag"),
        ("model", "file", None, "variable"),
        ("base_url", "file", "flag", "flag"),
        ("base_url", "file", None, "file"),
        ("base_url", None, None, "variable"),
    ],
)
def test_which_of_flag_file_and_variable_wins(monkeypatch, key, in_file, flag, chosen):
    monkeypatch.setenv("TAGCTL_MODEL", "variable")
    monkeypatch.setenv("OPENAI_BASE_URL", "variable")
    settings = ClassifierSettings(**{key: in_file})
    assert getattr(settings.overridden({key: flag}), key) == chosen


def test_flag_of_zero_beats_the_file():
    assert ClassifierSettings(retries=5).overridden({"retries": 0}).retries == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_default_target_from_a_file_as_windows_saves_it(project, corpus, encoding):
    corpus.put(row("a", "scope:global"))
    text = 'Default-Target = "notes"\r\n\r\n[Targets]\r\nnotes = "jsonl:memories.jsonl"\r\n'
    (project.root / "tagctl.toml").write_bytes(text.encode(encoding))
    assert project.json("audit")["documents"] == 1


def test_named_target_keeps_its_token_through_a_plan(project, fake_bank, monkeypatch):
    monkeypatch.delenv("HINDSIGHT_API_TOKEN")
    monkeypatch.setenv("MAIN_TOKEN", TOKEN)
    config = f'[targets.main]\ntarget = "{fake_bank.target}"\ntoken_env = "MAIN_TOKEN"\n'
    (project.root / "tagctl.toml").write_text(config)
    fake_bank.put(row("a", "Scope:Global"))
    project.open_gate()
    project.run("plan", "main", "--out", project.plan, expect=0)
    assert project.json("apply", project.plan)["verified"] == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[classifier\n", "line 1"),
        ("[classifier]\nmodle = 'x'", 'Did you mean "model"'),
        ("model = 'x'", "another table"),
        ("[classifier]\nbatch_size = 0", "classifier.batch_size"),
        ("[classifier]\napi_key = 'sk-secret'", "api_key_env"),
        ("[classifier]\napi_key_env = 'sk-secret'", "never the secret"),
        ("[classifier.headers]\napi-key = 'sk-secret'", "headers_env"),
        ("[classifier.headers_env]\napi-key = 'sk-secret'", "never the secret"),
        ("[classifier.headers_env]\n'a b' = 'KEY'", "a header's name"),
        ("[classifier.extra_body]\nmax_tokens = 9", "max_reply_tokens"),
        ("[classifier.extra_body]\nwhen = 2026-01-01", "classifier.extra_body.when"),
        ("version = 2", "version"),
    ],
)
def test_bad_config_names_the_key_and_quotes_no_secret(project, corpus, text, cause):
    (project.root / "tagctl.toml").write_text(text)
    error = project.run("audit", corpus.target, expect=2).err
    assert error.startswith("error: tagctl.toml: ")
    assert cause in error
    assert "sk-secret" not in error
