"""Serves the page on the loopback interface, to whoever holds its start-up token."""

import base64
import functools
import hashlib
import re
import secrets
import socket
from collections.abc import Awaitable, Callable
from importlib import resources
from string import Template
from typing import Annotated, Any, Self

from langchain_memento.errors import InvalidValueError, MementoError, MissingExtraError
from langchain_memento.memento import Memento
from langchain_memento.results import Scope
from langchain_memento.service.dashboard import panels
from langchain_memento.team.queue import Queue

try:
    import uvicorn
    from fastapi import Body, Depends, FastAPI, Request, Response
    from fastapi.responses import HTMLResponse, JSONResponse
except ImportError as error:
    raise MissingExtraError(
        'the dashboard needs the "dashboard" extra: pip install fastapi uvicorn,'
        ' or pip install ".[dashboard]" in a checkout of langchain-memento'
    ) from error

# Any port will do, as a tunnel may change it. Another name may be a site that resolves to us.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_SCRIPTS = ("parts.js", "charts.js", "queue.js", "panels.js")
_QUEUES = 8


class Server:
    """Listens from the start, so that `url` works as soon as it is printed."""

    def __init__(self, memory: Memento, port: int) -> None:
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
            _app(memory, token), log_level="warning", access_log=False, lifespan="off", ws="none"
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


def _page() -> tuple[str, str]:
    """The page as one file, and the policy under which nothing else can run in it."""

    def read(name: str) -> str:
        return resources.files(__package__).joinpath("dashboard", "page", name).read_text("utf-8")

    def allowed(source: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

    style, script = read("style.css"), "".join(map(read, _SCRIPTS))
    return Template(read("index.html")).substitute(style=style, script=script), (
        f"default-src 'none'; script-src {allowed(script)}; style-src {allowed(style)};"
        " connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none';"
        " frame-ancestors 'none'"
    )


def _refusal(request: Request, token: str) -> str | None:
    host = request.headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return "the Host must be 127.0.0.1 or localhost"
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return "a page of another Origin may not use the dashboard"
    if not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
        return "the token is missing or old; open the address that `memento dashboard` printed"
    return None


def _app(memory: Memento, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    page, policy = _page()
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

    _add_panels(app, memory)
    return app


def _add_panels(app: FastAPI, memory: Memento) -> None:
    """These routes are the page's own, and no interface for other programs."""
    start = memory._scope

    def chosen(user: str = "", shared: bool = False) -> Memento:
        root = memory._view(Scope(start.tenant))
        return root.shared if shared else root.for_user(user) if user else root

    picked = Depends(chosen)
    queue_of = functools.lru_cache(_QUEUES)(functools.partial(Queue, memory._engine))

    @app.get("/api/views", response_model=None)
    def views() -> Any:
        users = memory.users()
        # A program that names its users leaves the anonymous view empty.
        vacant = users and not (start.user or start.shared or any(memory.records()))
        return {"start": Scope(start.tenant, users[0]) if vacant else start, "users": users}

    @app.get("/api/summary", response_model=None)
    def summary(view: Memento = picked) -> Any:
        return panels.summary(view)

    @app.get("/api/events", response_model=None)
    def events(view: Memento = picked) -> Any:
        return panels.events(view)

    @app.get("/api/queue", response_model=None)
    def queue(view: Memento = picked) -> Any:
        return queue_of(view._scope).page()

    @app.get("/api/search", response_model=None)
    def search(query: str, view: Memento = picked) -> Any:
        return panels.search(view, query)

    @app.get("/api/blame", response_model=None)
    def blame(id: str, view: Memento = picked) -> Any:
        return panels.blame(view, id)

    @app.get("/api/diagnose", response_model=None)
    def diagnose(
        query: str | None = None,
        key: str | None = None,
        expected: str | None = None,
        said: str | None = None,
        view: Memento = picked,
    ) -> Any:
        return view.diagnose(query, key=key, expected=expected, said=said)

    @app.post("/api/feedback", response_model=None)
    def feedback(
        id: Annotated[str, Body()],
        reward: Annotated[float, Body()],
        correction: Annotated[str | None, Body()] = None,
        view: Memento = picked,
    ) -> Any:
        view.feedback(id, reward, correction=correction)
        return view.get(id)
