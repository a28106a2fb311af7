"""Deadlines, size limits, proxies and certificates, on real sockets."""

import gzip
import re
import socket
import ssl
import threading
import time
import tracemalloc
import zlib
from contextlib import closing, contextmanager, suppress
from itertools import chain, repeat

import pytest
import trustme

from tagctl.util.connections import ReplyTooLarge
from tagctl.util.http import Client, Transient
from tagctl.util.network import proxy_for
from tagctl.util.origins import Credentials, origin_of
from tests.support.corpora import row
from tests.support.fake_hindsight import FakeBank, FakeHindsight
from tests.support.loopback import Reply
from tests.support.real_hindsight import TOKEN, free_port

OK = b"HTTP/1.1 200 OK\r\n"
# Where nothing is ever sent: each test stops at the proxy, or before it.
FAR_BANK = "http://hindsight.test/v1/default/banks/b"


@pytest.fixture(autouse=True)
def _no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@contextmanager
def sending(pieces, pause=0.0):
    """A server that answers each connection with whatever `pieces()` yields."""
    listener, over = socket.create_server(("127.0.0.1", 0)), threading.Event()

    def answer(connection):
        with connection, suppress(OSError):
            connection.recv(1 << 20)
            for piece in pieces():
                connection.sendall(piece)
                if over.wait(pause):
                    return

    def serve():
        with suppress(OSError):
            while True:
                threading.Thread(target=answer, args=listener.accept()[:1], daemon=True).start()

    threading.Thread(target=serve, daemon=True).start()
    with listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        over.set()


def get(url, timeout=30):
    with closing(Client(url, Credentials(origin_of(url)), timeout, 1_000_000)) as client:
        return client.send("GET", url)


@pytest.mark.parametrize(
    ("head", "drip"),
    [(OK + b"\r\n", b" "), (OK + b"X-Slow: ", b"x"), (b"", b"HTTP/1.1 102 Processing\r\n\r\n")],
    ids=["body", "header", "interim replies"],
)
def test_server_that_trickles_meets_the_deadline(head, drip):
    pieces = lambda: chain([head], repeat(drip, 400))  # noqa: E731
    with sending(pieces, pause=0.02) as url, pytest.raises(Transient, match=r"within 0\.3 s"):
        get(url, timeout=0.3)


def test_request_that_was_given_up_on_is_not_sent_once_it_connects(fake, monkeypatch):
    connect, given_up, connected = socket.create_connection, threading.Event(), threading.Event()

    def slowly(*arguments, **options):
        given_up.wait(30)
        try:
            return connect(*arguments, **options)
        finally:
            connected.set()

    monkeypatch.setattr(socket, "create_connection", slowly)
    with closing(Client(fake.url, Credentials(origin_of(fake.url)), 0.2, 1_000)) as client:
        with pytest.raises(Transient):
            client.send("PATCH", f"{fake.url}/late", {})
        given_up.set()
        assert connected.wait(30)
        time.sleep(0.1)
        assert fake.requests == []


def test_closing_a_client_leaves_a_request_in_flight_its_socket(fake):
    client = Client(fake.url, Credentials(origin_of(fake.url)), 2, 10_000)

    def close_meanwhile(request, proceed):
        client.close()
        return Reply("x" * 5_000)

    fake.intercept = close_meanwhile
    assert len(client.send("GET", f"{fake.url}/health").content) == 5_000
    with pytest.raises(RuntimeError, match="closed"):
        client.send("GET", f"{fake.url}/health")


def test_reply_that_never_ends_is_refused_at_the_limit():
    pieces = lambda: chain([OK + b"\r\n"], repeat(b"x" * 65_536, 200))  # noqa: E731
    with sending(pieces) as url, pytest.raises(ReplyTooLarge, match="limit of 1 MB"):
        get(url)


def test_limit_is_on_the_reply_once_it_is_unpacked():
    def packed(size):
        return lambda: [OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b" " * size)]

    with sending(packed(999)) as url:
        assert get(url).text == " " * 999
    with sending(packed(2_000_000)) as url, pytest.raises(ReplyTooLarge):
        get(url)


STACKS = [
    "gzip, gzip",
    "deflate, GZIP",
    "gzip, identity, deflate, x-gzip",
    "gzip\r\nContent-Encoding: gzip",
]


def packed_in(stack, content):
    for name in re.findall("gzip|deflate", stack.lower()):
        content = gzip.compress(content) if name == "gzip" else zlib.compress(content)
    reply = OK + f"Content-Encoding: {stack}\r\n\r\n".encode() + content
    return lambda: [reply]


@pytest.mark.parametrize("stack", STACKS)
def test_reply_that_is_packed_more_than_once_is_read(stack):
    with sending(packed_in(stack, b"x" * 1_000_000)) as url:
        assert get(url).content == b"x" * 1_000_000


@pytest.mark.parametrize("stack", ["gzip", *STACKS])
def test_packed_reply_is_refused_without_being_inflated(stack):
    with sending(packed_in(stack, bytes(40_000_000))) as url:
        tracemalloc.start()
        try:
            with pytest.raises(ReplyTooLarge):
                get(url)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert peak < 8_000_000


@pytest.mark.parametrize("content", [gzip.compress(b"{}")[:-4], b"{}"], ids=["cut", "not packed"])
def test_broken_packing_is_no_answer(content):
    reply = OK + b"Content-Encoding: gzip\r\n\r\n" + content
    with sending(lambda: [reply]) as url, pytest.raises(Transient, match="no answer"):
        get(url)


def test_client_cannot_be_built_with_another_origins_credentials(fake, model):
    with pytest.raises(ValueError, match="cannot be used"):
        Client(model.url, Credentials(origin_of(fake.url), "HINDSIGHT_API_TOKEN"), 30, 1_000)


