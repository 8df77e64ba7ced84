"""The dashboard's page, and the routes that it calls."""

import base64
import functools
import hashlib
from importlib import resources
from string import Template
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI

from langchain_memento.memento import Memento
from langchain_memento.results import Scope
from langchain_memento.service.dashboard import panels

_SCRIPTS = ("parts.js", "charts.js", "queue.js", "panels.js")
_QUEUES = 8


def page() -> tuple[str, str]:
    """Returns the page as one HTML text, and a security policy that lets only its own code run."""

    def read(name: str) -> str:
        return resources.files(__package__).joinpath("page", name).read_text("utf-8")

    def allowed(source: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

    style, script = read("style.css"), "".join(map(read, _SCRIPTS))
    return Template(read("index.html")).substitute(style=style, script=script), (
        f"default-src 'none'; script-src {allowed(script)}; style-src {allowed(style)};"
        " connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none';"
        " frame-ancestors 'none'"
    )


def add(app: FastAPI, memory: Memento, start: Scope) -> None:
    """Adds the routes that the page calls. They are not an interface for other programs."""

    def chosen(user: str = "", shared: bool = False) -> Memento:
        return memory.shared if shared else memory.for_user(user) if user else memory

    picked = Depends(chosen)
    overview_of = functools.lru_cache(_QUEUES)(
        lambda scope: memory.team.view_overview(scope.user, scope.shared)
    )

    @app.get("/api/views", response_model=None)
    def views() -> Any:
        users = memory.users()
        # A program that names its users leaves the anonymous view empty.
        vacant = users and not (start.user or start.shared or any(memory.records()))
        return {"start": Scope(start.tenant, users[0]) if vacant else start, "users": users}

    @app.get("/api/summary", response_model=None)
    def summary(view: Memento = picked) -> Any:
        return panels.summary(view, *overview_of(view.scope).history())

    @app.get("/api/events", response_model=None)
    def events(view: Memento = picked) -> Any:
        return panels.events(view, overview_of(view.scope).start_of_last(panels.EVENTS))

    @app.get("/api/queue", response_model=None)
    def queue(view: Memento = picked) -> Any:
        return overview_of(view.scope).unrated.page()

    @app.get("/api/search", response_model=None)
    def search(query: str, view: Memento = picked) -> Any:
        return overview_of(view.scope).search(query)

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
