"""Find a contract saved under a name that no command reads, where it would govern nothing."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from tagctl.findings import Finding
from tagctl.util.files import display_path

# Editors add .txt. Their backups, such as .bak and ~, are not meant to be read.
_EXTENSIONS = r"(\.(ya?ml|json5?|toml|txt))*"


def misnamed_contracts(contract: Path, root: Path, registry: Path) -> list[Path]:
    """List the files, beside the contract's path or in the root, that seem meant as it."""
    inside = contract.parent.iterdir() if contract.parent.is_dir() else ()
    found = [path for path in inside if _looks_like_a_contract(_stem(path))]
    # The root may be a whole repository, where other things are called contracts.
    found += [path for path in root.glob("[bB]*.[yY]*") if _stem(path) == "bankcontract"]
    own = [path for path in (contract, registry) if path.exists()]
    return sorted(path for path in found if path.is_file() and not any(map(path.samefile, own)))


def misnamed_finding(path: Path, contract: Path) -> Finding:
    """Make the lint error that says a file is ignored, and what it should be called."""
    right = display_path(contract)
    remedy = "Merge it into that file, and delete it." if contract.exists() else "Rename it."
    message = f"this file is ignored: a bank contract is read only from {right}. {remedy}"
    return Finding("misnamed-contract", "error", message, file=display_path(path), line=1)


def _stem(path: Path) -> str:
    """Return a name without separators or extensions, or "" for a file of another kind."""
    stem, _, extensions = path.name.lower().replace("bank.", "bank").partition(".")
    if extensions and not re.fullmatch(_EXTENSIONS, f".{extensions}"):
        return ""
    return re.sub(r"[-_ ]", "", stem)


def _looks_like_a_contract(stem: str) -> bool:
    ratio = SequenceMatcher(None, stem, "bankcontract").ratio()
    return stem in ("contract", "contracts") or ratio > 0.9
