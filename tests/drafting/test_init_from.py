import hashlib
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagctl.bank.labels import parse_label_groups
from tagctl.drafting.infer import infer
from tagctl.drafting.render import draft_yaml
from tagctl.policy.document import Document
from tagctl.registry.load import load_registry
from tests.support.corpora import row
from tests.support.loopback import Reply
from tests.support.registries import registry_from

MESS = {
    "domain:stroage": "unknown-value",
    "Domain:Storage": "aliased-tag",
    "domian:storage": "unknown-namespace",
    "source:caht": "unknown-value",
    "project:{gitProject}": "unknown-value",
    "env:work,domain:security": "unknown-value",
    "storage": "unknown-bare-tag",
    "user:": "malformed-tag",
}


def session(n):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(n)))


def from_several_integrations():
    for n in range(14):
        sha, month = hashlib.sha1(bytes(n)).hexdigest(), f"2026-{n % 12 + 1:02}"
        domain = f"domain:{('storage', 'security')[n % 2]}"
        yield row(
            f"openclaw:{n}", "source:chat", domain, "authority:cis", "openclaw", f"due:{month}-01"
        )
        yield row(
            session(n), session(n), f"{month}-01T09:00:{n:02}Z", "env:work", f"ticket:{100 + n}"
        )
        yield row(
            f"git:{sha}", "source:git", f"gitlog-head:{sha}", "harness:codex", "project:omniroute"
        )
        yield row(
            f"Work/{n}.md",
            "vault:My Vault",
            "folder:Work/Clients",
            f"created:{month}",
            f"Alias ({n})",
        )
        yield row(f"hermes{n}", f"session:2026_{n}", "platform:telegram", f"user:U{n}")
    yield row("rare", "authority:cisa", "domain:no", "domain:2026", "folder:work/clients")


@pytest.fixture
def draft(project):
    project.registry.unlink()

    def run(store):
        project.run("init", "--from", store.target, expect=0)
        return load_registry(project.registry)

    return run


def test_first_audit_of_a_mixed_bank_reports_real_mess_only(project, store, draft):
    store.put(*from_several_integrations(), *(row(f"mess{n}", tag) for n, tag in enumerate(MESS)))
    registry = draft(store)
    project.run("lint", "--strict", expect=0)
    findings = project.json("audit", store.target, expect=1)["findings"]
    assert {finding["tag"]: finding["code"] for finding in findings} == MESS
    assert 'Suspect: "domain:stroage" (1), probably domain:storage.' in project.registry.read_text()
    external = {
        name for name, spec in registry.spec.namespaces.items() if spec.set_by == "external"
    }
    assert external == {
        *("source", "gitlog-head", "harness", "vault", "folder", "created"),
        *("session", "platform", "user"),
    }
    tomorrow = [
        session(99),
        "2027-01-01T00:00:00Z",
        "due:2027-05-05",
        "ticket:999",
        "source:git-log",
    ]
    assert [registry.read(tag).defect for tag in tomorrow] == [None] * 5
    assert registry.read("domain:new").defect == "unknown-value"


def test_common_name_is_not_external_without_its_integration(corpus, draft):
    corpus.put(row("a", "platform:docker", "source:chat", "folder:inbox"))
    assert {spec.set_by for spec in draft(corpus).spec.namespaces.values()} == {"rule"}


def external_in(registry):
    return {name for name, spec in registry.spec.namespaces.items() if spec.set_by == "external"}


@pytest.mark.parametrize(
    "tags",
    [
        ("harness:codex", "source:chat", "knowledge:decision"),
        ("source:git", "knowledge:feature-work"),
        ("app:nextcloud", "tool:zfs", "agent:main", "user:alice", "tenant:home"),
        ("session:planning", "parent:roadmap"),
        ("vault:prod", "folder:secrets", "created:2026"),
        ("platform:slack",),
    ],
)
def test_names_and_values_that_an_operator_may_choose_are_no_evidence(corpus, draft, tags):
    corpus.put(row("a", *tags))
    assert external_in(draft(corpus)) == set()


def test_namespace_shared_with_an_integration_stays_the_operators(project, corpus, draft):
    corpus.put(
        *from_several_integrations(),
        row("mine", "source:preference", "folder:inbox", "knowledge:decision", "app:nextcloud"),
        row("on theirs", "session:2026_1", "platform:docker"),
    )
    registry = draft(corpus)
    assert external_in(registry) == {
        "gitlog-head",
        "harness",
        "vault",
        "created",
        "session",
        "user",
    }
    assert "such as chat: do not rename those" in project.registry.read_text()
    tomorrow = ("source:git-log", "folder:New", "platform:signal")
    assert [registry.read(tag).defect for tag in tomorrow] == [None] * 3


@pytest.mark.parametrize(
    ("document", "owned"),
    [
        (row("conversation:7", "source:chat", "harness:codex"), {"source", "harness"}),
        (row("git:0a1b2c3", "source:git"), {"source"}),
        (row("a", f"session:{session(1)}", "user:u1", "app:shop"), {"session", "user", "app"}),
    ],
)
def test_an_integrations_own_document_is_evidence(corpus, draft, document, owned):
    corpus.put(document)
    assert external_in(draft(corpus)) == owned


