"""Pages through the review queue, and approves, dismisses and reopens its items."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import BaseModel

from langchain_memento.results import Reason
from langchain_memento.service.dashboard.routes.access import Case, Root

router = APIRouter()

_PAGE = 10  # Redacting an item that was not seen before takes a name model some time.


class Approval(BaseModel):
    id: str
    question: str | None = None
    answer: str
    metadata: dict[str, Any] | None = None


@router.get("/queue", response_model=None)
def queue(root: Root, reason: Reason | None = None, page: str | None = None) -> object:
    items = root.team.queue(reason=reason, limit=_PAGE + 1, after=page)
    return {"items": items[:_PAGE], "next": items[_PAGE - 1].id if len(items) > _PAGE else None}


@router.post("/approve", response_model=None)
def approve(root: Root, approval: Approval) -> object:
    id = root.team.approve(**approval.model_dump())
    return root.team.desk().card(root.shared.scope, id)


@router.post("/dismiss")
def dismiss(root: Root, id: Annotated[str, Body(embed=True)]) -> None:
    root.team.dismiss(id)


@router.post("/reopen")
def reopen(root: Root, cases: Annotated[list[Case], Body(max_length=200)]) -> None:
    root.team.desk().reopen([(case.view(root).scope, case.id) for case in cases])
