"""Turns a request's token into its tenant, and the page's name for a case into a view."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Request
from pydantic import BaseModel

from langchain_memento.memento import Memento

_checked_write = threading.Lock()


def _admitted(request: Request, authorization: Annotated[str, Header()] = "") -> Memento:
    """This is no coroutine, so FastAPI calls it off the event loop."""
    scheme, _, token = authorization.partition(" ")
    root: Memento | None = request.app.state.admit(token) if scheme == "Bearer" and token else None
    if root is None:
        raise HTTPException(401, "the token is missing or wrong", {"WWW-Authenticate": "Bearer"})
    return root


Root = Annotated[Memento, Depends(_admitted)]


def view_of(root: Root, user: str = "", shared: bool = False) -> Memento:
    """The empty user is the anonymous one, whose view is the root."""
    if shared:
        return root.shared
    return root.for_user(user) if user else root


View = Annotated[Memento, Depends(view_of)]


class Case(BaseModel):
    """Names a case."""

    id: str
    user: str = ""
    shared: bool = False

    def view(self, root: Memento) -> Memento:
        return view_of(root, self.user, self.shared)


class ReadCase(Case):
    """Names a case, with the `version` of it that the page shows."""

    version: str

    @contextmanager
    def unchanged(self, root: Memento) -> Iterator[Memento]:
        """Yields the case's view to write to, or refuses if the page's card is out of date."""
        view = self.view(root)
        with _checked_write:
            if root.team.desk().version(view.scope, self.id) != self.version:
                raise HTTPException(409, "someone else changed this answer, so nothing was saved")
            yield view
