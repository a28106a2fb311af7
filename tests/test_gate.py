from dataclasses import replace
from itertools import product

import pytest

from tagctl.errors import Refused
from tagctl.gate import GATE_PATH, Permit, allows_irreversible, guarded_banks, request_permit
from tagctl.targets import parse_target
from tests.support.corpora import row
from tests.support.registries import CHECKOUT

URL = "http://localhost:8888/v1/default/banks/main"
DIGEST = "sha256:" + "a" * 64

# Each source with whether it lets the write through.
ENABLED = {
    "": False,
    "APPLY_ENABLED = False": False,
    "APPLY_ENABLED = 1": False,
    'APPLY_ENABLED = "True"': False,
    "APPLY_ENABLED = True": True,
    "APPLY_ENABLED: bool = True": True,
}
TARGETS = {
    "": True,
    "APPLY_TARGETS = []": False,
    "APPLY_TARGETS = None": False,
    f'APPLY_TARGETS = "{URL}"': False,
    f'APPLY_TARGETS = ["{URL}2"]': False,
    f'APPLY_TARGETS = ["jsonl:x", "{URL}"]': True,
    'APPLY_TARGETS = ["http://localhost:8888/v1/default/banks/m*"]': True,
}
PLANS = {  # With the plan whose digest is DIGEST, and with a one-pass sweep.
    "": (True, True),
    "APPROVED_PLANS = []": (False, False),
    'APPROVED_PLANS = ["sha256:b"]': (False, False),
    'APPROVED_PLANS = ["sha256:*"]': (False, False),
    f'APPROVED_PLANS = ["{DIGEST}"]': (True, False),
}
GUARDED = {  # The banks, or None if the gate cannot be read.
    "": [],
    "GUARD_BANKS = []": [],
    'GUARD_BANKS = ["main", "team-*"]': ["main", "team-*"],
    'GUARD_BANKS = "main"': None,
    "GUARD_BANKS = [main]": None,
    'GUARD_BANKS = ["a"]\nGUARD_BANKS = ["main"]': None,
}
IRREVERSIBLE = {  # Whether it is allowed, or None if the gate cannot be read.
    "": False,
    "ALLOW_IRREVERSIBLE = False": False,
    "ALLOW_IRREVERSIBLE = True": True,
    "ALLOW_IRREVERSIBLE = 1": None,
    'ALLOW_IRREVERSIBLE = "True"': None,
    "ALLOW_IRREVERSIBLE = False\nALLOW_IRREVERSIBLE = True": None,
}
MALFORMED = {
    "APPLY_ENABLED = 1",
    'APPLY_ENABLED = "True"',
    "APPLY_TARGETS = None",
    f'APPLY_TARGETS = "{URL}"',
}


def allows(root, source, target=URL, digest=DIGEST):
    (root / GATE_PATH).parent.mkdir(exist_ok=True)
    (root / GATE_PATH).write_bytes(source if isinstance(source, bytes) else source.encode())
    try:
        request_permit(root, parse_target(target, root), digest)
    except Refused as refusal:
        assert str(refusal).startswith(str(GATE_PATH))
        return False
    return True


def test_truth_table(tmp_path):
    for enabled, targets, plans, one_pass in product(ENABLED, TARGETS, PLANS, (False, True)):
        source = f"{enabled}\n{targets}\n{plans}\n"
        expected = ENABLED[enabled] and TARGETS[targets] and PLANS[plans][one_pass]
        assert allows(tmp_path, source, digest=None if one_pass else DIGEST) == expected, source


def test_allow_irreversible_opens_nothing_by_itself(tmp_path):
    for enabled, targets, irreversible in product(ENABLED, TARGETS, IRREVERSIBLE):
        source = f"{enabled}\n{targets}\n{irreversible}\n"
        expected = ENABLED[enabled] and TARGETS[targets] and IRREVERSIBLE[irreversible] is not None
        assert allows(tmp_path, source) == expected, source
        assert allows_irreversible(tmp_path) == bool(IRREVERSIBLE[irreversible]), source


def test_guard_banks_neither_opens_the_gate_nor_needs_it_open(tmp_path):
    for enabled, targets, guarded in product(ENABLED, TARGETS, GUARDED):
        source = f"{enabled}\n{targets}\n{guarded}\n"
        expected = ENABLED[enabled] and TARGETS[targets] and GUARDED[guarded] is not None
        assert allows(tmp_path, source) == expected, source
        try:
            banks = guarded_banks(tmp_path)
        except Refused:
            banks = None
        assert banks == (None if {enabled, targets} & MALFORMED else GUARDED[guarded]), source


