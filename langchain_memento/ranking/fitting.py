"""Fits a bank's parameters by answering its own questions, each left out in turn."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from langchain_memento.ranking import confidence
from langchain_memento.ranking.cases import SIGNALS, Ballot, Scores
from langchain_memento.ranking.confidence import Parameters
from langchain_memento.ranking.evidence import Neighbourhood, Vote
from langchain_memento.ranking.overlap import Floats

NOISES = (0.05, 0.3, 1.0)
_LABEL_SHARE = 0.85
_VERIFIABLE_SHARE = 0.25
_STRANGER_SHARE = 0.03
_PULL = {True: 2.0, False: 0.7}  # for labels and free text, whose banks differ more
RANK_COUNTS = (1.0, 0.3, 0.3)  # the best answer matters most, but the next get a confidence too

Example = tuple[Floats, float, float]  # signals, whether the answer was right, and a count


@dataclass(frozen=True)
class Trial:
    """A stored question asked of the others. `vote` is how it turned out.

    A `stranger` is asked with its answer's other cases hidden too. Without such trials the
    fit would never meet a question that the bank cannot answer.
    """

    near: Neighbourhood
    vote: Vote
    stranger: bool = False


@dataclass(frozen=True)
class _Result:
    """A trial at one noise: its error, and the best answers' signals, truth and counts."""

    error: float
    examples: list[Example]


def recurring_share(kinds: Iterable[str | int]) -> float:
    counts = Counter(kinds)
    return sum(n for n in counts.values() if n > 1) / max(counts.total(), 1)


def fit(
    successes: Sequence[Vote],
    trials: Iterable[Trial],
    outcomes: Sequence[tuple[dict[str, float], float]],
) -> Parameters:
    """`successes` has one vote for each question with a good answer.

    `outcomes` are real exchanges: the signals of the case shown, and the answer's reward.
    """
    labels = recurring_share(vote.answer.key for vote in successes) >= _LABEL_SHARE
    start = confidence.defaults(labels=labels)
    noise = start.noise
    examples: list[Example] = []
    # Where answers never recur, one case cannot say whether another's answer would have done.
    recurring = recurring_share(vote.shape for vote in successes)
    if labels or recurring >= _VERIFIABLE_SHARE:
        # The fewer answers a bank knows, the likelier the next question needs another. A case
        # whose answer is its alone is such a stranger already.
        wanted = max(_STRANGER_SHARE, 1 / len({vote.shape for vote in successes}))
        strangers = max(wanted - (1 - recurring), 0.0)
        noise, examples = _leave_one_out(trials, labels, strangers)
    for signals, reward in outcomes:
        examples.append((np.array([signals.get(name, 0.0) for name in SIGNALS]), reward, 1.0))
    if not examples:
        return start
    design, right, counts = map(np.array, zip(*examples, strict=True))
    return Parameters(
        noise, labels, confidence.fit_weights(design, right, counts, start.weights, _PULL[labels])
    )


def _leave_one_out(
    trials: Iterable[Trial], labels: bool, stranger_share: float
) -> tuple[float, list[Example]]:
    known: list[list[_Result]] = []
    strangers: list[list[_Result]] = []
    for trial in trials:
        ballot = Ballot(trial.near, labels=labels)
        results = [_judge(ballot, ballot.scores(noise), trial.vote) for noise in NOISES]
        (strangers if trial.stranger else known).append(results)
    best = int(np.argmin([sum(results[n].error for results in known) for n in range(len(NOISES))]))
    share = stranger_share * len(known) / max(len(strangers), 1)
    examples = [example for results in known for example in results[best].examples]
    for results in strangers:
        examples += [(s, right, share * count) for s, right, count in results[best].examples]
    return NOISES[best], examples


def _judge(ballot: Ballot, scores: Scores, vote: Vote) -> _Result:
    same = np.array([kind == ballot.kind(vote) for kind in ballot.kinds])
    ranked = list(zip(ballot.best_first(scores), RANK_COUNTS, strict=False))
    if vote.sign < 0:  # a failure tells only that its own answer is wrong
        return _Result(0.0, [(scores.signals[a], 0.0, count) for a, count in ranked if same[a]])
    support = dict(
        zip(ballot.kinds, scores.signals[:, SIGNALS.index("support")].tolist(), strict=True)
    )
    wanted = ballot.kind(vote)
    error = sum((max(value, 0) - (kind == wanted)) ** 2 for kind, value in support.items())
    return _Result(error, [(scores.signals[a], float(same[a]), count) for a, count in ranked])