def test_client_sends_nothing_to_another_origin(fake, model):
    client = Client(fake.url, Credentials(origin_of(fake.url), "HINDSIGHT_API_TOKEN"), 30, 1_000)
    with closing(client), pytest.raises(ValueError, match="cannot be used"):
        client.send("GET", model.url)
    assert model.requests == []


def test_model_server_that_is_down_is_charged_no_tokens(project, corpus):
    corpus.put(row("a"))
    with FakeHindsight(TOKEN) as gone:
        flags = ("--model", "m", "--base-url", gone.url)
    assert project.json("sweep", corpus.target, *flags, expect=4)["usage"]["prompt_tokens"] == 0


@pytest.mark.parametrize(
    ("drip", "pause", "cause"),
    [(b" ", 0.02, "within 0.5 s"), (b" " * 99_999, 0, "limit of 8 MB")],
    ids=["slow", "endless"],
)
def test_model_that_never_finishes_ends_the_sweep(project, corpus, drip, pause, cause):
    corpus.put(row("a"))
    timeout = 0.5 if pause else 30
    (project.root / "tagctl.toml").write_text(
        f"[classifier]\ntimeout_seconds = {timeout}\nretries = 0"
    )
    with sending(lambda: chain([OK + b"\r\n"], repeat(drip, 400)), pause) as url:
        result = project.run("sweep", corpus.target, "--model", "m", "--base-url", url, expect=4)
    assert cause in result.out + result.err


@pytest.mark.parametrize(
    ("host", "no_proxy", "direct"),
    [
        ("memory.test", "fd00::/8", False),
        ("memory.test", "fd00::/8, [::1], .test", True),
        ("memory.test:8888", "memory.test", True),
        ("memory.test", "other.test,*", True),
        ("[fd00::5]:8888", "localhost,fd00::/8", True),
        ("192.0.2.7", "192.0.2.0/24", True),
        ("192.0.2.7", "198.51.100.0/24", False),
        ("localhost", "", True),
    ],
)
def test_no_proxy_is_read_in_its_usual_forms(monkeypatch, host, no_proxy, direct):
    monkeypatch.setenv("ALL_PROXY", "socks5://proxy.test:1080")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (proxy_for(f"http://{host}/v1") is None) == direct


def test_request_goes_through_the_proxy_whatever_else_no_proxy_lists(project, fake, monkeypatch):
    monkeypatch.setenv("http_proxy", fake.url.removeprefix("http://"))
    monkeypatch.setenv("NO_PROXY", "localhost,fd00::/8")
    fake.intercept = lambda request, proceed: Reply(
        {"items": [{"id": "a", "tags": []}], "total": 1}
    )
    assert project.json("audit", FAR_BANK, expect=1)["documents"] == 1


def test_socks_proxy_that_is_down_is_named(project, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{free_port()}")
    assert "through the proxy 127.0.0.1" in project.run("audit", FAR_BANK, expect=4).err


def test_proxy_that_does_not_speak_socks_is_no_crash(project, monkeypatch):
    with sending(lambda: [b"HTTP/1.1 400 Bad Request\r\n\r\n"]) as url:
        monkeypatch.setenv("ALL_PROXY", url.replace("http", "socks5"))
        assert "through the proxy" in project.run("audit", FAR_BANK, expect=4).err


@pytest.mark.parametrize("address", ["socks4://me:hunter2@proxy.test", "http://me:hunter2@[::1"])
def test_proxy_that_cannot_be_used_names_its_variable_and_not_its_password(
    project, monkeypatch, address
):
    monkeypatch.setenv("ALL_PROXY", address)
    error = project.run("audit", FAR_BANK, expect=2).err
    assert "ALL_PROXY" in error
    assert "hunter2" not in error


def test_host_that_no_name_server_could_be_asked_about_is_bad_input(project):
    assert "URL" in project.run("audit", f"http://{'a' * 70}.test/v1/default/banks/b", expect=2).err


def test_private_ca_is_named_as_the_cause_and_ssl_cert_file_mends_it(
    project, tmp_path, monkeypatch
):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with FakeHindsight(TOKEN).with_tls(context) as server:
        server.banks["b"] = FakeBank()
        audit = ("audit", f"{server.url}/v1/default/banks/b", "--allow-empty")
        error = project.run(*audit, expect=2).err
        assert "certificate" in error
        assert "SSL_CERT_FILE" in error
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
        assert "SSL_CERT_FILE names" in project.run(*audit, expect=2).err
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        project.run(*audit, expect=0)


def test_proxy_that_wants_a_password_gets_it_from_a_variable(project, fake, fake_bank, monkeypatch):
    fake_bank.put(row("a", "Scope:Global"))
    fake.token = None

    def guard(request, proceed):
        given = request.headers["Authorization"]
        wall = Reply({"detail": given.split()[-1]}, 401, {"WWW-Authenticate": 'Basic realm="x"'})
        return proceed() if given == "Basic bWU6cHc=" else wall

    fake.intercept = guard
    assert "headers_env" in project.run("audit", fake_bank.target, expect=2).err
    config = f'[targets.main]\ntarget = "{fake_bank.target}"\nheaders_env.Authorization = "LOGIN"'
    (project.root / "tagctl.toml").write_text(config)
    assert "LOGIN, which is not set" in project.run("audit", "main", expect=2).err
    monkeypatch.setenv("LOGIN", "Basic d3Jvbmc=")
    assert "d3Jvbmc" not in project.run("audit", "main", expect=2).err
    monkeypatch.setenv("LOGIN", "Basic bWU6cHc=")
    assert project.mend("plan", "main")["changes"] == 1
