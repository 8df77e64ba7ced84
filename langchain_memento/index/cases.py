"""A view's rated cases in this process, grouped by question."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice, repeat

import numpy as np

from langchain_memento import language
from langchain_memento.index import keys, votes
from langchain_memento.index.arrays import (
    Arrays,
    Column,
    Lists,
    Mask,
    Numbers,
    Positions,
    Texts,
    Whole,
    emptied,
)
from langchain_memento.index.base import SavedIndex
from langchain_memento.index.vectors import packed, unpacked
from langchain_memento.index.votes import CaseFilter, CaseVote, Wording
from langchain_memento.index.words import WordIndex
from langchain_memento.language import cues
from langchain_memento.ranking import overlap, tuned
from langchain_memento.ranking.evidence import Answer, Neighbour, Question, Vote
from langchain_memento.store.rows import Row, Vectors

# A question's live votes are found from its `last`, each by the next one's `earlier`.
_QUESTION = np.dtype([("key", "i8"), ("last", "i4"), ("votes", "i4"), ("follow_up", "?")])
_VOTE = np.dtype(
    [
        *[("case", "i8"), ("answer", "i4"), ("replaces", "i4"), ("sign", "f8"), ("at", "i8")],
        *[("seq", "i8"), ("shape", "i8"), ("question", "i4"), ("earlier", "i4")],
        *[("failed_earlier", "i4"), ("alive", "?"), ("staff", "?"), ("phrasing", "?")],
        *[("rehearsed", "?"), ("customers", "?"), ("about", "i8")],
    ]
)
_MARKS = ("staff", "phrasing", "rehearsed", "customers", "about")  # in the order of `Vote`


class _Answers(Whole):
    """The answers of a view's cases, each kept once."""

    def __init__(self, width: int) -> None:
        self._numbers, self._texts, self._keys = Numbers(), Texts(), Texts()
        self._vectors = Column(np.int16, width)

    def number(self, answer: Answer, *, retracted: bool) -> int:
        """A `retracted` answer has a borrowed vector, which another case must not inherit."""
        key = keys.key("retracted" if retracted else "answer", answer.text)
        if key not in self._numbers:
            self._numbers[key] = self._texts.add(answer.text)
            self._keys.add(answer.key)
            self._vectors.append(packed(answer.vector))
        return self._numbers[key]

    def get(self, numbers: set[int]) -> dict[int, Answer]:
        at = np.fromiter(numbers, np.int64, len(numbers))
        vectors = unpacked(self._vectors.all[at])
        found = map(Answer, self._texts.texts(at), self._keys.texts(at), vectors)
        return dict(zip(numbers, found, strict=True))


