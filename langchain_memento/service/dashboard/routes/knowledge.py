"""Lists and changes the shared answers and rules."""

from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from langchain_memento.memento import Memento
from langchain_memento.results import Record
from langchain_memento.service.dashboard.routes.access import ReadCase, Root
from langchain_memento.service.dashboard.routes.answers import Place

router = APIRouter()


class NewAnswer(BaseModel):
    question: str
    answer: str
    metadata: dict[str, Any] | None = None


class ReadRule(BaseModel):
    """Names a rule. `id` is that of the wording that the page shows, or `None` for a new rule."""

    key: str
    id: str | None = None

    def check(self, root: Memento) -> None:
        current = next((rule.id for rule in root.shared.rules() if rule.key == self.key), None)
        if current and self.id is None:
            raise HTTPException(409, "a rule has this name already; edit it, or choose another")
        if current != self.id:
            raise HTTPException(409, "someone else changed this rule; reload to read their change")


class Rule(ReadRule):
    text: str
    metadata: dict[str, Any] | None = None


class Replacement(BaseModel):
    old: str
    new: str
    ids: list[str] | None = None
    dry_run: bool


@router.get("/shared", response_model=None)
def shared(root: Root, text: str = "", page: Place = 0) -> object:
    desk = root.team.desk()
    found = desk.answers(root.shared.scope, "all", text, page)
    items = [{"card": card, "use": desk.use(card.record.id)} for card in found.items]
    return {"items": items, "next": found.next}


@router.post("/shared/add")
def add(root: Root, new: NewAnswer) -> str:
    return root.shared.add_case(new.question, new.answer, metadata=new.metadata, source="staff")


@router.post("/forget")
def forget(root: Root, case: ReadCase) -> None:
    with case.unchanged(root) as view:
        view.forget(case.id)


@router.get("/rules", response_model=None)
def rules(root: Root) -> list[Record]:
    return root.shared.rules()


@router.get("/rules/history", response_model=None)
def rule_history(root: Root, key: str) -> list[Record]:
    return root.team.desk().wordings(key)


@router.post("/rules/set")
def set_rule(root: Root, rule: Rule) -> None:
    rule.check(root)
    root.shared.set_rule(rule.key, rule.text, metadata=rule.metadata)


@router.post("/rules/remove")
def remove_rule(root: Root, rule: ReadRule) -> None:
    rule.check(root)
    root.shared.remove_rule(rule.key)


@router.post("/replace", response_model=None)
def replace(root: Root, replacement: Replacement) -> object:
    return root.team.replace_answer(**replacement.model_dump())
