"""Mask what is plainly a secret. It catches well-known shapes, and is no guarantee."""

import re

MASK = "[secret]"
_WHOLE = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\Z)"
    r"|\b(?:sk|pk|rk|hf|gsk|xai|hsk|npm|pypi|glpat|gh[pousr]|github_pat|xox[a-z])[-_]"
    r"(?:(?=[\w-]{0,200}\d)[\w-]{16,}|[\w-]{0,12}[A-Za-z]{20,}[\w-]*)"
    r"|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b|\bAIza[\w-]{30,}|\b\d{8,10}:AA[\w-]{30,}"
    r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    re.DOTALL,
)
_AFTER_A_LABEL = re.compile(
    r"""(?ix)(
        \b(?:bearer|authorization:\ basic)\ +(?=[\w.~+/=-]{16})
      | (?:api[-_\ ]?key|access[-_]?key|secret(?:[-_]?key)?|token|passw(?:or)?d|passphrase)
        \\?["']?\ *[:=]\ *\\?["']?(?=[^\s"',;\\]{6})
    )[^\s"',;\\]+"""
)
_IN_A_URL = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]{1,200}(?=@)")
# Each match of the two slow patterns has one of these in it, and most texts have none.
_SIGNS_OF_WHOLE = ("-----BEGIN", "AKIA", "ASIA", "AIza", ":AA", "eyJ")
_LONG_TAIL = re.compile(r"[-_][\w-]{16}")
_SIGNS_OF_A_LABEL = ("bearer", "key", "secret", "token", "pass", "authorization")


def mask_secrets(text: str) -> str:
    """Replace keys, tokens and passwords with `[secret]`."""
    if any(sign in text for sign in _SIGNS_OF_WHOLE) or _LONG_TAIL.search(text):
        text = _WHOLE.sub(MASK, text)
    folded = text.casefold()
    if any(sign in folded for sign in _SIGNS_OF_A_LABEL):
        text = _AFTER_A_LABEL.sub(rf"\1{MASK}", text)
    return _IN_A_URL.sub(rf"\1{MASK}", text)
