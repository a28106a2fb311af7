import pytest

from tagctl.config import ClassifierSettings
from tests.support.corpora import row
from tests.support.real_hindsight import TOKEN


def test_flag_beats_variable_beats_file(monkeypatch):
    from_file = ClassifierSettings(model="file", base_url="http://file", retries=5)
    assert from_file.overridden({"model": None}).model == "file"
    monkeypatch.setenv("TAGCTL_MODEL", "variable")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://variable")
    merged = from_file.overridden({"base_url": "http://flag", "retries": 0})
    assert (merged.model, merged.base_url, merged.retries) == ("variable", "http://flag", 0)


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
