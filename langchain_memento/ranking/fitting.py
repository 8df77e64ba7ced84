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
_STRANGER_SHARE = 0.035
_PULL = {True: 2.0, False: 0.7}  # for labels and free text, whose banks differ more
_OWN_EVIDENCE = 600  # examples by their counts, past which the pull to the defaults slackens
_SURE, _FEWEST_SURE, _NO_SUPPORT = 0.9, 20, 0.1
_SLIPS = (0.05, 0.3)  # a smaller share is taken for none, and a larger one is not believed
_ROUNDS = 12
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
    """A trial at one noise: its error, and the best answers' signals, truth and counts.

    `stray` is whether a good case's answer has next to no support among its neighbours.
    """

    error: float
    examples: list[Example]
    stray: bool | None = None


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
    noise, slips = start.noise, list[float]()
    examples: list[Example] = []
    # Where answers never recur, one case cannot say whether another's answer would have done.
    recurring = recurring_share(vote.shape for vote in successes)
    if labels or recurring >= _VERIFIABLE_SHARE:
        # The fewer answers a bank knows, the likelier the next question needs another. A case
        # whose answer is its alone is such a stranger already.
        wanted = max(_STRANGER_SHARE, 1 / len({vote.shape for vote in successes}))
        strangers = max(wanted - (1 - recurring), 0.0)
        noise, examples, slips = _leave_one_out(trials, start, strangers)
    for signals, reward in outcomes:
        examples.append((np.array([signals.get(name, 0.0) for name in SIGNALS]), reward, 1.0))
    if not examples:
        return start
    design, right, counts = map(np.array, zip(*examples, strict=True))
    pull = _PULL[labels] * min(_OWN_EVIDENCE / counts.sum(), 1.0)
    weights = confidence.fit_weights(design, right, counts, start.weights, pull)
    for _ in range(_ROUNDS * any(slips)):  # expectation-maximisation
        believed = confidence.less_slips(
            design, right, weights, np.pad(slips, (0, len(right) - len(slips)))
        )
        weights = confidence.fit_weights(design, believed, counts, start.weights, pull)
    return Parameters(noise, labels, weights)


def _leave_one_out(
    trials: Iterable[Trial], start: Parameters, stranger_share: float
) -> tuple[float, list[Example], list[float]]:
    """The best noise, the examples and, for those before the strangers', the chance of a slip."""
    known: list[list[_Result]] = []
    strangers: list[list[_Result]] = []
    for trial in trials:
        ballot = Ballot(trial.near, labels=start.labels)
        results = [_judge(ballot, ballot.scores(noise), trial.vote) for noise in NOISES]
        (strangers if trial.stranger else known).append(results)
    best = int(np.argmin([sum(results[n].error for results in known) for n in range(len(NOISES))]))
    share = stranger_share * len(known) / max(len(strangers), 1)
    examples = [example for results in known for example in results[best].examples]
    slips = [_slip_share([results[best] for results in known], start)] * len(examples)
    for results in strangers:
        examples += [(s, right, share * count) for s, right, count in results[best].examples]
    return NOISES[best], examples, slips


def _slip_share(results: list[_Result], start: Parameters) -> float:
    """How many ratings are simply wrong: strays, where all the neighbours agree on another answer.

    A question that has two answers in earnest supports both, and rightly lowers confidence.
    """
    good = [one for one in results if one.stray is not None and one.examples]
    if not start.labels or not good:
        return 0.0
    sure = start.confidence(np.array([one.examples[0][0] for one in good])) >= _SURE
    if sure.sum() < _FEWEST_SURE:
        return 0.0
    share = float(np.array([one.stray for one in good])[sure].mean())
    return min(share, _SLIPS[1]) if share >= _SLIPS[0] else 0.0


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
    examples = [(scores.signals[a], float(same[a]), count) for a, count in ranked]
    return _Result(error, examples, support.get(wanted, 0.0) < _NO_SUPPORT)
