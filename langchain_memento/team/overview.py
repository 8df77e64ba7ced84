"""Does the dashboard's reads. None of them counts as a use of any record."""

from typing import NamedTuple

from langchain_memento.arguments import checks
from langchain_memento.arguments.defaults import DEFAULT_K, DEFAULT_MIN_CONFIDENCE
from langchain_memento.engine.engine import Engine
from langchain_memento.recall import notes, turns
from langchain_memento.recall.cases import RankedCases
from langchain_memento.recall.query import prepare
from langchain_memento.results import Day, Overview, Recalled, Record, Scope
from langchain_memento.store import across, overview
from langchain_memento.team.unrated import Queue

_LOST_FACTS = 5
_OUTCOMES = 5000


def of_tenant(engine: Engine, tenant: str) -> Overview:
    with engine.store.read() as snapshot:
        counts, days = across.counts(snapshot, tenant), across.ratings_by_day(snapshot, tenant)
        rules = snapshot.under(Scope(tenant, shared=True), "rule", "")
    by_day = [Day(checks.to_datetime(start).date(), good, bad) for start, good, bad in days]
    return Overview(*counts, len(rules), by_day)


class History(NamedTuple):
    """Holds what the dashboard charts and lists about a view's past.

    `rewards` are those of the rated answers, in order. `outcomes` pairs the confidence of the first
    case in a prompt with the reward of the answer.
    """

    rewards: list[float]
    outcomes: list[tuple[float, float]]
    lost_facts: list[Record]


class ViewOverview:
    """Answers the dashboard's questions about one view."""

    def __init__(self, engine: Engine, scope: Scope) -> None:
        self._engine, self._scope = engine, scope
        self.unrated = Queue(engine, scope)

    def start_of_last(self, count: int) -> int:
        """Returns the sequence number that the view's last `count` events come after."""
        with self._engine.store.read() as snapshot:
            return overview.start_of_last(snapshot, self._scope, count)

    def search(self, text: str) -> list[Recalled]:
        """Returns the cases, notes and turns that fit a text, without logging a read."""
        engine = self._engine
        query = prepare(engine, self._scope, text, None, None)
        cases = RankedCases(engine, query, DEFAULT_K).best(DEFAULT_K, DEFAULT_MIN_CONFIDENCE)
        noted = [n.recalled for n in notes.ranked(engine, query, None, DEFAULT_K) if not n.dropped]
        said = [hit.recalled() for hit in turns.ranked(engine, query, DEFAULT_K) if hit.related]
        return cases + noted[:DEFAULT_K] + said

    def history(self) -> History:
        with self._engine.store.read() as snapshot:
            rewards = overview.rewards(snapshot, self._scope)
            outcomes = snapshot.outcomes(self._scope, _OUTCOMES)
            lost = overview.lost_facts(snapshot, self._scope, _LOST_FACTS)
        # Release 0.1.0 stored an agent's answer with a confidence of null.
        stated = [
            (shown["confidence"], reward)
            for shown, reward in outcomes
            if shown.get("confidence") is not None
        ]
        return History(rewards, stated, [row.record() for row in lost])