def test_two_spellings_of_a_user_are_never_merged(corpus, draft):
    corpus.put(*(row(f"n{n}", "user:alice") for n in range(5)), row("other", "user:Alice"))
    registry = draft(corpus)
    assert [registry.read(tag).defect for tag in ("user:Alice", "user:new")] == [None, None]


def test_many_values_become_a_pattern(corpus, draft):
    corpus.put(*(row(f"n{n}", f"project:repo-{n}") for n in range(40)))
    registry = draft(corpus)
    assert registry.spec.namespaces["project"].values == {}
    assert [registry.read(t).defect for t in ("project:new", "project:A B")] == [
        None,
        "malformed-tag",
    ]


def test_entity_labels_are_imported(bank, draft):
    values = [{"value": "storage", "description": "Disks"}, {"value": "security"}]
    bank.put(row("a", "domain:storag", "domain:network"))
    groups = [
        {
            "key": "domain",
            "description": "Area",
            "type": "value",
            "optional": False,
            "tag": True,
            "values": values,
        },
        {"key": "kind", "optional": False, "type": "multi-values", "values": [{"value": "no"}]},
        {"key": "topic", "type": "text"},
    ]
    bank.configure(entity_labels=groups)
    domain, kind, topic = draft(bank).spec.namespaces.values()
    assert (domain.set_by, domain.required, domain.max, domain.description) == (
        "model",
        True,
        1,
        "Area",
    )
    assert {v: s.description for v, s in domain.values.items()} == {
        "storage": "Disks",
        "security": "",
        "network": "",
    }
    assert (kind.max, kind.required, list(kind.values), topic.pattern) == (
        None,
        False,
        ["no"],
        ".+",
    )


def test_older_shapes_of_entity_labels():
    setting = {"attributes": [{"key": "a", "multi_value": True}, {"key": "b", "free_values": True}]}
    assert [group.type for group in parse_label_groups(setting)] == ["multi-values", "text"]


def test_registry_is_never_replaced_and_nothing_is_made_from_nothing(project, corpus):
    corpus.put(row("a"))
    before = project.registry.read_bytes()
    assert "--registry" in project.run("init", "--from", corpus.target, expect=2).err
    assert (
        "no tags"
        in project.run("init", "--from", corpus.target, "--registry", "d.yaml", expect=2).err
    )
    assert project.registry.read_bytes() == before
    assert not (project.root / "d.yaml").exists()


PART = st.text(
    st.sampled_from("ab1 _-A:#'\"\\\n{}[]*&!|>%@`,~.<\u00e9\u2028\ufeff\x1b\U0001f600"), max_size=6
)


@given(st.lists(st.lists(PART | st.builds("{}:{}".format, PART, PART), max_size=4), max_size=8))
def test_any_tags_give_a_draft_that_loads_and_allows_all_but_its_suspects(tag_sets):
    tag_sets = [*tag_sets, ["kind:note"]]
    drafted = infer([Document("a", tuple(tags), "") for tags in tag_sets], [])
    registry = registry_from(draft_yaml(drafted))
    suspects = {suspect.tag.replace(" ", "") for suspect in drafted.suspects}
    for tag in {tag for tags in tag_sets for tag in tags}:
        assert (
            registry.read(tag).defect in (None, "aliased-tag") or tag.replace(" ", "") in suspects
        )


def test_suspects_are_reported_even_where_a_pattern_would_allow_them(project, corpus, draft):
    suspects = {"user:{user_id}", "project:opneclaw", "note:" + "x" * 1100}
    corpus.put(
        *(row(f"n{n}", "user:u1", "project:openclaw", f"project:repo{n}") for n in range(40))
    )
    corpus.put(row("mess", *suspects))
    draft(corpus)
    assert {
        f["tag"] for f in project.json("audit", corpus.target, expect=1)["findings"]
    } == suspects


def test_bank_whose_config_cannot_be_read_is_drafted_without_it(project, fake, fake_bank, draft):
    fake_bank.put(row("a", "scope:global"))
    closed = Reply({"detail": "disabled"}, 404)
    fake.intercept = lambda request, proceed: closed if "config" in request.path else proceed()
    assert list(draft(fake_bank).namespaces) == ["scope"]
    assert "entity_labels could not be read" in project.registry.read_text()


def test_a_label_that_is_a_map_becomes_a_pattern_of_its_fields(project, fake_bank, draft):
    fields = {"role": {"type": "text"}, "name": {"type": "text"}}
    fake_bank.configure(entity_labels=[{"key": "person", "type": "map", "fields": fields}])
    fake_bank.put(row("a", "person:role:lead", "person:name:ana"))
    registry = draft(fake_bank)
    project.run("audit", fake_bank.target, expect=0)
    assert registry.read("person:role:intern").defect is None
    assert registry.read("person:age:3").defect == "malformed-tag"
