"""Shows what memory holds about one customer, says why, and erases it."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Body

from langchain_memento.results import Diagnosis, Event, Recalled
from langchain_memento.service.dashboard.routes.access import Root, View, view_of
from langchain_memento.service.dashboard.routes.answers import Place

router = APIRouter()

_EVENTS = 50


@router.get("/customers", response_model=None)
def customers(root: Root, text: str = "", page: Place = 0) -> object:
    return root.team.desk().customers(text, page)


@router.get("/conversations", response_model=None)
def conversations(root: Root, view: View, page: Place = 0) -> object:
    return root.team.desk().conversations(view.scope, page)


@router.get("/conversation", response_model=None)
def conversation(root: Root, view: View, session: str, page: Place = 0) -> object:
    return root.team.desk().conversation(view.scope, session, page)


@router.get("/profile", response_model=None)
def profile(root: Root, view: View) -> object:
    lost = [
        {"fact": fact, "diagnosis": view.diagnose(key=fact.key, expected=fact.value)}
        for fact in root.team.desk().lost_facts(view.scope)
    ]
    return {"profile": view.profile(), "lost": lost, "stats": view.stats()}


@router.get("/events", response_model=None)
def events(root: Root, view: View) -> list[Event]:
    start = root.team.desk().start_of_last(view.scope, _EVENTS)
    return list(islice(view.events(after=start), 2 * _EVENTS))[::-1]


@router.get("/search", response_model=None)
def search(root: Root, view: View, query: str) -> list[Recalled]:
    return root.team.desk().search(view.scope, query)


@router.get("/diagnose", response_model=None)
def diagnose(
    view: View,
    query: str | None = None,
    key: str | None = None,
    expected: str | None = None,
    said: str | None = None,
) -> Diagnosis:
    return view.diagnose(query, key=key, expected=expected, said=said)


@router.post("/erase")
def erase(root: Root, user: Annotated[str, Body(embed=True)]) -> None:
    view_of(root, user).erase()
