"""What `memory.team` offers."""

from langchain_memento.engine.engine import Engine
from langchain_memento.errors import InvalidValueError
from langchain_memento.results import Scope
from langchain_memento.team.overview import ViewOverview


class Team:
    """Works across all users of one tenant."""

    def __init__(self, engine: Engine, scope: Scope) -> None:
        if scope.user or scope.shared:
            raise InvalidValueError(
                "team covers every user, so only a tenant's root view has it;"
                " use memory.team or memory.for_tenant(id).team"
            )
        self._engine, self._scope = engine, scope

    def view_overview(self, user: str, shared: bool) -> ViewOverview:
        """Returns what the dashboard shows of one view. This is for the dashboard alone."""
        return ViewOverview(self._engine, Scope(self._scope.tenant, user, shared))
