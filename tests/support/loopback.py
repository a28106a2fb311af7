"""A small JSON server on a real socket, so that subprocesses and dropped connections work too."""

import json
import socket
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


DROP = object()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        path, _, query = self.path.partition("?")
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(raw) if raw else None
        request = Request(self.command, unquote(path), dict(parse_qsl(query)), self.headers, body)
        self.server.owner.requests.append(request)
        reply = self.server.owner.answer(request)
        if reply is DROP:
            self.close_connection = True
            return
        content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(content), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.open = {}
        """Each connection that is being served, with what is set when it has been."""

    def process_request(self, request, client_address):
        self.open[request] = threading.Event()
        super().process_request(request, client_address)

    def shutdown_request(self, request):
        super().shutdown_request(request)
        self.open.pop(request).set()

    def handle_error(self, request, client_address):
        # Tests kill their clients.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Loopback:
    def __init__(self):
        self.requests = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def with_tls(self, context):
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = self.url.replace("http", "https")
        return self

    def answer(self, request):
        raise NotImplementedError

    @contextmanager
    def served_out(self):
        """Leaving the block waits for the end of each connection that was made within it."""
        earlier = self._server.open.copy()
        try:
            yield
        finally:
            # Connections are accepted in order, so none is waiting once this one has been closed.
            with socket.create_connection(self._server.server_address) as last:
                last.shutdown(socket.SHUT_WR)
                last.recv(1)
            for connection, is_served in self._server.open.copy().items():
                assert connection in earlier or is_served.wait(300)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
