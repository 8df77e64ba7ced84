"""Finds and ranks a view's past turns."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from langchain_memento import language
from langchain_memento.concurrency import blas
from langchain_memento.engine.engine import Engine, Reranker
from langchain_memento.errors import ModelError
from langchain_memento.index import keys
from langchain_memento.index.candidates import Turns, gather, next_messages
from langchain_memento.index.turns import TurnIndex
from langchain_memento.index.votes import with_topic
from langchain_memento.language import cues, dates, splitting
from langchain_memento.language.splitting import Span
from langchain_memento.models.chat import failures
from langchain_memento.ranking import kinds, overlap, tuned, turns, updates
from langchain_memento.ranking.overlap import Floats
from langchain_memento.ranking.turns import TurnQuery
from langchain_memento.recall.query import LanguageGuard, Query
from langchain_memento.results import Recalled
from langchain_memento.store.rows import Row, Vectors

_RERANKED = 20
_MOST_PASSAGES = 32  # of one turn, that are split into words for a query
_MOST_COMPARED = 500  # the same, to find the oddest of them
_LEAD_IN = 150


@dataclass(frozen=True)
class Said:
    """A turn, with the part of it that bears on the query."""

    row: Row
    passage: str
    vector: Vectors


class Ranked(NamedTuple):
    """A turn that is not read yet, with the pks of those beside it and of its answer."""

    pk: int
    before: int
    after: int
    answer: int
    related: bool
    parts: dict[str, float]


@dataclass(frozen=True)
class Hit:
    """A ranked turn that has been read. One that is `related` bears on the query.

    `next_message` follows the assistant's answer, be that this turn or the one after it.
    """

    said: Said
    before: Said | None
    after: Said | None
    next_message: Said | None
    parts: dict[str, float]
    related: bool

    def recalled(self) -> Recalled:
        why = sorted(self.parts, key=lambda name: -self.parts[name])[:3]
        return Recalled(
            self.said.row.record(),
            sum(self.parts.values()),
            self.parts,
            why=f"Mostly by {', '.join(why).replace('_', ' ')}.",
        )


def index_for(engine: Engine, query: Query) -> AbstractContextManager[Turns]:
    return engine.indexes.rows(query.scope, TurnIndex, query.model.width, query.states[query.scope])


def turn_query(engine: Engine, query: Query, speakers: list[str]) -> TurnQuery:
    text, named = _in_first_person(language.ends(query.text), speakers)
    vector = engine.embedder.gists([text])[0][0] if named else query.vector
    if not named:
        addressed = dict(zip(("user", "assistant"), cues.persons(text), strict=True))
        named = {name for name in speakers if addressed.get(language.role(name) or "")}
    worded, knows_kinds = text, kinds.reads_vectors(query.model.probe)
    if query.topic:
        topic = query.topic.vector
        vector = topic if cues.is_assent(text) else with_topic(vector, topic)
        worded = f"{text} {query.topic.text}"
    return TurnQuery(
        vector=vector,
        terms=language.query_terms(worded, engine.languages),
        speakers=named,
        period=dates.period(text, datetime.now(UTC), engine.languages),
        asks_for_time=cues.asks_for_time(text),
        intent=kinds.intent(text, query.vector if knows_kinds else None),
        knows_subjects=kinds.fits(query.model.probe),
        knows_kinds=knows_kinds,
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


def ranked(engine: Engine, query: Query, k: int, hidden: Set[int] = frozenset()) -> list[Ranked]:
    """The best `k` turns but the `hidden`."""
    with index_for(engine, query) as index:
        speakers = index.speakers()
    if not speakers:  # the view has no turns
        return []
    asked, settings = turn_query(engine, query, speakers), engine.settings
    with index_for(engine, query) as index:
        found = gather(index, asked, k, hidden)
    if found is None:
        return []
    pks, pool = found
    written = pks[: len(pool.around)]
    parts = turns.parts(pool, settings.half_life, settings.importance_weight)
    before, after = np.where(pool.around[:, 1:3] < 0, 0, pks[pool.around[:, 1:3]]).T

    def scores() -> Floats:
        return np.asarray(np.sum(list(parts.values()), axis=0))

    if settings.reranker:
        top = np.lexsort((-written, -scores()))[:_RERANKED]
        said = _said(engine, query, [*written[top], *before[top]])
        pairs = {i: (said[written[i]], said.get(before[i])) for i in top if written[i] in said}
        parts["reranker"] = np.zeros(len(written))
        parts["reranker"][list(pairs)] = _rerank(settings.reranker, query, list(pairs.values()))
    is_readable, replaced = engine.reads(language.ends(query.text)), list[tuple[int, int]]()
    with blas.one_thread:
        if not asked.period:
            parts["update"], replaced = updates.lift(pool, scores(), written, is_readable)
        related = turns.related(pool, replaced)
    answers = np.where(pool.traits["by_assistant"][: len(written)], written, after)
    chosen = np.lexsort((-written, -scores()))[:k]
    rows = np.array(list(parts.values())).T[chosen].tolist()
    columns = (one[chosen].tolist() for one in (written, before, after, answers, related))
    return list(map(Ranked, *columns, (dict(zip(parts, row, strict=True)) for row in rows)))


def read(engine: Engine, query: Query, best: list[Ranked], *, beside: bool = False) -> list[Hit]:
    """With `beside`, each comes with the turns around it."""
    following, around, guard = dict[int, int](), [], LanguageGuard(engine, query)
    if beside and best:
        with index_for(engine, query) as index:
            following = next_messages(index, {one.answer for one in best}, query.vector)
        around = [pk for one in best for pk in (one.before, one.after)]
    said = _said(engine, query, [*(one.pk for one in best), *around, *following.values()])
    return [
        Hit(
            said[one.pk],
            said.get(one.before),
            said.get(one.after),
            said.get(following.get(one.answer, 0)),
            one.parts,
            guard.bears_on_query(said[one.pk].passage, one.related),
        )
        for one in best
        if one.pk in said
    ]


def _said(engine: Engine, query: Query, pks: Iterable[int]) -> dict[int, Said]:
    """The turns by pk, less those outside the filter and those removed a moment ago."""
    with engine.store.read() as snapshot:
        rows = snapshot.ask_by_pk(query.scope, list(set(map(int, pks))))
    best = ((row, *passages(row, query)[0]) for row in rows() if row.matches(query.filter))
    return {row.pk: Said(row, excerpt(row, [span]), vector) for row, span, vector in best}


def passages(row: Row, query: Query) -> list[tuple[Span, Vectors]]:
    """A turn's chunks with their vectors, from the one that the query needs most."""
    text, chunks = row.turn["text"], row.vectors["text"]
    if len(chunks) == 1:
        return [((0, len(text)), chunks[0])]
    spans, wanted = splitting.chunks(text, len(chunks)), set(language.query_terms(query.text))
    meaning = overlap.rescaled(chunks @ query.with_topic, query.model.unrelated)
    likely = _likely_passages(text, spans, meaning, wanted)
    held = (set(language.terms(text[slice(*spans[i])])) for i in likely)
    holds = np.array([[term in terms for term in wanted] for terms in held], float)
    by_words = holds @ (1 / holds.sum(axis=0).clip(1)) / max(len(wanted), 1)
    order = np.argsort(-(meaning[likely] + by_words), kind="stable")
    return [(spans[likely[i]], chunks[likely[i]]) for i in order]


