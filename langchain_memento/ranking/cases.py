"""Scores answers by a small Gaussian process over the query's neighbours."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langchain_memento import language
from langchain_memento.concurrency import blas
from langchain_memento.ranking import authority, corrections, overlap, tuned
from langchain_memento.ranking.corrections import Placed
from langchain_memento.ranking.evidence import Neighbourhood, Vote
from langchain_memento.ranking.overlap import Floats

_MOST_REPEATS = 20
_IDENTICAL = 0.999
_CAST = np.dtype([("cell", "i8"), ("sign", "f8"), ("corrects", "?"), ("pooled", "?")])

SIGNALS = (
    "votes",
    "support",
    "margin",
    "clearance",
    "objection",
    "agreement",
    "consensus",
    "uncertainty",
    "similarity",
    "meaning",
    "distance",
    "lead",
    "share",
    "kindred",
    "answer_gain",
    "answer_lead",
    "cases",
    "neighbours",
)


@dataclass(frozen=True)
class Scores:
    """One entry for each of a `Ballot`'s answers. `signals` has a column for each of `SIGNALS`."""

    parts: dict[str, Floats]
    signals: Floats

    @cached_property
    def total(self) -> Floats:
        return np.asarray(sum(self.parts.values()))


class Ballot:
    """The standing votes of a neighbourhood, as matrices.

    `votes[a]` lists answer `a`'s votes, nearest first. Answers with a good vote come first,
    and there are `candidates` of them. With `labels`, answers agree only when they are the
    same; otherwise by degree, since free text seldom repeats. In a `dense` bank most
    answers have several cases. It is `uneven` as far as many answers still have only a few.
    """

    @blas.one_thread()
    def __init__(self, near: Neighbourhood, *, labels: bool, dense: bool, uneven: float) -> None:
        self.near, self.labels, self._dense, self._uneven = near, labels, dense, uneven
        self.overruled = authority.overruled(near)
        superseded = corrections.superseded(near, self.overruled)
        self.superseded, self._heirs = superseded.cancelled, superseded.heirs
        self._to_query = near.similarities[-1, :-1].astype(np.float64)
        good: dict[str, list[Placed]] = defaultdict(list)
        bad: dict[str, list[Placed]] = defaultdict(list)
        # A case comes before the pooled votes on its own question.
        is_pooled = np.array([one.votes[0].pooled is not None for one in near.neighbours])
        for i in np.argsort(0.01 * is_pooled - self._to_query, kind="stable").tolist():
            votes = near.neighbours[i].votes
            for vote in self._standing(votes) if len(votes) > 1 or self.superseded else votes:
                (good if vote.sign > 0 else bad)[vote.answer.key].append((i, vote))
        self.keys = list(good | bad)
        self.candidates = len(good)
        placed = [good.get(key) or bad[key] for key in self.keys]
        self.votes = [[vote for _, vote in votes] for votes in placed]
        self._nearest = np.array([votes[0][0] for votes in placed], int)
        self._good, self._good_count = self._tally(good)
        self._bad, self._bad_count = self._tally(bad)
        self.kinds = [self.kind(votes[0]) for votes in self.votes]
        numbers = {kind: number for number, kind in enumerate(self.kinds)}
        numbered = np.array([numbers[kind] for kind in self.kinds])
        self._same = numbered[:, None] == numbered
        # Where every answer is one of a kind, votes say less, and nearness has to say more.
        distinct = len(set(self.kinds[: self.candidates])) / max((self._good_count > 0).sum(), 1)
        self._uniqueness = 0.0 if labels else float(distinct) ** 2
        self._answers = np.array([votes[0].answer.vector for votes in self.votes])
        self._agreement = self._same if labels else self.agreement([v[0] for v in self.votes])

    def _standing(self, votes: list[Vote]) -> Iterable[Vote]:
        """Latest first. A correction counts once, however many answers it replaces."""
        standing = (self._heirs.get(vote, vote) for vote in reversed(votes))
        kept = (vote for vote in standing if vote not in self.superseded)
        return {
            vote if vote.pooled else (vote.case, vote.answer.key): vote for vote in kept
        }.values()

    def kind(self, vote: Vote) -> str | int:
        """Answers of one kind count as the same answer."""
        return vote.answer.key if self.labels else vote.shape

    def _tally(self, votes: dict[str, list[Placed]]) -> tuple[Floats, Floats]:
        """The sum of signs and the count of votes, by neighbour and answer."""
        shape = (len(self._to_query), len(self.keys))
        cast = [
            (i * shape[1] + a, vote.sign, vote.replaces is not None, vote.pooled is not None)
            for a, key in enumerate(self.keys)
            for i, vote in votes.get(key, ())
        ]
        if not cast:
            return np.zeros(shape), np.zeros(shape)
        table = np.fromiter(cast, _CAST, len(cast))
        cells, signs, corrects, pooled = (table[name] for name in _CAST.names or ())
        # However noisy the bank, a rating holds for its own question, and a correction nearly so.
        to_query = self._to_query[cells // shape[1]]
        binding = (to_query >= _IDENTICAL) | (corrects & (to_query >= tuned.SAME_QUESTION))
        weights, size = np.where(binding, float(_MOST_REPEATS), 1.0), shape[0] * shape[1]
        weights[pooled] = tuned.POOLED_WEIGHT
        sums, counts = (np.bincount(cells, one, size) for one in (weights * signs, weights))
        return np.asarray(sums, float).reshape(shape), np.asarray(counts, float).reshape(shape)

    def agreement(self, votes: Sequence[Vote]) -> Floats:
        vectors = np.array([vote.answer.vector for vote in votes])
        meaning = overlap.rescaled(vectors @ vectors.T, self.near.unrelated)
        shape = overlap.cosines([vote.shape_features for vote in votes])
        share = tuned.SHAPE_SHARE * (1 - self._uniqueness)
        similarity = (1 - share) * meaning + share * shape
        return np.asarray(np.exp(tuned.AGREEMENT_SHARPNESS * (similarity - 1)))

    @blas.one_thread()
    def scores(self, noise: float, *, borders: bool = True) -> Scores:
        """Without `borders`, a failure counts in full on both sides of one. See `_reach`."""
        reach = self._reach() if borders and self._bad_count.any() else np.ones(self._bad.shape)
        votes, support, objection, variance, expected = self._regress(noise, reach)
        # The cosine between each answer and the blend of answers that the neighbours predict.
        blend = expected @ self._agreement
        consensus = blend / np.sqrt(max(float(blend @ expected), 1e-9))
        is_candidate = np.arange(len(self.keys)) < self.candidates
        rivals, allies = ~self._same & is_candidate, self._same & is_candidate
        similarity = self._to_query[self._nearest]
        on_topic = overlap.rescaled(self._answers @ self.near.vector, self.near.unrelated)
        questions = np.array([self.near.neighbours[i].vector for i in self._nearest])
        on_own_topic = overlap.rescaled((self._answers * questions).sum(1), self.near.unrelated)
        # An answer such as "4471" says nothing of its subject, so it is no evidence either way.
        answer_fit = (on_own_topic / tuned.TELLING_ANSWER).clip(0, 1)
        answer_lead = on_topic - (rivals * on_topic).max(axis=1)
        closeness = np.exp(10 * self._to_query)[:, None] * (self._good_count > 0)
        mass = closeness.sum(axis=0)
        # "None of these" competes as one more case, so that a lone case must be near to win.
        shares = mass / (mass.sum() + np.exp(10 * tuned.FAR_CASE))
        margin = support - (rivals * support).max(axis=1).clip(0)
        questions_won = (self._good_count > 0).sum(axis=0)
        signals = {
            "votes": votes,
            "support": support,
            "margin": margin,
            "clearance": np.log(margin.clip(0) + 0.05),
            "objection": objection / (support.clip(0) + objection + 0.05),
            "agreement": self._agreement @ mass / max(mass.sum(), 1e-9),
            "consensus": -np.log(1.003 - consensus.clip(0, 1)),
            "uncertainty": np.full(len(votes), np.sqrt(max(variance, 0))),
            "similarity": similarity,
            "meaning": self.near.cosines[-1, self._nearest],
            "distance": (tuned.FAR_CASE - similarity).clip(0),
            "lead": similarity - (rivals * similarity).max(axis=1).clip(0),
            "share": allies @ shares,
            "kindred": (self._kinship() * rivals) @ shares,
            "answer_gain": (on_topic - on_own_topic) * answer_fit,
            "answer_lead": (answer_lead * answer_fit).clip(0, tuned.CLEAR_LEAD),
            "cases": np.log1p(allies @ questions_won),
            "neighbours": np.full(len(votes), np.log(len(self._to_query))),
        }
        crowd = questions_won.clip(1, tuned.FULL_CROWD)
        nearness = 1 + 2 * (self._uniqueness if self._dense else 1)
        parts = {
            "votes": votes,
            "similarity": nearness * tuned.SIMILARITY_WEIGHT * similarity,
            "on_topic": nearness * tuned.ON_TOPIC_WEIGHT * on_topic,
            # Ratings add cases to the answers that were found already, which would then crowd out
            # an answer that still has only its first.
            "crowding": self._uneven * tuned.CROWDING * np.log(2 / (1 + crowd)),
        }
        return Scores(parts, np.array([signals[name] for name in SIGNALS]).T)

    def _kinship(self) -> Floats:
        """How far each pair of answers are one answer in other words, from 0 to 1.

        They are if they agree and their questions are paraphrases. A larger bank has its fit to
        tell whether its answers are reworded, and its similar answers are otherwise rivals.
        """
        if self.labels or len(self._to_query) >= tuned.FIRST_FIT:
            return np.zeros(self._same.shape)
        questions = self.near.cosines[self._nearest][:, self._nearest]
        return _ramp(questions, *tuned.KINDRED_QUESTION) * _ramp(
            self._agreement, *tuned.KINDRED_ANSWER
        )

    def _regress(self, noise: float, reach: Floats) -> tuple[Floats, Floats, Floats, float, Floats]:
        """Each answer's score by agreement and by kind, what failures took, the variance, and
        the weight that the successes put on each answer.

        A success speaks about every answer, but a failure only about its own. So the successes
        are solved once, and each answer is then conditioned on its own failures.
        """
        kernel = np.exp(tuned.KERNEL_SHARPNESS * (self.near.similarities - 1)).astype(np.float64)
        counts = self._good_count.sum(axis=1)
        good = np.flatnonzero(counts)
        bad = np.append(np.flatnonzero(self._bad_count.any(axis=1)), -1)  # and the query
        rows = kernel[good]
        among, across = rows.take(good, axis=1), rows[:, bad]
        among.ravel()[:: len(good) + 1] += noise / np.minimum(counts[good], _MOST_REPEATS)
        weights = np.linalg.solve(among, across)
        expected = weights.T @ (self._good[good] / counts[good, None])
        means = np.array([expected @ self._agreement, expected @ self._same])
        covariance = kernel[bad][:, bad] - across.T @ weights
        scores = means[:, -1].copy()
        failed = self._bad_count[bad[:-1]].T > 0
        sizes = failed.sum(axis=1)
        for size in set(sizes.tolist()) - {0}:  # answers that failed equally often, in one solve
            answers = np.flatnonzero(sizes == size)
            a, own = answers[:, None], np.nonzero(failed[answers])[1].reshape(-1, size)
            count = self._bad_count[bad[own], a]
            spread = covariance[own[:, :, None], own[:, None]]
            spread += np.eye(size) * (noise / np.minimum(count, _MOST_REPEATS))[:, None]
            surprise = self._bad[bad[own], a] / count - means[:, own, a]
            gain = np.linalg.solve(spread, covariance[own, -1:])[..., 0]
            scores[:, answers] += (surprise * gain * reach[bad[own], a]).sum(axis=-1)
        objection = (means[1, -1] - scores[1]).clip(0)
        return scores[0], scores[1], objection, float(covariance[-1, -1]), expected[-1]

    def _reach(self) -> Floats:
        """How much each neighbour's failures count against each answer, from 0 to 1.

        A failure on a look-alike draws a border between the two questions. It counts for a query
        on its side of that border, and leaves the answer standing on the other.
        """
        succeeded = self._good_count > 0
        nearest_success = (self._to_query[:, None] * succeeded).max(axis=0)
        side = _ramp(self._to_query[:, None] - nearest_success, *tuned.BORDER)
        return np.asarray(np.where(succeeded | ~succeeded.any(axis=0), 1.0, side))

    def nearest_question(self, answer: int) -> str:
        return self.near.neighbours[int(self._nearest[answer])].question.text

    def stored_question(self, answer: int) -> str:
        """The same, but never the words of another user."""
        pooled = self.votes[answer][0].pooled
        return pooled.question if pooled else self.nearest_question(answer)

    def is_repeat(self, answer: int) -> bool:
        """Whether the query was asked before in the same words, and this answer won there."""
        at = self._nearest[answer]
        won = self._good[at] + self._bad[at]
        if self._to_query[at] < tuned.SAME_QUESTION or won[answer] <= 0 or won[answer] < won.max():
            return False
        vote = self.votes[answer][0]
        asked = language.tokens(language.ends(self.near.query.text))
        return asked == language.tokens(vote.question.text) and not (vote.inherited or vote.pooled)

    def best_first(self, scores: Scores) -> list[int]:
        """The answers that have a good vote."""
        return list(np.argsort(-scores.total[: self.candidates], kind="stable").tolist())


def _ramp(values: Floats, low: float, high: float) -> Floats:
    return ((values - low) / (high - low)).clip(0, 1)
