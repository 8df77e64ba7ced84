"""Makes the console: an ASGI app with the page's files, and the routes that the page calls."""

from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from langchain_memento.errors import MementoError
from langchain_memento.memento import Memento
from langchain_memento.service.dashboard import routes

Admit = Callable[[str], Memento | None]


def app(admit: Admit) -> FastAPI:
    """Returns the console, which works under any prefix that it is mounted at.

    The page holds no data, so anyone may load it. Each request for data has a bearer token.
    `admit` takes that token, and returns the root view of its tenant, or `None` to refuse it.
    """
    console = FastAPI(openapi_url=None)
    console.state.admit = admit
    page, policy = routes.page()

    @console.middleware("http")
    async def protect(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        response.headers["Content-Security-Policy"] = policy
        return response

    @console.exception_handler(MementoError)
    def failed(_: Request, error: MementoError) -> Response:
        status = (
            404 if isinstance(error, KeyError) else 400 if isinstance(error, ValueError) else 500
        )
        return JSONResponse({"error": str(error)}, status)

    @console.get("/")
    def home() -> Response:
        return HTMLResponse(page)

    return console
