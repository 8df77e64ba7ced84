"""Finds and ranks facts, events, lessons and users' own kinds of record."""

from dataclasses import dataclass

from langchain_memento import language
from langchain_memento.engine.engine import Engine
from langchain_memento.index.notes import NoteIndex
from langchain_memento.ranking import tuned
from langchain_memento.recall.cases import RankedCases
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

    row: Row
    parts: dict[str, float]
    standing: float | None
    why: str
    dropped: str | None

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    def recalled(self) -> Recalled:
        return Recalled(self.row.record(), self.score, self.parts, self.standing, why=self.why)


def is_profile_key(key: str | None) -> bool:
    parts = (key or "").split("/")
    return len(parts) == 2 and all(part.strip() for part in parts)


def ranked(
    engine: Engine, query: Query, kind: str | None, count: int, cases: RankedCases | None = None
) -> list[Note]:
    """`cases` saves ranking them again, to see whether a lesson still holds."""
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
    judge = _Judge(engine, query, cases)
    judged = [(one, judge.is_related(*one)) for one in found if not one[0].is_rule]
    rewards = _rewards(engine, query, [one[0] for one, related in judged if related])
    return sorted(
        (judge.note(*one, related, rewards.get(one[0].pk)) for one, related in judged),
        key=lambda note: -note.score,
    )


def _rewards(engine: Engine, query: Query, rows: list[Row]) -> dict[int, list[float]]:
    """Returns the latest rewards of the answers that were shown each lesson, by its pk."""
    if not (lessons := [row.pk for row in rows if row.kind == "lesson"]):
        return {}
    with engine.store.read() as snapshot:
        asked = {pk: snapshot.ask_rewards_with(query.scope, pk, _LESSON_RATINGS) for pk in lessons}
    return {pk: rewards() for pk, rewards in asked.items()}


class _Judge:
    def __init__(self, engine: Engine, query: Query, cases: RankedCases | None) -> None:
        self._engine, self._query, self._cases = engine, query, cases
        self._reading = Reading(engine, query)

    def _meaning(self, cosine: float) -> float:
        return (cosine - self._query.model.unrelated) / (1 - self._query.model.unrelated)

    def is_related(self, row: Row, cosine: float, words: float) -> bool:
        meaning, text = self._meaning(cosine), row.note["text"]
        if row.kind == "lesson" and "input" in row.lesson:
            text, related = f"{row.lesson['input']} {text}", meaning >= tuned.RELATED_LESSON
        else:
            least = tuned.RELATED_PROFILE if is_profile_key(row.key) else tuned.RELATED_NOTE
            related = meaning >= least or words >= tuned.RELATED_NOTE_WORDS
        return self._reading.bears_on_query(text, related)

    def note(
        self, row: Row, cosine: float, words: float, related: bool, rewards: list[float] | None
    ) -> Note:
        """Only a related lesson has `rewards`."""
        meaning = self._meaning(cosine)
        parts = {"meaning": meaning, "words": tuned.NOTE_WORD_WEIGHT * words}
        dropped, standing = None if related else "confidence", None
        why = f"Similarity {meaning:.2f}, with {words:.0%} of the question's words."
        if rewards is not None:
            standing = (sum(rewards) + _LESSON_CREDIT) / (len(rewards) + _LESSON_CREDIT)
            parts["standing"] = (standing - 1) * sum(parts.values())
            why += f" Rated answers that used it: {len(rewards)}; its standing is {standing:.2f}."
            if standing < 0.5 or not self._still_right(row):
                dropped = "bad rating"
        return Note(row, parts, standing, why, dropped)

    def _still_right(self, lesson: Row) -> bool:
        """A lesson from outcomes holds only while the cases, with their later ratings, agree."""
        outcome, taught = lesson.lesson.get("outcome"), lesson.lesson.get("answer")
        if outcome not in ("success", "failure"):
            return True
        self._cases = self._cases or RankedCases(self._engine, self._query, 1)
        best = self._cases.confidences(*_BEST_CASES)
        if outcome == "failure":
            return all(confidence < 0.5 for confidence in best.values())
        return any(taught in (None, key) for key in best)
