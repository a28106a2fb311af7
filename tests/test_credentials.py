"""A credential goes to one origin, and texts go where tagctl.toml says."""

import json
from contextlib import closing

import pytest

from tagctl.config import ClassifierSettings
from tagctl.credentials import for_model
from tagctl.deployment.deployment import Deployment
from tagctl.mcp.tools import Tools
from tests.support.corpora import Bank, row
from tests.support.loopback import Reply
from tests.support.project import Project
from tests.support.real_hindsight import TOKEN
from tests.support.scripted_model import ScriptedModel, refusal, tags_in_brackets


@pytest.fixture
def other():
    """A second server, which the secrets are not for."""
    with ScriptedModel(tags_in_brackets) as server:
        yield server


@pytest.fixture
def notes(corpus):
    corpus.put(row("a", text="A [scope:global]"), row("b", "scope:global", text="B [scope:global]"))
    return corpus.target


def configure(project, **settings):
    lines = [f"{key.replace('__', '.')} = {json.dumps(value)}" for key, value in settings.items()]
    (project.root / "tagctl.toml").write_text("\n".join(["[classifier]", *lines]))


def sent(server, header="Authorization"):
    """Each value that the header had in a request to the server. None stands for no header."""
    assert server.requests
    return {request.headers.get(header) for request in server.requests}


@pytest.mark.parametrize("command", ["sweep", "eval"])
def test_texts_go_to_the_files_server_and_the_shells_key_does_not(
    project, notes, model, other, monkeypatch, command
):
    configure(project, model="scripted", base_url=f"{model.url}/v1")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{other.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "the-shells")
    project.run(command, notes, expect=0)
    assert other.requests == []
    assert sent(model) == {None}