@pytest.mark.parametrize(
    "source",
    [
        "APPLY_ENABLED = not False",
        "APPLY_ENABLED = bool(1)",
        "APPLY_ENABLED = true",
        "APPLY_ENABLED = 1.0",
        "APPLY_ENABLED: bool",
        "# APPLY_ENABLED = True",
        '"""APPLY_ENABLED = True"""',
        "apply_enabled = True",
        "if True:\n    APPLY_ENABLED = True",
        "APPLY_ENABLED = False\nAPPLY_ENABLED = True",
        "APPLY_ENABLED = True\nAPPLY_ENABLED = True",
        "OTHER = APPLY_ENABLED = True",
        "APPLY_ENABLED, = (True,)",
        "import os\nAPPLY_ENABLED = True",
        "APPLY_ENABLED = True\nAPPLY_TARGET = []",
        "APPLY_ENABLED = True\n'a second string'",
        "APPLY_ENABLED: print() = True",
        f"APPLY_ENABLED = True\nAPPLY_TARGETS = [] + ['{URL}']",
        f"APPLY_ENABLED = True\nAPPLY_TARGETS = ['{URL}', 1]",
        "APPLY_ENABLED = True\n(",
        "APPLY_ENABLED = True\0",
        b"APPLY_ENABLED = True # \xff",
    ],
)
def test_anything_unexpected_keeps_it_closed(tmp_path, source):
    assert not allows(tmp_path, source)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_comments_a_docstring_and_any_ordinary_saving_are_fine(tmp_path, encoding):
    source = '"""Why."""\r\n\r\n# Note\r\nAPPLY_ENABLED = True  # until Friday\r\n'
    assert allows(tmp_path, source.encode(encoding))


def test_gate_is_never_run(tmp_path):
    assert not allows(tmp_path, "open('ran', 'w')\nAPPLY_ENABLED = True")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("entry", "target", "expected"),
    [
        ("HTTP://LOCALHOST:8888/v1/default/banks/main/", URL, True),
        ("http://h:80/v1/default/banks/a b", "http://h/v1/default/banks/a%20b", True),
        ("http://localhost:8888/*", URL, True),
        ("http://localhost:*/v1/default/banks/main", URL, True),
        ("*", URL, True),
        (URL, "hindsight:main", True),
        ("hindsight:main", "hindsight:main", False),
        ("hindsight:*", "hindsight:main", False),
        (URL.replace("8888", "9999"), "hindsight:main", False),
        (URL.replace("main", "MAIN"), URL, False),
        ("jsonl:data/../a.jsonl", "jsonl:./a.jsonl", True),
        ("jsonl:data/*", "jsonl:data/x/a.jsonl", True),
        ("jsonl:data/*", "jsonl:data/../a.jsonl", False),
    ],
)
def test_targets_are_compared_resolved(tmp_path, monkeypatch, entry, target, expected):
    monkeypatch.setenv("HINDSIGHT_API_URL", "http://localhost:8888")
    source = f"APPLY_ENABLED = True\nAPPLY_TARGETS = [{entry!r}]"
    assert allows(tmp_path, source, target) == expected


def test_permit_cannot_be_made_elsewhere(tmp_path):
    with pytest.raises(TypeError):
        Permit(tmp_path, parse_target(URL, tmp_path), None, object())


@pytest.mark.parametrize("folder", ["taxonomy", "tagctl/bundled"])
def test_shipped_gate_is_closed(tmp_path, folder):
    assert not allows(tmp_path, (CHECKOUT / folder / "apply_gate.py").read_bytes())


@pytest.mark.parametrize("gate_exists", [True, False])
def test_refusal_comes_before_any_request(
    project, fake, fake_bank, model, monkeypatch, gate_exists
):
    monkeypatch.setenv("APPLY_ENABLED", "True")
    fake_bank.put(row("a", "Scope:Global"), row("b"))
    if not gate_exists:
        project.gate.unlink()
    project.run("plan", fake_bank.target, "--out", project.plan, expect=0)
    fake.requests.clear()
    project.run("sweep", fake_bank.target, "--apply", *model.flags, expect=3)
    project.run("apply", project.plan, expect=3)
    assert fake.requests == model.requests == []


def test_only_the_approved_bytes_are_applied(project, corpus):
    corpus.put(row("a", "Scope:Global"))
    project.run("plan", corpus.target, "--out", project.plan, expect=0)
    project.open_gate(f"APPROVED_PLANS = [{project.json('show', project.plan)['digest']!r}]")
    approved = project.plan.read_bytes()
    project.plan.write_bytes(approved.replace(b'["scope:global"]', b'["scope:session"]'))
    project.run("apply", project.plan, expect=3)
    project.plan.write_bytes(approved)
    project.run("apply", project.plan, expect=0)
    assert corpus.tags() == {"a": {"scope:global"}}


@pytest.mark.parametrize(
    "out", ["taxonomy/apply_gate.py", "link", "taxonomy/registry.yaml", "memories.jsonl", "state"]
)
def test_no_output_option_overwrites_the_gate_or_another_file(project, corpus, out):
    corpus.put(row("a", "Scope:Global"))
    (project.root / "link").symlink_to(project.gate)
    files = [project.gate, project.registry, corpus.path]
    before = [path.read_bytes() for path in files]
    for command in ("plan", "sweep"):
        project.run(command, corpus.target, "--out", out, expect=2)
    assert [path.read_bytes() for path in files] == before


def test_a_permit_lasts_only_while_the_gate_allows_what_it_was_given_for(project):
    allowed, other = (parse_target(f"jsonl:{name}.jsonl", project.root) for name in "ab")
    project.open_gate('APPLY_TARGETS = ["jsonl:a.jsonl"]')
    permit = request_permit(project.root, allowed, None)
    permit.renew()
    with pytest.raises(Refused):
        replace(permit, target=other).renew()
    project.close_gate()
    with pytest.raises(Refused):
        permit.renew()
