"""Requests to one bank, with each failure turned into the right error, and its server's version."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote, urlencode

import httpx
from pydantic import BaseModel, ConfigDict, ValidationError

from tagctl.credentials import for_stranger
from tagctl.errors import Forbidden, Incomplete, InputError, did_you_mean
from tagctl.stores.hindsight.listing import Rows, each_row, list_all, total_of
from tagctl.targets import BANKS_PATH, BankTarget
from tagctl.util.files import MEGABYTE
from tagctl.util.http import Client, Transient, attempts, requested_wait
from tagctl.util.validation import explain

# Some 500s are permanent, such as a tag too long for the index.
RETRIES = 3
_RECALL_PATH = "/memories/recall"
TIMEOUT_SECONDS = 60
MAX_REPLY_BYTES = 256 * MEGABYTE

Json = dict[str, Any]
Request = tuple[str, str, Json | None]
"""A method, a path below the bank, and a body."""


class Reply(BaseModel):
    """Some of the server's JSON. Only the keys that tagctl reads are declared and checked."""

    model_config = ConfigDict(frozen=True)


Shape = TypeVar("Shape", bound=Reply)


class _Listed(Reply):
    id: str


class _Rows(Reply):
    rows: list[_Listed]


class _Bank(Reply):
    bank_id: str | int


class _Banks(Reply):
    banks: list[_Bank]


class _Alias(Reply):
    alias: str


class _Aliases(Reply):
    bank_id: str
    aliases: list[_Alias]


class NotFound(Incomplete):
    """Hindsight itself says so. A proxy's 404 page is never taken for this."""


class OutOfCredit(Incomplete):
    """A hosted server wants to be paid before it answers again."""


def escape(name: str) -> str:
    """Escape a name for a URL's path. Dots too: `..` and `x/../y` address another resource."""
    return quote(name, safe="").replace(".", "%2E")


class BankApi:
    """Reads from one bank, and can send nothing but a GET or a recall."""

    methods: ClassVar[tuple[str, ...]] = ("GET",)

    def __init__(self, target: BankTarget) -> None:
        self.target = target
        credentials = target.credentials or for_stranger(target)
        self._client = Client(target.server, credentials, TIMEOUT_SECONDS, MAX_REPLY_BYTES)
        self._url = f"{target.server}{BANKS_PATH}/{escape(target.bank)}"

    @cached_property
    def version(self) -> tuple[int, ...] | None:
        """The server's version. None when a proxy does not pass the route on."""
        try:
            given = self._get(f"{self.target.server}/version").get("api_version")
        except (Transient, OutOfCredit):
            raise
        except (Incomplete, InputError):
            return None
        found = re.search(r"(\d{1,6})\.(\d{1,6})(?:\.(\d{1,6}))?", str(given))
        return tuple(map(int, found.groups("0"))) if found else None

    @cached_property
    def aliases(self) -> list[str]:
        """The bank's other names. Raises InputError if the target uses one of them."""
        try:
            found = self.parse(_Aliases, self.get("/aliases"), "a bank's aliases")
        except (Transient, OutOfCredit):
            raise
        except (Incomplete, Forbidden):  # An older server has no aliases.
            return []
        if found.bank_id != self.target.bank:
            raise InputError(
                f'"{self.target.bank}" is an alias of the bank "{found.bank_id}". Skips, decisions '
                f"and the gate go by a bank's id, so name {self.target.member(found.bank_id)}."
            )
        return [each.alias for each in found.aliases]

    def require_listed(self) -> None:
        """Raise unless the server lists this bank."""
        if self.target.bank not in (banks := self.banks()):
            raise no_such_bank(self.target, banks)

    def get(self, path: str, **params: str | int) -> Json:
        """A GET below the bank, with bounded retries."""
        query = f"?{urlencode(params)}" if params else ""
        return self._get(f"{self._url}{path}{query}")

    def get_from_bank(self, path: str, **params: str | int) -> Json:
        """A GET of something that every bank has, so that a 404 is the target's fault."""
        with self._sure_to_exist():
            try:
                return self.get(path, **params)
            except NotFound:
                raise self.unknown_bank() from None

    def recall(self, body: Json) -> Json:
        """Recall, with bounded retries. It is a POST, and changes nothing."""
        for attempt in attempts(RETRIES):
            with attempt:
                reply = self._send("POST", self._url + _RECALL_PATH, body)
        return reply

    def banks(self) -> list[str]:
        """Every bank on the server."""

        def fetch(offset: int) -> Rows:
            page = self._get(f"{self.target.server}{BANKS_PATH}?limit=100000&offset={offset}")
            banks = self.parse(_Banks, page, "a list of banks").banks
            return [{"id": str(bank.bank_id)} for bank in banks], total_of(page)

        with self._sure_to_exist():
            return [row["id"] for row in list_all(fetch, f"the banks on {self.target.server}")]

    def list_route(self, path: str, key: str = "items", **params: str | int) -> list[Json]:
        """Return every row of a paged route below the bank. `key` is where a page has them."""
        return list(self.each_of_route(path, key, **params))

    def each_of_route(self, path: str, key: str = "items", **params: str | int) -> Iterator[Json]:
        """Like `list_route`, for more rows than should be held at once."""

        def fetch(offset: int) -> Rows:
            page = self.get(path, offset=offset, **params)
            rows: Any = page.get(key)
            self.parse(_Rows, {"rows": rows}, f"a list at {path}")
            return rows, total_of(page)

        return each_row(fetch, f"{self.target}{path}")

    def parse(self, shape: type[Shape], data: object, what: str) -> Shape:
        """Check a reply against its model. `what` says in an error what it should have been."""
        try:
            return shape.model_validate(data)
        except ValidationError as invalid:
            # Only the first sentence: the advice after it is for a file that a person can edit.
            problem = explain(invalid.errors()[0], shape).partition(". ")[0].removesuffix(".")
        raise Incomplete(f"{self.target.server} did not answer with {what} ({problem})")

    @contextmanager
    def _sure_to_exist(self) -> Iterator[None]:
        """Around a route that every Hindsight has, a lasting failure means a wrong address."""
        try:
            yield
        except OutOfCredit:
            raise
        except Transient as error:
            raise Incomplete(f"{error}. Check that Hindsight is up, then run again.") from None
        except Incomplete as error:
            raise InputError(
                f"{error}. Check that {self.target.server} is Hindsight's API."
            ) from None

    def quote(self, words: str) -> str:
        """The server's own words, made fit for a message."""
        return self._client.quote(words)

    def close(self) -> None:
        """Close its connections."""
        self._client.close()

    def _get(self, url: str) -> Json:
        for attempt in attempts(RETRIES):
            with attempt:
                body = self._send("GET", url)
        return body

    def _send(self, method: str, url: str, body: Json | None = None) -> Json:
        is_a_read = method == "GET" or (method, url) == ("POST", self._url + _RECALL_PATH)
        if not is_a_read and method not in self.methods:
            raise TypeError(f"a {type(self).__name__} may not send a {method}")
        response = self._client.send(method, url, body)
        try:
            reply = response.json()
        except (ValueError, RecursionError):
            reply = None
        if not response.is_success or not isinstance(reply, dict):
            raise self._failure(response, reply)
        ignored = response.headers.get("x-ignored-params")
        if ignored and not is_a_read:
            raise InputError(f"{self.target.server} ignored {ignored} in a write. Upgrade it.")
        return reply

    def _failure(self, response: httpx.Response, reply: object) -> Exception:
        status, server = response.status_code, self.target.server
        detail = str(reply.get("detail", "")).strip() if isinstance(reply, dict) else ""
        said = f"{server} answered {status}" + (f" ({self.quote(detail)})" if detail else "")
        if status == 401 and response.headers.get("www-authenticate", "").startswith("Basic"):
            return InputError(
                f"{said}: a proxy there asks for a user and a password. Give the target "
                "an Authorization header with headers_env in tagctl.toml, or check that one."
            )
        if status == 401:
            return InputError(self._client.explain_refusal(said, "token"))
        if status == 402:
            return OutOfCredit(f"{said}, so the account is out of credit. Add some")
        if status == 403:
            return Forbidden(self._client.explain_refusal(said, "token"), said)
        if status == 404 and detail.lower().endswith(" not found"):
            return NotFound(said)
        if status == 400 and "bank does not exist" in detail:
            return InputError(f"{said}. It was deleted during the run.")
        if status in (408, 409, 429) or status >= 500:
            return Transient(said, requested_wait(response))
        return Incomplete(
            f"{said} with something other than Hindsight's JSON" if not detail else said
        )

    def unknown_bank(self) -> InputError:
        """Return the error for a bank that the server lacks."""
        banks: list[str] = []
        with suppress(Incomplete, InputError):
            banks = self.banks()
        return no_such_bank(self.target, banks)


