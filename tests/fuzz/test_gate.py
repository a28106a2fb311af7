import ast
import dis
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagctl.errors import Refused
from tagctl.gate import GATE_PATH, request_permit
from tagctl.targets import parse_target
from tests.fuzz.mutations import examples, mutated_text

URL = "http://localhost:8888/v1/default/banks/main"
DIGEST = "sha256:ab"
SAMPLES = [
    "APPLY_ENABLED = True\n",
    "APPLY_ENABLED = False  # True\n",
    '"""APPLY_ENABLED = True"""\n# APPLY_ENABLED = True\nAPPLY_ENABLED: bool = False\n',
    f'APPLY_ENABLED = True\nAPPLY_TARGETS = ["jsonl:a", "{URL}"]\n',
    f'APPLY_ENABLED = True\nAPPLY_TARGETS = ["{URL}2", "markdown:~/x"]\n',
    f'"""Ours."""\nAPPROVED_PLANS = ("{DIGEST}",)\nAPPLY_ENABLED = True\n',
    'APPLY_ENABLED = True\nAPPROVED_PLANS = ["sha256:cd"]\n',
]
PIECES = [*"#;=\\()[],:'\"", '"""', "True", "False", "not ", " and 0", " if 0 else 0", "f", "x"]
PIECES += ["\nAPPLY_ENABLED = False\n", "\ndel APPLY_ENABLED\n", "if 0:", "\\0", "\\ud800", "int()"]
SOURCES = mutated_text(st.sampled_from(SAMPLES), PIECES).map(
    lambda text: text.encode(errors="surrogatepass")
)
# Enough to assign literals and to note their types. Nothing here can call, import or loop.
INERT = ("RESUME", "NOP", "LOAD_", "STORE_", "BUILD_", "LIST_EXTEND", "SETUP_ANN", "RETURN_")


def opens(root, source):
    (root / GATE_PATH).parent.mkdir(exist_ok=True)
    (root / GATE_PATH).write_bytes(source)
    try:
        request_permit(root, parse_target(URL, root), DIGEST)
    except Refused:
        return False
    return True


def as_python_sees(source):
    """The names that the file sets, after a check that running it does nothing else."""
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(source)
        for statement in module.body:
            if isinstance(statement, ast.AnnAssign):
                # A misspelt type is no reason to refuse, but a type must not be able to run.
                running = ast.Call | ast.NamedExpr | ast.comprehension | ast.Await | ast.Yield
                assert not any(isinstance(x, running) for x in ast.walk(statement.annotation))
                statement.annotation = ast.copy_location(ast.Constant(None), statement)
        code = compile(module, "gate", "exec")
    assert [op.opname for op in dis.get_instructions(code) if not op.opname.startswith(INERT)] == []
    names = {"__builtins__": {}}
    exec(code, names)
    return names


def assert_python_agrees(source):
    names = as_python_sees(source)
    assert names["APPLY_ENABLED"] is True
    assert DIGEST in [each.lower() for each in names.get("APPROVED_PLANS", [DIGEST])]
    assert any("main" in each for each in names.get("APPLY_TARGETS", [URL]))


@examples(600)
@given(source=SOURCES | st.binary())
def test_gate_opens_only_if_python_sees_true_and_nothing_else_runs(tmp_path, source):
    if opens(tmp_path, source):
        assert_python_agrees(source)


def test_the_samples_hold_open_gates_and_closed_ones(tmp_path):
    assert [opens(tmp_path, each.encode()) for each in SAMPLES] == [1, 0, 0, 1, 0, 1, 0]


@pytest.mark.parametrize(
    "source",
    [
        b"# coding: unicode_escape\nAPPLY_ENABLED = True  # \\nAPPLY_ENABLED = False\n",
        b"APPLY_ENABLED: [0 for APPLY_ENABLED.x in ()] = True\n",
    ],
    ids=["coding line", "loop in an annotation"],
)
def test_gate_that_hides_code_stays_closed(tmp_path, source):
    assert not opens(tmp_path, source)