class CaseIndex(SavedIndex):
    kind = "case"

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self._questions, self._by_key = Column(_QUESTION, edited=True), Numbers()
        self._texts, self._features = Texts(), Lists(np.uint32)
        self._votes, self._shapes = Column(_VOTE, edited=True), Lists(np.uint32)
        self._answers, self._tags, self._last_failure = _Answers(width), WordIndex(), Numbers()
        self._overrides = Numbers()  # for each case that objects to a shared one, that one
        self._follow_ups = Column([("question", "i4"), ("negated", "?")])
        self._follow_up_vectors = Column(np.int16, 2, width)  # what was said, and its topic

    def _add(self, row: Row) -> int:
        if row.overrides and votes.objects(row):
            self._overrides[row.pk] = row.overrides
        first = len(self._votes)
        if not (said := votes.votes_of(row)):
            return -1
        for wording in votes.wordings(row):
            borrowed = CaseVote(said[0].answer, said[0].sign if wording.fits else -1)
            for vote in [borrowed] if wording.is_phrasing else said:
                self._add_vote(row, self._question(wording, row), vote, wording)
        return first

    def _question(self, wording: Wording, case: Row) -> int:
        """Returns the wording's number, which may be new."""
        if wording.key in self._by_key:
            return self._by_key[wording.key]
        text = language.ends(wording.text)
        follow_up = "topic" in case.vectors and not wording.is_phrasing
        question = self._questions.append((wording.key, -1, 0, follow_up))
        self._by_key[wording.key] = question
        self._texts.add(text)
        self._features.append(overlap.features(wording.text))
        self.vectors.add(wording.vector)
        if follow_up:
            self.vectors.hide(question)
            self._follow_ups.append((question, cues.is_negated(text)))
            both = np.concatenate([case.vectors["input"], case.vectors["topic"]])
            self._follow_up_vectors.append(packed(both))
        return question

    def _add_vote(self, row: Row, question: int, vote: CaseVote, wording: Wording) -> None:
        assert row.rating
        position, failed_earlier = len(self._votes), -1
        key, last, count, follow_up = self._questions.all[question].item()
        self._questions.all[question] = (key, position, count + 1, follow_up)
        if vote.sign < 0 and wording.fits:
            failure = votes.failure_key(vote.answer.key)
            failed_earlier = self._last_failure.get(failure, -1)
            self._last_failure[failure] = position
        answer, replaces = (
            self._answers.number(one, retracted=one.text in row.rating.retracted) if one else -1
            for one in (vote.answer, vote.replaces)
        )
        shape, features = votes.shape_of(vote.answer, row)
        self._shapes.append(features)
        self._tags.add(position, dict.fromkeys(keys.tags(row.metadata), 1))
        self._votes.append(
            (
                *(row.pk, answer, replaces, vote.sign, *row.rated, shape, question, last),
                *(failed_earlier, True, row.is_staffs and not wording.is_rehearsed),
                *(wording.is_phrasing, wording.is_rehearsed, row.is_customers_word),
                row.followed or 0,
            )
        )

    def _remove(self, pk: int, position: int) -> None:
        self._overrides.pop(pk, None)
        stored = self._votes.all
        while 0 <= position < len(stored) and stored["case"][position] == pk:
            stored["alive"][position] = False
            question = int(stored["question"][position])
            self._questions.all["votes"][question] -= 1
            if not self._questions.all["votes"][question]:
                del self._by_key[int(self._questions.all["key"][question])]
                self.vectors.hide(question)
            position += 1

    def overridden(self) -> set[int]:
        return set(self._overrides.values())

    def nearest(self, case_filter: CaseFilter, vector: Vectors, count: int) -> list[Neighbour]:
        admitted = self._admitted(case_filter)
        questions = self.vectors.search(vector, count, self._allowed(case_filter, admitted))
        return self.neighbours(questions, admitted) if len(questions) else []

    def failures(self, case_filter: CaseFilter, answer_keys: Sequence[str]) -> list[Neighbour]:
        """The latest questions on which each answer was rated bad or corrected."""
        failed: list[int] = []
        for key in answer_keys:
            last = self._last_failure.get(votes.failure_key(key), -1)
            failed += islice(self._back_from(last, "failed_earlier"), votes.FAILURES_AN_ANSWER)
        if not failed:
            return []
        found = np.array(list(dict.fromkeys(self._votes.all["question"][failed].tolist())))
        return self.neighbours(
            found[self._fitting(case_filter)[found]], self._admitted(case_filter)
        )

    def by_question(self, question_keys: Sequence[int]) -> list[Neighbour]:
        found = [self._by_key[key] for key in question_keys if key in self._by_key]
        return self.neighbours(np.array(found, np.int64)) if found else []

    def good_votes(self, case_filter: CaseFilter, pks: Sequence[int]) -> dict[int, Vote]:
        """Each of these cases' answer as it is now, if it has one and passes the filter."""
        # A case's first vote is on its own question, and is good if any is.
        positions = np.fromiter(map(self._positions.get, pks, repeat(-1)), np.int64)
        positions, stored = positions[positions >= 0], self._votes.all
        positions = positions[stored["sign"][positions] > 0]
        if case_filter.tags:
            positions = positions[self._tags.holding(case_filter.tags, len(stored))[positions]]
        cast = self._cast(positions, self._asked(stored["question"][positions]))
        return {vote.case: vote for vote in cast}

    def _admitted(self, case_filter: CaseFilter) -> Mask | None:
        """The live votes that pass the filter, or `None` if all do."""
        stored = self._votes.all
        if case_filter.phrasings and not case_filter.tags and not case_filter.overridden:
            return None
        admitted = self._tags.holding(case_filter.tags, len(stored)) & stored["alive"]
        if not case_filter.phrasings:
            admitted &= ~stored["phrasing"]
        if case_filter.overridden:
            overridden = np.flatnonzero(np.isin(stored["case"], list(case_filter.overridden)))
            admitted[overridden] &= stored["staff"][overridden]
        return np.asarray(admitted)

    def _allowed(self, case_filter: CaseFilter, admitted: Mask | None) -> Mask | None:
        """The questions that a search may find, or `None` for those that are not hidden."""
        counts = self._questions.all["votes"]
        if admitted is not None:
            counts = np.bincount(self._votes.all["question"][admitted], minlength=len(counts))
        elif not case_filter.follow_up:
            return None
        return np.asarray(self._fitting(case_filter) & (counts > 0))

    def _fitting(self, case_filter: CaseFilter) -> Mask:
        """The questions that stand alone, and the follow-ups that are like the query."""
        fitting = ~self._questions.all["follow_up"]
        if asked := case_filter.follow_up:
            both = unpacked(self._follow_up_vectors.all)
            cosines = np.einsum("fpd,pd->fp", both, np.array([asked.vector, asked.topic]))
            least = (tuned.SAME_FOLLOW_UP, tuned.SAME_TOPIC)
            alike = (overlap.rescaled(cosines, asked.unrelated) >= least).all(axis=1)
            same = alike & (self._follow_ups.all["negated"] == asked.negated)
            fitting[self._follow_ups.all["question"][same]] = True
        return fitting

    def neighbours(self, questions: Positions, admitted: Mask | None = None) -> list[Neighbour]:
        """Each of these questions that has an admitted vote, with its latest votes."""
        admitted = self._votes.all["alive"] if admitted is None else admitted
        asked = zip(self._asked(questions), self.vectors.get(questions), strict=True)
        found = [Neighbour(question, vector, []) for question, vector in asked]
        stored = self._questions.all.take(questions).tolist()
        latest = {
            position: one
            for one, (_, last, count, _) in zip(found, stored, strict=True)
            for position in self._latest(last, count, admitted)
        }
        cast = self._cast(np.fromiter(latest, np.int64), [one.question for one in latest.values()])
        for one, vote in zip(latest.values(), cast, strict=True):
            one.votes.append(vote)
        return [one for one in found if one.votes]

    def _asked(self, questions: Positions) -> Iterator[Question]:
        stored = self._questions.all["key"][questions].tolist()
        return map(Question, self._texts.texts(questions), self._features.at(questions), stored)

    def _cast(self, positions: Positions, questions: Iterable[Question]) -> Iterator[Vote]:
        chosen = self._votes.all.take(positions)
        numbers, replaced = chosen["answer"].tolist(), chosen["replaces"].tolist()
        said = self._answers.get({*numbers, *replaced} - {-1})
        return map(
            Vote,
            chosen["case"].tolist(),
            questions,
            map(said.__getitem__, numbers),
            chosen["sign"].tolist(),
            zip(chosen["at"].tolist(), chosen["seq"].tolist(), strict=True),
            map(said.get, replaced),
            chosen["shape"].tolist(),
            self._shapes.at(positions),
            *(chosen[name].tolist() for name in _MARKS),
        )

    def _latest(self, last: int, count: int, admitted: Mask) -> list[int]:
        """The votes of a question's latest cases, oldest first. `count` of its votes are live."""
        if count == 1 and admitted[last]:
            return [last]
        case, sign, at, seq = (self._votes.all[name].item for name in ("case", "sign", "at", "seq"))
        positions = filter(admitted.item, islice(self._back_from(last, "earlier"), count))
        cases = (list(some)[::-1] for _, some in groupby(positions, case))
        found = [vote for some in islice(cases, votes.CASES_A_QUESTION) for vote in some]
        # A run of thumbs-downs must not push out the one case that has the right answer.
        found += next((some for some in cases if max(map(sign, some)) > 0), [])
        return sorted(found, key=lambda vote: (at(vote), seq(vote)))

    def _back_from(self, position: int, link: str) -> Iterator[int]:
        """Yields the live votes of a chain. In each vote, the field `link` names the one before."""
        alive, earlier = self._votes.all["alive"], self._votes.all[link]
        while position >= 0:
            if alive[position]:
                yield position
            position = earlier.item(position)

    @staticmethod
    def scrubbed(arrays: Arrays) -> Arrays:
        stored, asked = arrays["votes"], arrays["questions"]["votes"] > 0
        if stored["alive"].all():
            return arrays
        live, followed = stored[stored["alive"]], asked[arrays["follow_ups"]["question"]]
        numbers, vectors = arrays["answers.numbers.values"], arrays["answers.vectors"]
        given = np.isin(np.arange(len(vectors)), np.append(live["answer"], live["replaces"]))
        return {
            **arrays,
            **emptied(arrays, "texts", asked),
            **emptied(arrays, "features", asked),
            **emptied(arrays, "shapes", stored["alive"]),
            **emptied(arrays, "answers.texts", given),
            **emptied(arrays, "answers.keys", given),
            "answers.vectors": vectors * given[:, None],
            "answers.numbers.keys": arrays["answers.numbers.keys"][given[numbers]],
            "answers.numbers.values": numbers[given[numbers]],
            "vectors.fractions": arrays["vectors.fractions"] * asked[:, None],
            "follow_up_vectors": arrays["follow_up_vectors"] * followed[:, None, None],
        }
