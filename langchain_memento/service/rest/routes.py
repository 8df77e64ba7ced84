"""Makes a route of each listed method."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from operator import attrgetter
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from langchain_memento.arguments.tokens import Token
from langchain_memento.memento import Memento
from langchain_memento.results import Context
from langchain_memento.service import roles
from langchain_memento.service.failures import STATUSES, ErrorReply, RequestError
from langchain_memento.service.gate import token_of
from langchain_memento.service.receipts import Receipts
from langchain_memento.service.rest import bodies
from langchain_memento.service.rest.methods import FOR_EVERY_ROLE, FOR_STAFF, Method
from langchain_memento.service.rest.replies import SignedContext

_MOST_PROBLEMS = 5
_THREADS = 32


class App(FastAPI):
    """Declares the token in the schema. FastAPI's own way would add time to every request."""

    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return schema


def add(app: FastAPI, memory: Memento) -> None:
    receipts, threads = Receipts(memory), ThreadPoolExecutor(_THREADS, "memento-rest")
    for method in (*FOR_EVERY_ROLE, *FOR_STAFF):
        for_staff = method in FOR_STAFF
        app.post(
            f"/v1/{method.name}",
            operation_id=method.name.replace("/", "_"),
            summary=method.name,
            description=inspect.getdoc(_function(memory, method)),
            tags=["staff" if for_staff else "every role"],
            dependencies=[Depends(_only_staff)] if for_staff else [],
            openapi_extra={"security": [{"token": []}]},
            response_model=method.reply,
            responses={
                status: {"model": ErrorReply, "description": kind}
                for kind, status in STATUSES.items()
            },
        )(_endpoint(memory, receipts, threads, method))


async def _only_staff(request: Request) -> None:
    roles.require_staff(token_of(request), "this route")


def _function(view: Memento, method: Method) -> Callable[..., object]:
    function: Callable[..., object] = attrgetter(method.name.replace("/", "."))(view)
    return function


def _endpoint(
    memory: Memento, receipts: Receipts, threads: Executor, method: Method
) -> Callable[[Request, bodies.Body], Awaitable[Response]]:
    def answer(token: Token, body: bodies.Body) -> Response:
        reply = _call(_view(memory, token, body), receipts, method, body)
        return Response(reply.model_dump_json(), media_type="application/json")

    async def endpoint(request: Request, body: bodies.Body) -> Response:
        return await asyncio.get_running_loop().run_in_executor(
            threads, answer, token_of(request), body
        )

    endpoint.__annotations__["body"] = method.body
    if not any(field.is_required() for field in method.body.model_fields.values()):
        endpoint.__defaults__ = (method.body(),)  # so the body may be left out
    return endpoint


def _view(memory: Memento, token: Token, body: bodies.Body) -> Memento:
    if getattr(body, "source", None) == "staff":
        roles.require_staff(token, 'the source "staff"')
    if isinstance(body, bodies.InView):
        return roles.view(memory, token, body.user, body.shared, 'in the body, as "user"')
    return roles.tenant_view(memory, token)


def _call(view: Memento, receipts: Receipts, method: Method, body: bodies.Body) -> BaseModel:
    arguments = body.arguments()
    if method.pager and isinstance(body, bodies.Paged):
        page = method.pager(view, **arguments | {"limit": body.limit, "after": body.after})
        return method.reply.model_construct(**dict(page))
    if arguments.get("context") is not None:
        arguments["context"] = receipts.verify(view.scope, arguments["context"])
    result = _function(view, method)(**arguments)
    if isinstance(result, Context):
        result = SignedContext.of(result, receipts.sign(view.scope, result.receipt))
    return method.reply.model_construct(result=result)


def refusal(error: RequestValidationError) -> RequestError:
    """Says what is wrong with a body, without quoting its values."""
    if isinstance(error.body, dict) and error.body.keys() & {"tenant", "everyone"}:
        return RequestError("forbidden", 'no token may give "tenant" or "everyone"')
    if not isinstance(error.body, dict):
        return RequestError(
            "invalid", "the body must be a JSON object, with Content-Type: application/json"
        )
    problems = [
        f"{'.'.join(map(str, problem['loc'][1:])) or 'the body'}: {problem['msg']}"
        for problem in error.errors()[:_MOST_PROBLEMS]
    ]
    return RequestError("invalid", "; ".join(problems))
