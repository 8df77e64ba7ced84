"""One view's reads."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from langchain_memento.arguments import checks
from langchain_memento.engine import holdout
from langchain_memento.engine.engine import Engine
from langchain_memento.errors import InvalidValueError
from langchain_memento.recall import notes, turns
from langchain_memento.recall.cases import RankedCases
from langchain_memento.recall.context import ContextBuilder, Layout, Request
from langchain_memento.recall.query import Query, prepare
from langchain_memento.results import Context, Recalled, Record, Scope, Stats, Suggestion
from langchain_memento.store import upkeep_state
from langchain_memento.store.database import NO_LIMIT
from langchain_memento.store.rows import Read, Row, family
from langchain_memento.store.snapshot import existing


class Recaller:
    def __init__(self, engine: Engine, scope: Scope) -> None:
        self._engine, self._scope = engine, scope

    def _log(self, query: Query, reason: str, found: Iterable[Recalled]) -> None:
        ids = [(one.record.id, one.record.shared) for one in found]
        self._engine.note_read(Read(self._scope, query.epoch, checks.now(), reason, ids))

    def cases(
        self, text: str, session: str | None, filter: object, k: int, least: float | None
    ) -> list[Recalled]:
        k, least = checks.count("k", k), checks.min_confidence(least)
        return self.best(prepare(self._engine, self._scope, text, session, filter), k, least)

    def best(self, query: Query, k: int, least: float | None) -> list[Recalled]:
        found = RankedCases(self._engine, query, k).best(k, least)
        self._log(query, "recall_cases", found)
        return found

    def turns(self, text: str, session: str | None, filter: object, k: int) -> list[Recalled]:
        k = checks.count("k", k)
        query = prepare(self._engine, self._scope, text, session, filter)
        hits = turns.read(self._engine, query, turns.ranked(self._engine, query, k))
        found = [hit.recalled() for hit in hits]
        self._log(query, "recall_turns", found)
        return found

    def suggestion(
        self, text: str, session: str | None, filter: object, prior: object, least: float
    ) -> Suggestion:
        believed = None if prior is None else checks.prior(prior)
        least = checks.share("min_confidence", least)
        query = prepare(self._engine, self._scope, text, session, filter)
        # With a prior, a thumbs-down is what makes memory try the model's next answer.
        ranked = RankedCases(self._engine, query, 1, borders=believed is None)
        suggestion = ranked.suggestion(believed, least)
        self._log(query, "suggest", suggestion.evidence)
        return suggestion

    def notes(
        self, text: str, session: str | None, filter: object, kind: str | None, k: int
    ) -> list[Recalled]:
        k, kind = checks.count("k", k), None if kind is None else checks.name("kind", kind)
        if kind and family(kind) != "note":
            raise InvalidValueError(
                f"recall does not search a {kind}; use recall_cases or recall_turns"
            )
        query = prepare(self._engine, self._scope, text, session, filter)
        ranked = notes.ranked(self._engine, query, kind, k)
        found = [note.recalled() for note in ranked if not note.dropped][:k]
        self._log(query, "recall", found)
        return found

    def request(
        self,
        text: str,
        session: str | None,
        filter: object,
        k: int,
        least: float | None,
        layout: Layout,
        max_tokens: int,
        conversation: bool = True,
    ) -> Request:
        session = session if checks.flag("conversation", conversation) else None
        k, least = checks.count("k", k), checks.min_confidence(least)
        max_tokens = checks.count("max_tokens", max_tokens)
        exchanges = self._engine.settings.window
        query = prepare(self._engine, self._scope, text, session, filter, exchanges=exchanges)
        return Request(self._in_arm(query), layout, max_tokens, k, least, conversation)

    def _in_arm(self, query: Query) -> Query:
        """The prompt of a user in the holdout gets no shared cases or lessons."""
        if holdout.arm(self._scope, query.team.settings) == "holdout":
            return replace(query, views=(self._scope,))
        return query

    def context(self, request: Request) -> Context:
        context = ContextBuilder(self._engine, request).build()
        self._log(request.query, "context", [*context.cases, *context.notes, *context.turns])
        return context

    def window(self, session: str, layout: Layout, max_tokens: int) -> Context:
        """The window alone, for a caller who has no question."""
        text, exchanges = "the conversation so far", self._engine.settings.window
        query = prepare(self._engine, self._scope, text, session, None, exchanges=exchanges)
        request = Request(replace(query, topic=None), layout, max_tokens)
        return ContextBuilder(self._engine, request).window_only()

    def get(self, id: str) -> Record:
        with self._engine.store.read() as snapshot:
            found = snapshot.ask_visible(self._scope, checks.name("id", id))
        return existing(found(), id).record()

    def rules(self) -> list[Record]:
        with self._engine.store.read() as snapshot:
            return [rule.record() for rule in snapshot.under(self._scope, "rule", "")]

    def has(self, id: str) -> bool:
        with self._engine.store.read() as snapshot:
            return snapshot.own(self._scope, id) is not None

    def records(
        self, kind: str | None, session: str | None, filter: object, since: object
    ) -> Iterator[Record]:
        kind = None if kind is None else checks.name("kind", kind)
        session = None if session is None else checks.name("session_id", session)
        wanted = checks.metadata("filter", filter)
        start = None if since is None else checks.moment(since, "since")
        return (row.record() for row in self._rows(kind, session, start) if row.matches(wanted))

    def _rows(self, kind: str | None, session: str | None, since: int | None) -> Iterator[Row]:
        last = None
        while True:  # a page at a time, so that no transaction stays open under the caller
            with self._engine.store.read() as snapshot:
                rows = snapshot.page(self._scope, kind, last, since=since, session=session)
            if not rows:
                return
            last = rows[-1]
            yield from rows

    def users(self, limit: int = NO_LIMIT) -> list[str]:
        with self._engine.store.read() as snapshot:
            return snapshot.users(self._scope.tenant, limit)

    def stats(self) -> Stats:
        with self._engine.store.read() as snapshot:
            counts, model = snapshot.counts(self._scope), snapshot.setting("embedder")
            pending = upkeep_state.count_pending(snapshot, self._scope)
        kinds, tiers = Counter[str](), {"short": 0, "long": 0}
        for kind, tier, count, _, _ in counts:
            kinds[kind] += count
            tiers[tier] += count
        return Stats(
            turns=kinds["turn"],
            cases=kinds["case"],
            rated=sum(rated for *_, rated, _ in counts),
            corrected=sum(corrected for *_, corrected in counts),
            embedding_model=model and model["name"],
            background_error=self._engine.background.error,
            kinds=dict(kinds),
            tiers=tiers,
            pending=pending,
            languages=list(self._engine.languages),
        )
