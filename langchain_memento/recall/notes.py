"""Finds and ranks facts, events, lessons and users' own kinds of record."""

from dataclasses import dataclass

from langchain_memento import language
from langchain_memento.engine.engine import Engine
from langchain_memento.index.notes import NoteIndex
from langchain_memento.ranking import tuned
from langchain_memento.recall import cases
from langchain_memento.recall.query import Query
from langchain_memento.recall.reading import Reading
from langchain_memento.results import Recalled
from langchain_memento.store.rows import Row

_CONSIDERED = 50
_LESSON_CREDIT = 2  # the good ratings that a new lesson is trusted as having
_LESSON_RATINGS = 10
_BEST_CASES = (4, 0.2)  # how many, and their least confidence


@dataclass(frozen=True)
class Note:
    """`dropped` is why it is not to be recalled, if it is not."""

    recalled: Recalled
    dropped: str | None


def is_profile_key(key: str | None) -> bool:
    parts = (key or "").split("/")
    return len(parts) == 2 and all(part.strip() for part in parts)


def ranked(engine: Engine, query: Query, kind: str | None, count: int) -> list[Note]:
    vector = query.with_topic
    admits = (lambda row: row.matches(query.filter)) if query.filter else None
    terms, found = language.query_terms(query.text), []
    for scope in query.views:
        if scope == query.scope or kind in (None, "lesson"):
            wanted = kind if scope == query.scope else "lesson"
            with engine.indexes.rows(
                scope, NoteIndex, query.model.width, query.states[scope]
            ) as index:
                found += index.search(vector, terms, max(count, _CONSIDERED), wanted, admits)
    judge = _Judge(engine, query)
    return sorted(
        (judge.note(*one) for one in found if not one[0].is_rule),
        key=lambda note: -note.recalled.score,
    )


class _Judge:
    def __init__(self, engine: Engine, query: Query) -> None:
        self._engine, self._query = engine, query
        self._reading = Reading(engine, query)
        self._best: list[Recalled] | None = None

    def note(self, row: Row, cosine: float, words: float) -> Note:
        unrelated, learnt = (
            self._query.model.unrelated,
            row.kind == "lesson" and "input" in row.lesson,
        )
        meaning = (cosine - unrelated) / (1 - unrelated)
        least = tuned.RELATED_PROFILE if is_profile_key(row.key) else tuned.RELATED_NOTE
        if learnt:
            related = meaning >= tuned.RELATED_LESSON
        else:
            related = meaning >= least or words >= tuned.RELATED_NOTE_WORDS
        asked_and_told = f"{row.lesson['input']} {row.note['text']}" if learnt else row.note["text"]
        related = self._reading.bears_on_query(asked_and_told, related)
        parts = {"meaning": meaning, "words": tuned.NOTE_WORD_WEIGHT * words}
        dropped, standing = None if related else "confidence", None
        why = f"Similarity {meaning:.2f}, with {words:.0%} of the question's words."
        if related and row.kind == "lesson":
            standing, rated = self._standing(row)
            parts["standing"] = (standing - 1) * sum(parts.values())
            why += f" Rated answers that used it: {rated}; its standing is {standing:.2f}."
            if standing < 0.5 or not self._still_right(row):
                dropped = "bad rating"
        return Note(Recalled(row.record(), sum(parts.values()), parts, standing, why=why), dropped)

    def _standing(self, lesson: Row) -> tuple[float, int]:
        with self._engine.store.read() as snapshot:
            rewards = snapshot.rewards_with(self._query.scope, lesson.pk, _LESSON_RATINGS)
        return (sum(rewards) + _LESSON_CREDIT) / (len(rewards) + _LESSON_CREDIT), len(rewards)

    def _still_right(self, lesson: Row) -> bool:
        """A lesson from outcomes holds only while the cases, with their later ratings, agree."""
        outcome, taught = lesson.lesson.get("outcome"), lesson.lesson.get("answer")
        if outcome not in ("success", "failure"):
            return True
        if self._best is None:
            self._best = cases.RankedCases(self._engine, self._query, 1).best(*_BEST_CASES)
        if outcome == "failure":
            return all((case.confidence or 0) < 0.5 for case in self._best)
        return any(taught in (None, language.answer_key(c.answer or "")) for c in self._best)
