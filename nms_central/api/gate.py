"""What a request must pass before its body is read: token, role, rate and size."""

import time
from collections.abc import Callable, Mapping

from prometheus_client import Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nms_central.api.problems import problem
from nms_central.store.tokens import Token, digest_of

GUARDED = ("/api/", "/metrics")
UPLOADS = ("/api/v1/sheet", "/api/v1/reports", "/api/v1/models")
MAX_BODY_BYTES = 4 * 2**20
MAX_UPLOAD_BYTES = 128 * 2**20
BURST_S = 2.0
STRANGERS = ""  # all requests without a valid token share one allowance

REQUESTS = Histogram("son_http_request_seconds", "Time to answer", ["method", "route", "status"])


class Gate:
    def __init__(
        self, app: ASGIApp, tokens: Callable[[], Mapping[str, Token]], rate_per_s: float
    ) -> None:
        self._app, self._tokens, self._rate_per_s = app, tokens, rate_per_s
        self._spent_until_s: dict[str, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope["path"].startswith(GUARDED):
            await self._app(scope, receive, send)
            return
        limit = MAX_UPLOAD_BYTES if scope["path"] in UPLOADS else MAX_BODY_BYTES
        too_large = f"the body is larger than the limit of {limit // 2**20} MB"
        began_s, size = time.monotonic(), 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limit:
                raise HTTPException(413, too_large)
            return message

        async def observed(message: Message) -> None:
            if message["type"] == "http.response.start":
                private = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
                MutableHeaders(scope=message).update(private)
                route = scope.get("route")
                known = route and scope["method"] in route.methods
                labels = (scope["method"], route.path) if route and known else ("", "")
                REQUESTS.labels(*labels, message["status"]).observe(time.monotonic() - began_s)
            await send(message)

        headers = Headers(scope=scope)
        refusal = self._refusal(scope, headers)
        if not refusal and int(headers.get("content-length", 0)) > limit:
            refusal = problem(413, too_large)
        await (refusal or self._app)(scope, counted, observed)

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        token = self._tokens().get(digest_of(secret.strip()))
        if scheme.lower() != "bearer" or not token or not token.is_valid(time.time()):
            token = None
        # Stopping is never refused for the sake of other traffic.
        stops = token and token.may("operator") and scope["path"] == "/api/v1/stop"
        if not stops and not self._within_rate(token.name if token else STRANGERS):
            return problem(429, f"the limit is {self._rate_per_s:g} requests a second")
        if not token:
            detail = "send a valid token, as `Authorization: Bearer TOKEN`"
            return problem(401, detail, {"WWW-Authenticate": "Bearer"})
        if scope["method"] in ("POST", "PUT", "PATCH", "DELETE") and not token.may("operator"):
            return problem(403, "a viewer cannot change anything")
        scope["token"] = token
        return None

    def _within_rate(self, name: str) -> bool:
        now_s = time.monotonic()
        spent_until_s = max(self._spent_until_s.get(name, now_s), now_s)
        if spent_until_s > now_s + BURST_S:
            return False
        self._spent_until_s[name] = spent_until_s + 1 / self._rate_per_s
        return True
