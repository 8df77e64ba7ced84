"""A query as the read path sees it, with its window, and whether the model can read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_memento import language
from langchain_memento.arguments import checks
from langchain_memento.engine import refit
from langchain_memento.engine.engine import Engine
from langchain_memento.engine.topic import TURNS_BACK, Topic, topic_of
from langchain_memento.index.votes import with_topic
from langchain_memento.language import telling
from langchain_memento.models.embeddings import Signature
from langchain_memento.ranking import tuned
from langchain_memento.ranking.confidence import Parameters
from langchain_memento.results import Scope
from langchain_memento.store.head import ask_head
from langchain_memento.store.rows import Row, Vectors, ViewState
from langchain_memento.store.teams import TeamState


@dataclass(frozen=True)
class Query:
    """`topic` is set only for a follow-up with something before it.

    `states` are of the views that it sees. It recalls cases and lessons from `views`, its own
    first, and ranks the cases by `parameters`. `window` has the turns of the session's last
    exchanges, oldest first, if they were asked for.
    """

    scope: Scope
    states: dict[Scope, ViewState]
    views: tuple[Scope, ...]
    parameters: Parameters
    text: str
    vector: Vectors
    topic: Topic | None
    filter: dict[str, Any]
    model: Signature
    team: TeamState
    window: Sequence[Row]

    @property
    def views_with_cases(self) -> list[Scope]:
        """A fair holdout keeps the shared view's cases, though not their phrasings or votes."""
        is_fair = self.team.settings.fair_holdout and self.scope in self.views
        views = self.states if is_fair else self.views
        return [view for view in views if self.states[view].ratings]

    @property
    def epoch(self) -> int:
        return self.states[self.scope].epoch

    @property
    def with_topic(self) -> Vectors:
        return with_topic(self.vector, self.topic.vector) if self.topic else self.vector


def prepare(
    engine: Engine,
    scope: Scope,
    text: object,
    session: object,
    filter: object,
    *,
    exchanges: int = 0,
) -> Query:
    """Embeds a query, and updates the indexes for it. Its window has so many `exchanges`."""
    text, wanted = checks.text("query", text), checks.metadata("filter", filter)
    session = None if session is None else checks.name("session_id", session)
    vector, model = engine.embedder.gists([text])[0][0], engine.model()
    engine.warn_if_unread(text)
    follows = session is not None and engine.follow_ups.is_one(text, vector, model.unrelated)
    count = max(2 * exchanges, TURNS_BACK if follows else 0)
    with engine.store.read() as snapshot:
        asked = ask_head(snapshot, scope)
        latest = snapshot.ask_last_turns(scope, session, count) if session and count else list
    head, turns = asked(), latest()
    engine.require(head.embedder)
    engine.indexes.refresh(head)
    fitted = [fit for view, fit in head.fits.items() if head.states[view].ratings]
    return Query(
        scope=scope,
        states=head.states,
        views=tuple(head.states),
        parameters=refit.parameters(fitted),
        text=text,
        vector=vector,
        topic=topic_of(turns, text) if follows else None,
        filter=wanted,
        model=model,
        team=head.team,
        window=_last_exchanges(turns, exchanges),
    )


def _last_exchanges(latest: list[Row], count: int) -> Sequence[Row]:
    turns = latest[-2 * count :] if count else []
    asked = [i for i, turn in enumerate(turns) if language.role(turn.turn["speaker"]) == "user"]
    return turns[asked[-count] :] if len(asked) > count else turns


class LanguageGuard:
    """An English model finds any two Greek texts alike. There, the words that they share decide."""

    def __init__(self, engine: Engine, query: Query) -> None:
        self._engine, self._asked = engine, language.ends(query.text)
        self.is_readable, self._lead = engine.reads(self._asked), telling.lead(self._asked)

    def can_compare(self, text: str) -> bool:
        """A short query may not show its language, and the stored text then helps to tell it."""
        if telling.PLAINLY_FOREIGN < self._lead <= 0:
            return self._engine.reads(f"{self._asked} {language.ends(text)}")
        return self.is_readable

    def shares_words(self, text: str) -> bool:
        return telling.shared_share(self._asked, text) >= tuned.UNREAD_LANGUAGE_WORDS

    def bears_on_query(self, text: str, by_meaning: bool) -> bool:
        """`by_meaning` is the usual verdict, which stands unless the model cannot read the two."""
        if self.is_readable and not by_meaning:
            return False
        return by_meaning if self.can_compare(text) else self.shares_words(text)
