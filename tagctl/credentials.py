"""The one place that says which origin each credential belongs to.

A `Client` takes its secrets only as `Credentials`, and refuses to use them at any other origin.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tagctl.targets import URL_VARIABLE, BankTarget
from tagctl.util.origins import Credentials, origin_of, with_one_loopback

if TYPE_CHECKING:
    from tagctl.config import ClassifierSettings, NamedTarget

TOKEN_VARIABLE = "HINDSIGHT_API_TOKEN"
KEY_VARIABLE = "HINDSIGHT_API_KEY"
MODEL_KEY_VARIABLE = "OPENAI_API_KEY"
MODEL_URL_VARIABLE = "OPENAI_BASE_URL"
GATEWAY_PORT_VARIABLE = "OPENCLAW_GATEWAY_PORT"
_OPENAI_URL = "https://api.openai.com"

NamedBank = tuple[BankTarget, "NamedTarget"]
"""A bank or a glob in tagctl.toml, and its entry."""


def for_bank(bank: BankTarget, named: Sequence[NamedBank]) -> Credentials:
    """Return the credentials of a bank that the operator named.

    A bank that tagctl.toml does not list takes after the entries at its origin. So
    HINDSIGHT_API_TOKEN, which may be another server's, does not go to one that has its own.
    """
    origin = origin_of(bank.server)
    here = [each for each in named if origin_of(each[0].server) == origin]
    if not here:
        return Credentials(origin, default_token_variable())
    here.sort(key=lambda each: _distance(each[0], bank))
    nearest, entry = here[0]
    variable = entry.token_env
    if not _covers(nearest, bank):
        variable = _variable_of_origin(origin, [each.token_env for _, each in here])
    if variable in (None, TOKEN_VARIABLE):
        variable = default_token_variable()
    return Credentials(origin, variable, tuple(entry.headers_env.items()))


def for_stranger(bank: BankTarget) -> Credentials:
    """Return the empty credentials of a bank that the operator did not name."""
    remedy = (
        "No token is sent to a server that only a plan names. If the server is yours, "
        f"name it in tagctl.toml, {URL_VARIABLE} or APPLY_TARGETS."
    )
    return Credentials(origin_of(bank.server), remedy=remedy)


def default_token_variable() -> str:
    """Return HINDSIGHT_API_TOKEN, or the name that Hindsight's own command line has for it."""
    if os.environ.get(KEY_VARIABLE) and not os.environ.get(TOKEN_VARIABLE):
        return KEY_VARIABLE
    return TOKEN_VARIABLE


def _variable_of_origin(origin: str | None, variables: Sequence[str | None]) -> str | None:
    """Return the `token_env` for an unlisted bank, given those at its origin, nearest first."""
    url = os.environ.get(URL_VARIABLE)
    if url and origin_of(url) == origin:
        return None
    if not url and None in variables:
        return None
    return next(filter(None, variables), None)


def _distance(named: BankTarget, bank: BankTarget) -> tuple[bool, bool, bool]:
    """A key that puts the bank's own entry first, then a glob's, then its server's other banks."""
    is_same_server = with_one_loopback(named.server) == with_one_loopback(bank.server)
    return not _covers(named, bank), not is_same_server, named.bank != bank.bank


def _covers(named: BankTarget, bank: BankTarget) -> bool:
    named, bank = (replace(each, server=with_one_loopback(each.server)) for each in (named, bank))
    return named.covers(bank)


def for_model(settings: "ClassifierSettings") -> Credentials:
    """Return the credentials of the chat server at the settings' `base_url`."""
    origin, variable = origin_of(settings.base_url), settings.api_key_env
    home = origin_of(os.environ.get(MODEL_URL_VARIABLE) or _OPENAI_URL)
    if variable is None and origin == home:
        variable = MODEL_KEY_VARIABLE
    remedy = (
        "A key goes only to the server that it is for. Name the variable that holds this one's "
        "with --api-key-env, or with api_key_env beside base_url in tagctl.toml."
    )
    return Credentials(origin, variable, tuple(settings.headers_env.items()), remedy)


def for_gateway(settings: "ClassifierSettings") -> Credentials:
    """Return the credentials of the settings' OpenClaw gateway."""
    remedy = (
        "A gateway's token goes only to that gateway. Name the variable that holds this one's "
        "with --api-key-env, or set gateway_url in tagctl.toml."
    )
    return Credentials(origin_of(settings.gateway), settings.gateway_token_env, remedy=remedy)


def left_behind(usual: "ClassifierSettings", flags: Mapping[str, object]) -> dict[str, object]:
    """Return a blank for each secret of the usual settings whose server the flags replace.

    A secret that is named with no server is for the one that the flags name.
    """
    blanks: dict[str, object] = {}
    if usual.base_url and _leaves(usual.base_url, flags.get("base_url")):
        blanks |= {"api_key_env": None, "headers_env": {}}
    has_gateway = usual.uses_gateway or usual.gateway_url or os.environ.get(GATEWAY_PORT_VARIABLE)
    if has_gateway and _leaves(usual.gateway, flags.get("gateway_url")):
        blanks["gateway_token_env"] = None
    return blanks


def _leaves(home: str, flag: object) -> bool:
    return flag is not None and origin_of(str(flag)) != origin_of(home)
