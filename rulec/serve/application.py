"""The ASGI application: its routes, and the way of a request through them."""

import logging
import os
import re
from asyncio import CancelledError
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from weakref import WeakKeyDictionary

from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from rulec.api.model import Model
from rulec.data.log_format import LOG_KEY, LOG_VERSION
from rulec.errors import RulecError
from rulec.files import FilePath
from rulec.serve.access import admit, token_in_force
from rulec.serve.answers import Answer, Answerer
from rulec.serve.bodies import Row, body_of, rows_in
from rulec.serve.following import InForce
from rulec.serve.log import DecisionLog
from rulec.serve.openapi import openapi_document
from rulec.serve.reloading import Live

# A longer body is decided in a thread, so that other requests go on. For a short one that would double the cost.
_QUICK_BYTES = 2**13
_READING = ("GET", "HEAD")
# The page itself says that it may load nothing and send nothing. Only a header can keep it out of frames.
_PAGE_HEADERS = (
    (b"content-type", b"text/html; charset=utf-8"),
    (b"content-security-policy", b"frame-ancestors 'none'"),
    (b"cache-control", b"no-store"),
)
_JSON_HEADERS = ((b"content-type", b"application/json"),)
_TEXT_OR_INFINITY = re.compile(rb'("(?:[^"\\]++|\\.)*+")|Infinity')
_logger = logging.getLogger("rulec.serve")

Headers = Mapping[bytes, bytes]
# The status, the body and the headers.
Response = tuple[int, bytes, tuple[tuple[bytes, bytes], ...]]


def app(
    model: Model | FilePath,
    *,
    log: FilePath | None = None,
    shadow: Model | FilePath | None = None,
    token: str | None = None,
) -> ASGIApp:
    """The ASGI application that `rulec serve` runs.

    Args:
        model: A model, or the path of one. A file must pass its tests and `check`, and is reloaded when it changes.
        log: A file to which each decision is added before it is answered.
        shadow: Another model or path. It also decides each row, for the log alone.
        token: The bearer token that callers must send. Default: RULEC_TOKEN. With none, only localhost is answered.
    """
    return Service.of(model, log, shadow, token)


