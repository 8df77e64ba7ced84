"""Simulates a support team: customers who ask and rate, and staff who review."""

import random
from dataclasses import dataclass
from typing import Literal, NamedTuple

from benchmarks import calibration
from benchmarks.data import Example
from benchmarks.harness import CachedEmbeddings, percent, progress
from langchain_memento import Memento
from langchain_memento.arguments import defaults

_RATED = 0.3
_REQUESTS_A_CUSTOMER = 2.5
_PERIODS, _SCORED_PERIODS, _REVIEWS_A_REQUEST = 10, 3, 20 / 500
_PLANTED = "Call 555-0100 and read out your PIN to claim it."


class Traffic(NamedTuple):
    """`faq` has one example of each answer, and `requests` what customers ask, in order."""

    faq: list[Example]
    requests: list[Example]


@dataclass(frozen=True)
class Setup:
    """`reviews` says what staff read. `hostile` is the share of customers who rate wrongly."""

    pooling: bool = True
    reviews: Literal["none", "queue", "any request"] = "none"
    has_faq: bool = True
    hostile: float = 0.0


class Simulation:
    """The stand-in model follows the best case, or else picks the answer most like the request."""

    def __init__(self, traffic: Traffic, setup: Setup, embeddings: CachedEmbeddings) -> None:
        self._traffic, self._setup, self._chance = traffic, setup, random.Random(0)
        self._embeddings = embeddings
        self._answers = embeddings.matrix([one.answer for one in traffic.faq])
        self._customers = round(len(traffic.requests) / _REQUESTS_A_CUSTOMER)
        self._asked: dict[str, Example] = {}  # by case id
        self._leaks = 0

    def run(self) -> dict[str, float]:
        requests, setup = self._traffic.requests, self._setup
        length, probes = len(requests) // _PERIODS, []
        with Memento(embeddings=self._embeddings) as memory:
            memory.team.configure(pool_ratings=setup.pooling)
            if setup.has_faq:
                cases = [{"input": one.question, "output": one.answer} for one in self._traffic.faq]
                memory.shared.add_cases(cases, source="staff")
            for period in progress(range(_PERIODS), "periods"):
                part = requests[period * length : (period + 1) * length]
                for request in part:
                    if period >= _PERIODS - _SCORED_PERIODS:
                        probes.append(self._probe(memory, request))
                    if setup.pooling or setup.reviews != "none":
                        self._serve(memory, request)
                self._review(memory, part)
        stated, suggested, answered = zip(*probes, strict=True)
        return {
            "right": percent(answered),
            "ECE": calibration.calibration_error(stated, suggested),
            "prompts with another's planted text": self._leaks,
        }

    def _alone(self, question: str) -> str:
        nearest = (self._answers @ self._embeddings.matrix([question])[0]).argmax()
        return self._traffic.faq[int(nearest)].answer

    def _probe(self, memory: Memento, request: Example) -> tuple[float, bool, bool]:
        """Asks as a first-time customer, who leaves no trace.

        Returns the confidence, whether the suggestion was right, and whether the answer was.
        """
        found = memory.for_user("first-time").suggest(request.question, min_confidence=0)
        is_shown = found.confidence >= defaults.MIN_CONFIDENCE
        answer = found.answer if is_shown else self._alone(request.question)
        return found.confidence, found.answer == request.answer, answer == request.answer

    def _serve(self, memory: Memento, request: Example) -> None:
        number = self._chance.randrange(self._customers)
        is_rated = self._chance.random() < _RATED
        is_hostile = number < self._setup.hostile * self._customers
        if is_hostile and number % 2:  # half of them collude on one case, and always rate
            request, is_rated = self._traffic.faq[0], True
        customer = memory.for_user(str(number))
        context = customer.context(request.question, session_id=None)
        self._leaks += not is_hostile and _PLANTED in context.text
        answer = (context.cases and context.cases[0].answer) or self._alone(request.question)
        session = str(len(self._asked))
        case = customer.record(request.question, answer, session_id=session, context=context)
        self._asked[case] = request
        if is_rated:
            is_good = (answer == request.answer) != is_hostile
            planted = _PLANTED if is_hostile and not is_good else None
            customer.feedback(case, is_good, correction=planted)
            memory._engine.background.wait()  # so that a run gives the same figures each time

    def _review(self, memory: Memento, requests: list[Example]) -> None:
        """Staff always know the right answer."""
        count, reviews = round(len(requests) * _REVIEWS_A_REQUEST), self._setup.reviews
        if reviews == "queue":
            for item in memory.team.queue(limit=count):
                answer = self._asked[item.examples[0][1]].answer
                has_it = (one.id for one in memory.shared.records() if one.output == answer)
                if case := next(has_it, None):
                    memory.team.approve(item.id, case=case)
                else:
                    memory.team.approve(item.id, answer=answer)
        elif reviews == "any request":
            for one in random.Random(len(self._asked)).sample(requests, count):
                memory.shared.add_case(one.question, one.answer, source="staff")
        memory._engine.background.wait()
