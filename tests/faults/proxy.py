"""A real Hindsight behind the same `intercept` that the fake one has."""

from urllib.parse import quote

import httpx

from tests.support.loopback import Loopback, Reply


class Proxy(Loopback):
    def __init__(self, server):
        super().__init__()
        self.token = server.token
        self.intercept = lambda request, proceed: proceed()
        self._client = httpx.Client(base_url=server.url, timeout=300, trust_env=False)

    def answer(self, request):
        return self.intercept(request, lambda: self._forward(request))

    def _forward(self, request):
        reply = self._client.request(
            request.method,
            quote(request.path),
            params=request.query,
            json=request.body,
            headers={"Authorization": request.headers.get("Authorization", "")},
        )
        passed_on = {name: value for name, value in reply.headers.items() if name.startswith("x-")}
        return Reply(reply.text, reply.status_code, passed_on)

    def __exit__(self, *error):
        super().__exit__(*error)
        self._client.close()