def banks_matching(glob: BankTarget) -> list[BankTarget]:
    """The banks that the server lists and the glob matches, so a mistyped one creates none."""
    with closing(BankApi(glob)) as api:
        names = api.banks()
    if members := list(filter(glob.covers, map(glob.member, sorted(names)))):
        return members
    raise no_such_bank(glob, names)


def no_such_bank(target: BankTarget, banks: list[str]) -> InputError:
    """The error for a bank or a glob that the server lacks, with what it has in its place."""
    hint = did_you_mean(target.bank, banks)
    if not hint and banks:
        more = " and more" if len(banks) > 5 else ""
        hint = f" It has {', '.join(sorted(banks)[:5])}{more}."
    absent = (
        f'no bank on {target.server} matches "{target.bank}"'
        if target.is_glob
        else f'bank "{target.bank}" is not on {target.server}'
    )
    return InputError(f"{absent}, so nothing was checked.{hint}")


# Before this, a PATCH erases facts' label tags, and a bank that is not there is not a 404.
OLDEST_SUPPORTED = (0, 10, 2)
# From here on a PATCH takes observation_scopes, and spares observations whose scopes stay.
SCOPES_SINCE = (1, 1, 0)


def is_too_old(api: BankApi) -> bool:
    """Whether the server is known to be older than tagctl supports."""
    return api.version is not None and api.version < OLDEST_SUPPORTED


def follows_scopes(api: BankApi) -> bool:
    """Whether a PATCH on this server takes observation scopes."""
    return api.version is not None and api.version >= SCOPES_SINCE


def version_caution(api: BankApi) -> str | None:
    """What to know before writing to a server of this version, if anything."""
    oldest = ".".join(map(str, OLDEST_SUPPORTED))
    if api.version is None:
        return (
            f"{api.target.server}/version does not give a version, so this is taken for Hindsight "
            f"{oldest} or older."
        )
    if not is_too_old(api):
        return None
    return (
        f"Hindsight {'.'.join(map(str, api.version))} is older than {oldest}, so a rename leaves "
        "observation scopes behind. Upgrade the server."
    )
