"""A support service for many tenants (extra "dashboard", for FastAPI and uvicorn).

    MEMENTO_DB=service.db uvicorn examples.service:app --workers 2

Workers share nothing but the database. The tenant and the user are taken from the path on trust:
in your own service, take them from its sign-in, and let only staff publish.
"""

import os
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel

from langchain_memento import Memento, MementoError, chat_model, with_memento


class Question(BaseModel):
    question: str
    session_id: str = "default"


class Thumb(BaseModel):
    good: bool
    correction: str | None = None


class Rewording(BaseModel):
    input: str | None = None
    output: str | None = None


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.model = chat_model()  # or any LangChain chat model
    with Memento(os.environ.get("MEMENTO_DB", "service.db")) as app.state.memory:
        yield


app = FastAPI(lifespan=lifespan)
users = APIRouter(prefix="/tenants/{tenant}/users/{user}")


def view_of(tenant: str, user: str) -> Memento:
    memory: Memento = app.state.memory
    return memory.for_tenant(tenant).for_user(user)


View = Annotated[Memento, Depends(view_of)]


@users.post("/chat")
def chat(body: Question, view: View) -> StreamingResponse:
    """Streams the answer. Once it has ended, any worker can rate the case in `X-Case-Id`."""
    ids = {"session_id": body.session_id, "case_id": uuid.uuid4().hex}
    messages = [("system", "You work at a bank. Be brief."), ("human", body.question)]
    chunks = with_memento(app.state.model, view).stream(messages, {"configurable": ids})
    first = next(chunks)  # so that a refusal comes as a status, and not as a broken stream
    return StreamingResponse(
        (chunk.text for chunk in chain([first], chunks)),
        media_type="text/plain",
        headers={"X-Case-Id": ids["case_id"]},
    )


@users.post("/cases/{case_id}/feedback", status_code=204)
def feedback(case_id: str, body: Thumb, view: View) -> None:
    view.feedback(case_id, body.good, correction=body.correction)


@users.post("/cases/{case_id}/publish")
def publish(case_id: str, body: Rewording, view: View) -> dict[str, str]:
    """Shares the case with the whole tenant. With both texts reworded, it outlives its user."""
    return {"id": view.publish(case_id, input=body.input, output=body.output)}


@users.delete("", status_code=204)
def erase(view: View) -> None:
    view.erase()


@app.exception_handler(MementoError)
def refuse(_: Request, error: MementoError) -> JSONResponse:
    status = 404 if isinstance(error, KeyError) else 422 if isinstance(error, ValueError) else 503
    return JSONResponse({"detail": str(error)}, status)


app.include_router(users)
