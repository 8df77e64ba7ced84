"""Finds and ranks a view's past turns."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial

import numpy as np

from langchain_memento import language
from langchain_memento.engine.engine import Engine, Reranker
from langchain_memento.errors import ModelError
from langchain_memento.index import keys
from langchain_memento.index.arrays import Mask
from langchain_memento.index.candidates import TurnQuery, Turns, gather
from langchain_memento.index.votes import with_topic
from langchain_memento.language import dates
from langchain_memento.ranking import kinds, overlap, relatedness, subjects, tuned, turns, updates
from langchain_memento.ranking.overlap import Floats
from langchain_memento.recall.query import Query
from langchain_memento.recall.reading import Reading
from langchain_memento.results import Recalled
from langchain_memento.store.rows import Row, Vectors

_RERANKED = 20
_MOST_PASSAGES = 32  # of one turn, that are split into words for a query
_LEAD_IN = 150


@dataclass(frozen=True)
class Said:
    """A turn, with the part of it that bears on the query."""

    row: Row
    passage: str
    vector: Vectors


Trio = tuple[Said, Said | None, Said | None]


@dataclass(frozen=True)
class Hit:
    """A ranked turn, and the turns beside it."""

    said: Said
    before: Said | None
    after: Said | None
    parts: dict[str, float]
    judge: Callable[[], bool]

    @property
    def related(self) -> bool:
        """Whether the turn bears on the query. It is worked out only for callers who ask."""
        return self.judge()

    def recalled(self) -> Recalled:
        why = sorted(self.parts, key=lambda name: -self.parts[name])[:3]
        return Recalled(
            self.said.row.record(),
            sum(self.parts.values()),
            self.parts,
            why=f"Mostly by {', '.join(why).replace('_', ' ')}.",
        )


def index_for(engine: Engine, query: Query) -> AbstractContextManager[Turns]:
    return engine.indexes.turns(query.scope, query.model.width, query.states[query.scope])


def turn_query(engine: Engine, query: Query, speakers: list[str]) -> TurnQuery:
    text, named = _in_first_person(language.ends(query.text), speakers)
    vector = engine.embedder.gists([text])[0][0] if named else query.vector
    if not named:
        addressed = dict(zip(("user", "assistant"), language.persons(text), strict=True))
        named = {name for name in speakers if addressed.get(language.role(name) or "")}
    worded = text
    if query.topic:
        topic = query.topic.vector
        vector = topic if language.is_assent(text) else with_topic(vector, topic)
        worded = f"{text} {query.topic.text}"
    return TurnQuery(
        vector=vector,
        terms=language.query_terms(worded),
        speakers=named,
        period=dates.period(text, datetime.now(UTC)),
        asks_for_time=language.asks_for_time(text),
        intent=kinds.intent(text),
        subjects=subjects.for_model(query.model.probe),
        unrelated=query.model.unrelated,
        tags=keys.tags(query.filter),
    )


def _in_first_person(text: str, speakers: Iterable[str]) -> tuple[str, set[str]]:
    """People say "I", not their names: a name would find the turns spoken *to* its owner."""
    named = set()
    for name in speakers:
        if language.role(name) is None and len(name) > 1 and name.casefold() in text.casefold():
            pattern = rf"(?<!\w){re.escape(name)}(['\u2019]s)?(?!\w)"
            text, count = re.subn(pattern, lambda m: "my" if m[1] else "I", text, flags=re.I)
            if count:
                named.add(name)
    return text, named


def ranked(
    engine: Engine, query: Query, k: int, hidden: Set[int] = frozenset(), *, beside: bool = True
) -> list[Hit]:
    """The best `k` turns but the `hidden`. With `beside`, a related one brings its neighbours."""
    with index_for(engine, query) as index:
        if index.totals() is None:  # the view has no turns
            return []
        speakers = index.speakers()
    asked, settings = turn_query(engine, query, speakers), engine.settings
    with index_for(engine, query) as index:
        found = gather(index, asked, k, hidden)
    if found is None:
        return []
    pks, pool = found
    parts, written = (
        turns.parts(pool, settings.half_life, settings.importance_weight),
        pks[: len(pool.around)],
    )
    scores = np.sum(list(parts.values()), axis=0)

    def trios(chosen: Sequence[int], beside: bool | Mask) -> dict[int, Trio]:
        around = pool.around[chosen, 1:3]
        sides = np.where(np.reshape(beside, (-1, 1)) & (around >= 0), pks[around], 0)
        listed = np.column_stack([pks[chosen], sides]).tolist()
        return _trios(engine, query, asked, dict(zip(chosen, listed, strict=True)))

    def leading(count: int) -> list[int]:
        return list(np.lexsort((-written, -scores))[:count].tolist())

    if settings.reranker and (top := trios(leading(_RERANKED), True)):
        parts["reranker"] = np.zeros(len(scores))
        pairs = [trio[:2] for trio in top.values()]
        parts["reranker"][list(top)] = _rerank(settings.reranker, query, pairs)
        scores = scores + parts["reranker"]
    reading = Reading(engine, query)
    replaced: list[tuple[int, int]] = []
    if wants_the_present(query, asked):
        parts["update"], replaced = updates.lift(
            pool, scores, written, by_meaning=reading.is_readable
        )
        scores = scores + parts["update"]
    related, chosen = cache(partial(relatedness.related, pool, replaced)), leading(k)
    best = trios(chosen, related()[chosen] if beside and reading.is_readable else beside)
    shares = np.array(list(parts.values()))[:, list(best)].T.tolist()

    def is_related(place: int, said: Said) -> bool:
        return reading.bears_on_query(said.passage, bool(related()[place]))

    return [
        Hit(*trio, dict(zip(parts, share, strict=True)), partial(is_related, i, trio[0]))
        for (i, trio), share in zip(best.items(), shares, strict=True)
    ]


def wants_the_present(query: Query, asked: TurnQuery) -> bool:
    return not asked.period and not language.asks_about_past(language.ends(query.text))


def _trios(
    engine: Engine, query: Query, asked: TurnQuery, pks: dict[int, list[int]]
) -> dict[int, Trio]:
    """Each turn with the ones before and after it. One that was removed a moment ago is missing."""
    with engine.store.read() as snapshot:
        rows = snapshot.ask_by_pk(query.scope, list({pk for three in pks.values() for pk in three}))
    said = {row.pk: _said(row, asked) for row in rows() if row.matches(query.filter)}
    return {
        i: (said[own], said.get(before), said.get(after))
        for i, (own, before, after) in pks.items()
        if own in said
    }


def _said(row: Row, asked: TurnQuery) -> Said:
    text, chunks = row.turn["text"], row.vectors["text"]
    if len(chunks) == 1:
        return Said(row, text, chunks[0])
    spans, wanted = language.chunks(text, len(chunks)), set(asked.terms)
    if len(spans) > _MOST_PASSAGES:
        likely = _likely_passages(text, spans, chunks @ asked.vector, wanted)
        spans, chunks = [spans[i] for i in likely], chunks[likely]
    holds = np.array([[t in terms for t in wanted] for terms in _terms(text, spans)], float)
    by_words = holds @ (1 / holds.sum(axis=0).clip(1)) / max(len(wanted), 1)
    best = int(np.argmax(overlap.rescaled(chunks @ asked.vector, asked.unrelated) + by_words))
    start, end = spans[best]
    opening = "… " if start > 0 else ""
    closing = " …" if end < len(text) else ""
    return Said(row, opening + text[start:end] + closing, chunks[best])


def _likely_passages(
    text: str, spans: list[tuple[int, int]], cosines: Vectors, terms: set[str]
) -> list[int]:
    """Picks the spans of a huge turn that are nearest in meaning, or first hold a query's term."""
    likely = set(np.argsort(-cosines)[: _MOST_PASSAGES // 2].tolist())
    lowered, starts = text.lower(), [start for start, _ in spans]
    for term in terms:
        if (at := lowered.find(term)) >= 0:
            likely.add(bisect_right(starts, at) - 1)
    return sorted(likely)


def _terms(text: str, spans: list[tuple[int, int]]) -> Iterable[set[str]]:
    return (set(language.terms(text[start:end])) for start, end in spans)


def _rerank(reranker: Reranker, query: Query, pairs: list[tuple[Said, Said | None]]) -> Floats:
    """Never negative, so the turns that were not reranked stay behind."""

    def line(said: Said) -> str:
        return f"{said.row.body['speaker']}: {said.passage}"

    texts = [
        f"{line(before)[-_LEAD_IN:]} {line(said)}" if before else line(said)
        for said, before in pairs
    ]
    question = f"{query.topic.text} {query.text}" if query.topic else language.ends(query.text)
    try:
        scores = np.asarray(reranker(question, texts), float).reshape(len(texts))
    except Exception as error:
        raise ModelError(f"the reranker failed: {type(error).__name__}: {error}") from error
    if not np.isfinite(scores).all():
        raise ModelError("the reranker returned NaN or infinity")
    return np.asarray(tuned.RERANKER_WEIGHT * (scores - scores.min()))
