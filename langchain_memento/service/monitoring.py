"""Counts and logs each request. Neither the figures nor the log holds a user's id or text."""

import logging
import os
import time
from collections.abc import Collection

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from langchain_memento.service import gate

logger = logging.getLogger("langchain_memento.service")

# Workers add up their figures through files in the folder that this variable names.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


class Metrics:
    def __init__(self) -> None:
        own = CollectorRegistry()
        self.requests = Counter(
            "memento_requests", "Requests that were answered.", ["route", "status"], registry=own
        )
        self.seconds = Histogram(
            "memento_request_seconds", "The time that a request took.", ["route"], registry=own
        )
        if SHARED_FOLDER in os.environ:
            self._shown = CollectorRegistry()
            MultiProcessCollector(self._shown)  # type: ignore[no-untyped-call]
        else:
            self._shown = own
            ProcessCollector(registry=own)

    def response(self) -> Response:
        return Response(generate_latest(self._shown), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class Monitor:
    """A client chooses the path, so one that is not among `routes` is noted as "other"."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Collection[str]) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        route, state = self._route(scope["path"]), scope.setdefault("state", {})
        start, status = time.perf_counter(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        finally:
            seconds = time.perf_counter() - start
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(seconds)
            token_id = state["token"].id if "token" in state else "-"
            logger.info("%s %d %.1f ms token_id=%s", route, status, seconds * 1000, token_id)

    def _route(self, path: str) -> str:
        if gate.in_console(path):
            return gate.CONSOLE
        return path if path in self._routes else "other"
