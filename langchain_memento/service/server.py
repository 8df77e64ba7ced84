"""Serves the dashboard on 127.0.0.1, to whoever has the token that is made at start-up."""

import re
import secrets
import socket
from collections.abc import Awaitable, Callable
from typing import Self

from langchain_memento.errors import InvalidValueError, MementoError, MissingExtraError
from langchain_memento.memento import Memento
from langchain_memento.results import Scope

try:
    import uvicorn
    from fastapi import FastAPI, Request, Response
    from fastapi.responses import HTMLResponse, JSONResponse

    from langchain_memento.service.dashboard import routes
except ImportError as error:
    raise MissingExtraError(
        'the dashboard needs the "dashboard" extra: pip install fastapi uvicorn,'
        ' or pip install ".[dashboard]" in a checkout of langchain-memento'
    ) from error

# Any port is accepted, because a tunnel may change it. Other host names are refused, because a
# hostile site can make its own name resolve to this machine.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)


class Server:
    """The dashboard's HTTP server. It listens at once, so `url` works as soon as it is printed.

    `memory` is a tenant's root view. The page opens on the view that `start` names.
    """

    def __init__(self, memory: Memento, port: int, start: Scope | None = None) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InvalidValueError(
                f"cannot listen on port {port}: {error.strerror}; choose another with --port"
            ) from error
        token = secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/?token={token}"
        # An access log would hold the token, and users' questions.
        config = uvicorn.Config(
            _app(memory, start or memory.scope, token),
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()


def _refusal(request: Request, token: str) -> str | None:
    """Returns the reason to refuse a request, or `None` if it may go on."""
    host = request.headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return "the Host must be 127.0.0.1 or localhost"
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return "a page of another Origin may not use the dashboard"
    if not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
        return "the token is missing or old; open the address that `memento dashboard` printed"
    return None


def _app(memory: Memento, start: Scope, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    page, policy = routes.page()
    headers = {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = _refusal(request, token)
        response = JSONResponse({"error": refusal}, 403) if refusal else await answer(request)
        response.headers.update(headers)
        return response

    @app.exception_handler(MementoError)
    def failed(_: Request, error: MementoError) -> Response:
        status = (
            404 if isinstance(error, KeyError) else 400 if isinstance(error, ValueError) else 500
        )
        return JSONResponse({"error": str(error)}, status)

    @app.get("/")
    def home() -> Response:
        return HTMLResponse(page)

    routes.add(app, memory, start)
    return app