def oddest_passage(turn: Row) -> Span:
    """The one with most words of its own. Among like sentences, a vector does not show it."""
    text = turn.turn["text"]
    spans = splitting.chunks(text, len(turn.vectors["text"]))[:_MOST_COMPARED]
    held = {span: set(filter(str.isalpha, language.words(text[slice(*span)]))) for span in spans}
    holders = Counter(word for words in held.values() for word in words)
    return max(spans, key=lambda span: sum(1 / holders[word] for word in held[span]))


def excerpt(turn: Row, spans: list[Span]) -> str:
    """The spans in the order of the text, with a mark wherever something is left out."""
    text, quoted, reached = turn.turn["text"], "", 0
    for start, end in sorted(spans):
        quoted += f" … {text[start:end]}" if start > reached else text[reached:end]
        reached = end
    closing = " …" if reached < len(text) else ""
    return (quoted.lstrip() if min(spans)[0] else quoted) + closing


def _likely_passages(text: str, spans: list[Span], cosines: Floats, terms: set[str]) -> list[int]:
    """Of a huge turn, only the spans that are nearest in meaning, or first hold a query's term."""
    if len(spans) <= _MOST_PASSAGES:
        return list(range(len(spans)))
    likely = set(np.argsort(-cosines)[: _MOST_PASSAGES // 2].tolist())
    lowered, starts = text.lower(), [start for start, _ in spans]
    for term in terms:
        if (at := lowered.find(term)) >= 0:
            likely.add(bisect_right(starts, at) - 1)
    return sorted(likely)


def _rerank(reranker: Reranker, query: Query, pairs: list[tuple[Said, Said | None]]) -> Floats:
    """Never negative, so the turns that were not reranked stay behind."""

    def line(said: Said) -> str:
        return f"{said.row.body['speaker']}: {said.passage}"

    texts = [
        f"{line(before)[-_LEAD_IN:]} {line(said)}" if before else line(said)
        for said, before in pairs
    ]
    question = f"{query.topic.text} {query.text}" if query.topic else language.ends(query.text)
    with failures("the reranker"):
        scores = np.asarray(reranker(question, texts), float).reshape(len(texts))
    if not np.isfinite(scores).all():
        raise ModelError("the reranker returned NaN or infinity")
    return np.asarray(tuned.RERANKER_WEIGHT * (scores - scores.min(initial=np.inf)))