class Service:
    def __init__(self, live: InForce, shadow: InForce | None, log: DecisionLog | None, token: bytes) -> None:
        self._live, self._shadow, self._log, self._token = live, shadow, log, token
        self._pages = WeakKeyDictionary[Answerer, bytes]()
        # Starlette's router, requests and responses would cost more than the decision does.
        self._routes = {
            "/decide": (("POST",), self._decide),
            "/health": (_READING, self._health),
            "/openapi.json": (_READING, self._openapi),
            "/": (_READING, self._page),
        }

    @classmethod
    def of(
        cls, model: Model | FilePath, log: FilePath | None, shadow: Model | FilePath | None, token: str | None = None
    ) -> "Service":
        if shadow is not None and log is None:
            raise RulecError("--shadow needs --log, since its decisions go nowhere else.")
        live, beside = Live(model), None if shadow is None else Live(shadow)
        return cls(live, beside, None if log is None else DecisionLog(log), token_in_force(token))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.watch()
        if scope["type"] != "http":
            # It answers the server's start and stop, and declines web sockets.
            return await Router()(scope, receive, send)
        try:
            methods, endpoint = self._routes.get(scope["path"].removeprefix(_root(scope)), ((), None))
            if endpoint is None:
                raise HTTPException(404, f"No such path. The paths are {', '.join(self._routes)}.")
            if scope["method"] not in methods:
                raise HTTPException(405, f"This path takes {methods[0]}.", {"Allow": ", ".join(methods)})
            status, body, headers = await endpoint(scope, dict(scope["headers"]), receive)
        except HTTPException as refusal:
            status, body, headers = _json({"error": refusal.detail}, refusal.status_code)
            headers += tuple((key.lower().encode(), text.encode()) for key, text in (refusal.headers or {}).items())
        except CancelledError:
            # The request has outlasted the time to stop. The server's own answer would be a 500.
            status, body, headers = _json({"error": "The server is stopping."}, 503)
        length = b"content-length", b"%d" % len(body)
        await send({"type": "http.response.start", "status": status, "headers": [length, *headers]})
        return await send({"type": "http.response.body", "body": body})

    def watch(self) -> None:
        self._live.watch()
        if self._shadow:
            self._shadow.watch()

    def __reduce__(self) -> tuple[type["Service"], tuple[Any, ...]]:
        return Service, (self._live, self._shadow, self._log, self._token)

    async def _decide(self, scope: Scope, headers: Headers, receive: Receive) -> Response:
        admit(scope, headers, self._token)
        body = await body_of(headers, receive)
        return self._reply(body) if len(body) < _QUICK_BYTES else await run_in_threadpool(self._reply, body)

    def _reply(self, body: bytes) -> Response:
        given, answerer, shadow = rows_in(body), self._live.current, self._shadow and self._shadow.current
        replies, lines, now = [], [], datetime.now(UTC)
        for row in given if isinstance(given, list) else (given,):
            replies.append(reply := {"id": os.urandom(16).hex(), **answerer.answer(row)})
            if self._log:
                entry = {LOG_KEY: LOG_VERSION, "time": now, **reply, "row": row}
                if shadow:
                    entry["shadow"] = _shadow_answer(shadow, row)
                lines.append(_encoded(entry) + b"\n")
        response = _json(replies) if isinstance(given, list) else _json(reply, 422 if "problems" in reply else 200)
        if self._log and lines and not self._log.append(b"".join(lines)):
            raise HTTPException(503, "The decision could not be logged, and so is not given.")
        return response

    async def _health(self, scope: Scope, headers: Headers, receive: Receive) -> Response:
        """Status 200 even when degraded: a restart would lose the last sound model, and mend no disk."""
        health = _state(self._live) | ({"shadow": _state(self._shadow)} if self._shadow else {})
        health |= {"log_error": self._log.fault} if self._log and self._log.fault else {}
        status = {"status": "degraded" if "reload_error" in health or "log_error" in health else "ok"}
        # Probes have no token, and often call by address.
        if self._token and b"authorization" not in headers:
            return _json(status)
        admit(scope, headers, self._token)
        return _json(status | health)

    async def _openapi(self, scope: Scope, headers: Headers, receive: Receive) -> Response:
        admit(scope, headers, self._token)
        return _json(openapi_document(self._live.current, bool(self._token), _root(scope)))

    async def _page(self, scope: Scope, headers: Headers, receive: Receive) -> Response:
        admit(scope, headers, self._token)
        if (answerer := self._live.current) not in self._pages:
            self._pages[answerer] = (await run_in_threadpool(answerer.model.review)).encode()
        return 200, self._pages[answerer], _PAGE_HEADERS


def _state(live: InForce) -> dict[str, Any]:
    return {"fingerprint": live.current.fingerprint} | ({"reload_error": live.fault} if live.fault else {})


def _shadow_answer(shadow: Answerer, row: Row) -> Answer:
    try:
        return shadow.answer(row)
    except Exception as error:
        _logger.exception("The shadow model failed.")
        return {"fingerprint": shadow.fingerprint, "error": type(error).__name__}


def _encoded(value: object) -> bytes:
    text = to_json(value)
    # A number such as 1e999 is valid JSON, and is read as infinity, which is not.
    return _TEXT_OR_INFINITY.sub(lambda found: found[1] or b"1e999", text) if b"Infinity" in text else text


def _json(value: object, status: int = 200) -> Response:
    return status, _encoded(value), _JSON_HEADERS


def _root(scope: Scope) -> str:
    """Where the application is mounted."""
    return str(scope.get("root_path", "")).rstrip("/")