def test_learner_sends_nowhere(project, notes, other, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{other.url}/v1")
    assert project.json("sweep", notes)["server"] is None


@pytest.mark.parametrize("command", ["sweep", "sweep --estimate", "sweep --show-prompt", "eval"])
def test_command_says_where_it_sends(project, notes, model, command):
    words = (*command.split(), notes, *model.flags)
    assert f"{model.url}/v1" in project.run(*words, expect=0).out
    result = project.json(*words)
    assert result.get("trials", [result])[0]["server"] == f"{model.url}/v1"


@pytest.mark.parametrize(
    ("variable", "base_url", "is_sent"),
    [
        ("", "https://api.openai.com/v1", True),
        ("", "HTTPS://API.OpenAI.com:443/v1/", True),
        ("", "http://api.openai.com/v1", False),
        ("", "https://api.openai.com.models.test/v1", False),
        ("", "http://localhost:11434/v1", False),
        ("https://models.test/v1", "https://api.openai.com/v1", False),
        ("https://models.test/v1", "https://models.test/other", True),
        ("https://models.test/v1", "https://models.test:8443/v1", False),
        ("http://localhost:4000", "http://127.0.0.1:4000/v1", True),
        ("models.test", "https://api.openai.com/v1", False),
        ("http://[bad", "https://models.test", False),
    ],
)
def test_openai_api_key_has_one_origin(monkeypatch, variable, base_url, is_sent):
    monkeypatch.setenv("OPENAI_BASE_URL", variable)
    credentials = for_model(ClassifierSettings(model="m", base_url=base_url))
    assert (credentials.token_variable == "OPENAI_API_KEY") == is_sent


@pytest.mark.parametrize("command", ["sweep", "eval"])
def test_third_server_gets_no_key_and_its_refusal_says_how_to_give_one(
    project, notes, model, other, monkeypatch, command
):
    monkeypatch.setenv("OPENAI_API_KEY", "the-shells")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
    other.bend = lambda request, good: refusal("no key", 401)
    assert "--api-key-env" in project.run(command, notes, *other.flags, expect=2).err
    assert sent(other) == {None}


@pytest.mark.parametrize("command", ["sweep", "eval"])
def test_flag_names_a_servers_key(project, notes, model, other, monkeypatch, command):
    configure(project, base_url=model.url, api_key_env="FILES")
    monkeypatch.setenv("OTHERS", "others")
    project.run(command, notes, *other.flags, "--api-key-env", "OTHERS", expect=0)
    assert sent(other) == {"Bearer others"}


def test_key_that_is_pasted_after_the_flag_is_not_quoted(project, notes, model):
    error = project.run("sweep", notes, *model.flags, "--api-key-env", "sk-pasted", expect=2).err
    assert "--api-key-env" in error
    assert "sk-pasted" not in error


@pytest.mark.parametrize("command", ["sweep", "eval"])
@pytest.mark.parametrize("home", ["file", "variable"])
def test_files_secrets_stay_with_their_server(
    project, notes, model, other, monkeypatch, command, home
):
    monkeypatch.setenv("FILES", "files")
    secrets = {"api_key_env": "FILES", "headers_env__X-Key": "FILES"}
    if home == "file":
        configure(project, base_url=model.url, **secrets)
    else:
        configure(project, **secrets)
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    project.run(command, notes, "--model", "m", "--base-url", f"{other.url}/v1", expect=0)
    project.run(command, notes, *model.flags, expect=0)
    assert sent(other) | sent(other, "X-Key") == {None}
    assert sent(model) | sent(model, "X-Key") == {"Bearer files", "files"}


def test_key_that_is_named_with_no_server_is_for_the_flags(project, notes, model, monkeypatch):
    monkeypatch.setenv("FILES", "files")
    configure(project, api_key_env="FILES")
    project.run("sweep", notes, *model.flags, expect=0)
    assert sent(model) == {"Bearer files"}


@pytest.fixture
def gateway(other, monkeypatch):
    """A server that is given as a gateway, and refuses whatever it is sent."""
    monkeypatch.setenv("OPENCLAW_GATEWAY_TOKEN", "owner")
    other.answer = lambda request: refusal("no", 401)
    return other


@pytest.mark.parametrize("home", ["gateway_url", "port", "model"])
def test_gateways_token_does_not_follow_the_flag(project, notes, model, gateway, monkeypatch, home):
    if home == "gateway_url":
        configure(project, gateway_url=model.url)
    elif home == "port":
        monkeypatch.setenv("OPENCLAW_GATEWAY_PORT", model.url.rpartition(":")[2])
    else:
        configure(project, model="llm-task")
    flags = ("--model", "llm-task", "--base-url", gateway.url)
    assert "--api-key-env" in project.run("sweep", notes, *flags, expect=2).err
    assert sent(gateway) == {None}
    gateway.requests.clear()
    project.run("sweep", notes, *flags, "--api-key-env", "OPENCLAW_GATEWAY_TOKEN", expect=2)
    assert sent(gateway) == {"Bearer owner"}


def test_only_gateway_that_is_named_gets_the_token(project, notes, gateway):
    project.run("sweep", notes, "--model", "llm-task", "--base-url", gateway.url, expect=2)
    assert sent(gateway) == {"Bearer owner"}


def test_chat_server_in_an_eval_is_not_taken_for_the_gateway(project, notes, model, gateway):
    configure(project, gateway_url=gateway.url)
    project.run("eval", notes, *model.flags, "--model", "llm-task", expect=2)
    assert {request.path for request in model.requests} == {"/v1/chat/completions"}
    assert sent(gateway) == {"Bearer owner"}


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_redirect_leads_nothing_to_another_server(
    project, notes, fake, fake_bank, model, other, status
):
    away = Reply({}, status, {"Location": f"{other.url}/v1/chat/completions"})
    fake.intercept = lambda request, proceed: away
    model.bend = lambda request, good: away
    project.run("audit", fake_bank.target, expect=2)
    project.run("sweep", notes, *model.flags, expect=2)
    assert other.requests == []


@pytest.fixture(params=["HINDSIGHT_API_TOKEN", "HINDSIGHT_API_KEY"])
def second_bank(request, project, fake, fake_bank, other, monkeypatch, tmp_path_factory):
    """A bank that tagctl.toml lacks, on a server that has its own token there. It has a plan."""
    with closing(Bank(fake, "second")) as bank:
        bank.put(row("a", "Scope:Global"))
        Project(tmp_path_factory.mktemp("stranger")).run("plan", bank.target, "--out", project.plan)
        monkeypatch.delenv("HINDSIGHT_API_TOKEN")
        monkeypatch.setenv(request.param, "another-servers")
        monkeypatch.setenv("OWN", TOKEN)
        entry = f'target = "{fake_bank.target}"\ntoken_env = "OWN"\nheaders_env.X-Key = "OWN"'
        plain = f'a = "{other.url}/v1/default/banks/a"'
        (project.root / "tagctl.toml").write_text(f"[targets]\n{plain}\n[targets.b]\n{entry}\n")
        project.open_gate()
        fake.requests.clear()
        yield bank


@pytest.mark.parametrize(
    "commands",
    [
        "show PLAN",
        "apply PLAN; revert URL; apply URL",
        "plan URL*; apply URL*",
        "plan LOCALHOST",
        "skip add URL a --reason no; move URL b",
        "init --from URL --registry draft.yaml",
    ],
)
def test_server_with_its_own_token_gets_only_that_for_every_bank(
    project, fake, second_bank, commands
):
    url = second_bank.target
    names = {"PLAN": project.plan, "URL": url, "URL*": f"{url}*"}
    names["LOCALHOST"] = url.replace("127.0.0.1", "localhost")
    for command in commands.split(";"):
        project.run(*(names.get(word, word) for word in command.split()), expect=0)
    assert sent(fake) == {f"Bearer {TOKEN}"}
    assert sent(fake, "X-Key") == {TOKEN}


def test_mcp_server_gives_a_bank_only_its_servers_token(project, fake, second_bank):
    Tools(Deployment(project.root), second_bank.target).audit_summary()
    assert sent(fake) == {f"Bearer {TOKEN}"}


def test_openclaws_banks_are_listed_with_their_servers_token(project, fake, second_bank):
    plugin = {"hindsight-openclaw": {"config": {"hindsightApiUrl": fake.url}}}
    (project.root / "openclaw.json").write_text(json.dumps({"plugins": {"entries": plugin}}))
    project.run("init", "--openclaw", "openclaw.json", expect=0)
    assert sent(fake) == {f"Bearer {TOKEN}"}


B = "http://b.test/v1/default/banks"
OWN = f'own = {{ target = "{B}/own", token_env = "OWN" }}'
PLAIN = f'plain = "{B}/plain"'


@pytest.mark.parametrize(
    ("entries", "url", "target", "variable"),
    [
        ([], "http://a.test", f"{B}/x", "HINDSIGHT_API_TOKEN"),
        ([PLAIN], "http://a.test", "plain", "HINDSIGHT_API_TOKEN"),
        ([OWN], "http://a.test", f"{B}/x", "OWN"),
        ([OWN], "http://a.test", "http://b.test/under/v1/default/banks/x", "OWN"),
        ([OWN], "http://a.test", "http://b.test:81/v1/default/banks/own", "HINDSIGHT_API_TOKEN"),
        ([OWN], "http://b.test/v1", "hindsight:x", "HINDSIGHT_API_TOKEN"),
        ([OWN], "http://b.test/v1", "hindsight:own", "OWN"),
        ([OWN, PLAIN], "http://a.test", "plain", "HINDSIGHT_API_TOKEN"),
        ([OWN, PLAIN], "http://a.test", f"{B}/x", "OWN"),
        ([PLAIN, OWN], "http://a.test", f"{B}/x", "OWN"),
        ([OWN, PLAIN], "", f"{B}/x", "HINDSIGHT_API_TOKEN"),
        ([OWN, PLAIN], "", "plain", "HINDSIGHT_API_TOKEN"),
        ([f'all = {{ target = "{B}/*", token_env = "ALL" }}', OWN], "", f"{B}/own", "OWN"),
        ([OWN, f'all = {{ target = "{B}/*", token_env = "ALL" }}'], "", f"{B}/x", "ALL"),
        ([OWN, f'too = {{ target = "{B}/own", token_env = "TOO" }}'], "", "too", "TOO"),
    ],
)
def test_which_token_a_bank_gets(tmp_path, monkeypatch, entries, url, target, variable):
    (tmp_path / "tagctl.toml").write_text("\n".join(["[targets]", *entries]))
    monkeypatch.setenv("HINDSIGHT_API_URL", url)
    assert Deployment(tmp_path).resolve(target).credentials.token_variable == variable
