"""A query as the read path sees it, and the window that a follow-up refers to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_memento import language
from langchain_memento.arguments import checks
from langchain_memento.engine import fits
from langchain_memento.engine.engine import Engine
from langchain_memento.engine.topic import Topic, topic_of
from langchain_memento.index.votes import with_topic
from langchain_memento.models.embeddings import Signature
from langchain_memento.ranking.confidence import Parameters
from langchain_memento.results import Scope
from langchain_memento.store import teams
from langchain_memento.store.rows import Row, Vectors, ViewState
from langchain_memento.store.teams import Team


@dataclass(frozen=True)
class Query:
    """`topic` is set only for a follow-up with something before it.

    `states` are of the views that it sees, and `parameters` are what it ranks cases by.
    """

    scope: Scope
    states: dict[Scope, ViewState]
    parameters: Parameters
    text: str
    vector: Vectors
    topic: Topic | None
    filter: dict[str, Any]
    model: Signature
    team: Team

    @property
    def views(self) -> list[Scope]:
        """The views whose cases and lessons it may recall, its own first."""
        return list(self.states)

    def without_shared(self) -> "Query":
        """Returns the query of a user in the holdout."""
        return replace(self, states={self.scope: self.states[self.scope]})

    @property
    def epoch(self) -> int:
        return self.states[self.scope].epoch

    @property
    def with_topic(self) -> Vectors:
        return with_topic(self.vector, self.topic.vector) if self.topic else self.vector


def prepare(engine: Engine, scope: Scope, text: object, session: object, filter: object) -> Query:
    text, wanted = checks.text("query", text), checks.metadata("filter", filter)
    session = None if session is None else checks.name("session_id", session)
    return embedded(engine, scope, text, engine.embedder.gists([text])[0][0], session, wanted)


def embedded(
    engine: Engine,
    scope: Scope,
    text: str,
    vector: Vectors,
    session: str | None,
    wanted: dict[str, Any],
) -> Query:
    if session is not None and not engine.follow_ups.is_one(text, vector, engine.unrelated):
        session = None
    with engine.checked() as (snapshot, model):
        states = {view: snapshot.state(view) for view in scope.visible}
        fitted = [fit for view in states if states[view].ratings and (fit := snapshot.fit(view))]
        team = teams.team(snapshot, scope.tenant)
        topic = None if session is None else topic_of(snapshot, scope, session, text)
    return Query(scope, states, fits.parameters(fitted), text, vector, topic, wanted, model, team)


def window(engine: Engine, scope: Scope, session: str) -> Sequence[Row]:
    """The turns of the session's last exchanges, oldest first."""
    size = engine.settings.window
    with engine.store.read() as snapshot:
        turns = snapshot.last_turns(scope, session, 2 * size)
    asked = [i for i, turn in enumerate(turns) if language.role(turn.turn["speaker"]) == "user"]
    return turns[asked[-size] :] if len(asked) > size else turns
