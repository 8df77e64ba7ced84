"""Makes the console: an ASGI app with the page's files, and the routes that the page calls."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from langchain_memento.errors import MementoError
from langchain_memento.memento import Memento
from langchain_memento.service.dashboard.routes import (
    answers,
    customers,
    knowledge,
    results,
    review,
)
from langchain_memento.service.dashboard.routes.access import Root

Admit = Callable[[str], Memento | None]

_PAGE = Path(__file__).with_name("page")
# A browser runs a module only if its type is right, and Windows may guess a wrong one.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def app(admit: Admit) -> FastAPI:
    """Returns the console, which works under any prefix that it is mounted at.

    The page holds no data, so anyone may load it. Each request for data has a bearer token.
    `admit` takes that token, and returns the root view of its tenant, or `None` to refuse it.
    """
    console = FastAPI(openapi_url=None)
    console.state.admit = admit
    console.middleware("http")(_protect)
    console.exception_handler(MementoError)(_failed)
    console.exception_handler(RequestValidationError)(_malformed)
    for module in (review, answers, knowledge, results, customers):
        console.include_router(module.router, prefix="/api")
    files = {
        file.relative_to(_PAGE).as_posix(): (file.read_bytes(), _TYPES[file.suffix])
        for file in _PAGE.rglob("*")
        if file.suffix in _TYPES
    }

    @console.get("/api/tenant")
    def tenant(root: Root) -> str:
        return root.scope.tenant

    @console.get("/{name:path}")
    async def page(name: str) -> Response:
        if not (found := files.get(name or "index.html")):
            raise HTTPException(404, "the console has no such page")
        content, type = found
        return Response(content, media_type=type)

    return console


async def _protect(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await answer(request)
    response.headers.update(_HEADERS)
    return response


def _failed(_: Request, error: MementoError) -> Response:
    status = 404 if isinstance(error, KeyError) else 400 if isinstance(error, ValueError) else 500
    return JSONResponse({"detail": str(error)}, status)


def _malformed(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return JSONResponse({"detail": f"{first['loc'][-1]}: {first['msg']}"}, 400)
