"""Lists answers, shows what surrounds one, and takes the staff's ratings."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query

from langchain_memento.service.dashboard.routes.access import Case, ReadCase, Root, View, view_of

router = APIRouter()

Place = Annotated[int, Query(ge=0, le=2**62)]


class Rating(ReadCase):
    reward: float
    correction: str | None = None


class Draft(Case):
    answer: str


@router.get("/answers", response_model=None)
def answers(
    root: Root,
    user: str | None = None,
    which: Literal["all", "unrated", "bad", "staff"] = "all",
    text: str = "",
    page: Place = 0,
) -> object:
    scope = None if user is None else view_of(root, user).scope
    return root.team.desk().answers(scope, which, text, page)


@router.get("/card", response_model=None)
def card(root: Root, view: View, id: str) -> object:
    return root.team.desk().card(view.scope, id)


@router.get("/setting", response_model=None)
def setting(root: Root, view: View, id: str) -> object:
    return root.team.desk().setting(view.scope, id)


@router.post("/versions")
def versions(root: Root, cases: Annotated[list[Case], Body(max_length=200)]) -> list[str | None]:
    desk = root.team.desk()
    return [desk.version(case.view(root).scope, case.id) for case in cases]


@router.post("/rate", response_model=None)
def rate(root: Root, rating: Rating) -> object:
    with rating.unchanged(root) as view:
        view.feedback(rating.id, rating.reward, correction=rating.correction, source="staff")
        return root.team.desk().card(view.scope, rating.id)


@router.post("/unrate")
def unrate(root: Root, case: ReadCase) -> None:
    with case.unchanged(root) as view:
        view.unrate(case.id, source="staff")


@router.post("/redact", response_model=None)
def redact(root: Root, draft: Draft) -> object:
    question, answer = root.team.desk().redacted(draft.view(root).scope, draft.id, draft.answer)
    return {"question": question, "answer": answer}
