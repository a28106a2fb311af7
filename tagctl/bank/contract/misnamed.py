"""Find a contract saved under a name that no command reads, where it would govern nothing."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from tagctl.findings import Finding
from tagctl.util.files import display_path

# Editors add .txt. Their backups, such as .bak and ~, are not meant to be read.
_EXTENSIONS = r"(\.(ya?ml|json5?|toml|txt))*"


def misnamed_contracts(contract: Path, root: Path, registry: Path) -> list[Path]:
    inside = contract.parent.iterdir() if contract.parent.is_dir() else ()
    found = [path for path in inside if _resembles(_stem(path))]
    # The root may be a whole repository, where other things are called contracts.
    found += [path for path in root.glob("[bB]*.[yY]*") if _stem(path) == "bankcontract"]
    own = [path for path in (contract, registry) if path.exists()]
    return sorted(path for path in found if path.is_file() and not any(map(path.samefile, own)))


def misnamed_finding(path: Path, contract: Path) -> Finding:
    right = display_path(contract)
    remedy = "Merge it into that file, and delete it." if contract.exists() else "Rename it."
    message = f"this file is ignored: a bank contract is read only from {right}. {remedy}"
    return Finding("misnamed-contract", "error", message, file=display_path(path), line=1)


def _stem(path: Path) -> str:
    """Its letters without the extensions, or nothing for a file of another kind."""
    stem, _, extensions = path.name.lower().replace("bank.", "bank").partition(".")
    is_data = re.fullmatch(_EXTENSIONS, extensions and f".{extensions}")
    return re.sub(r"[-_ ]", "", stem) if is_data else ""


def _resembles(stem: str) -> bool:
    ratio = SequenceMatcher(None, stem, "bankcontract").ratio()
    return stem in ("contract", "contracts") or ratio > 0.9
