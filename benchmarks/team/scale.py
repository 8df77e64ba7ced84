"""Times the queue and `context` for a large team."""

import random
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.harness import CachedEmbeddings, progress
from benchmarks.team.simulation import Traffic
from langchain_memento import Memento

USERS, _CASES_A_USER, _TIMED = 10_000, 10, 400


def fill(memory: Memento, traffic: Traffic) -> None:
    """Each user has one rated exchange, which may be a pooled vote, and nine other rated cases."""
    chance = random.Random(0)
    cases = [{"input": one.question, "output": one.answer} for one in traffic.faq]
    memory.shared.add_cases(cases, source="staff")
    memory.team.configure(holdout=0.05)
    for number in progress(range(USERS), "users"):
        customer = memory.for_user(f"customer-{number}")
        first, *others = chance.sample(traffic.requests, _CASES_A_USER)
        context = customer.context(first.question, min_confidence=0)
        answer = (context.cases and context.cases[0].answer) or "I don't know."
        case = customer.record(first.question, answer, context=context)
        customer.feedback(case, answer == first.answer)
        customer.add_cases(
            {"input": one.question, "output": one.answer, "reward": chance.random() < 0.8}
            for one in others
        )


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def timings(path: Path, traffic: Traffic, embeddings: CachedEmbeddings) -> dict[str, float]:
    """The file is filled once and kept. `context` is timed with the real model's embedding."""
    if not path.exists():
        with Memento(path, embeddings=embeddings) as memory:
            fill(memory, traffic)
    with Memento(path) as memory:
        memory.team.queue(reason="unrated", limit=1)
        memory.team.queue(limit=1)  # loads the model that finds names
        found = {
            "the queue's first page, s": _seconds(memory.team.queue),
            "the same page again, s": _seconds(memory.team.queue),
        }
        taken: dict[bool, list[float]] = {False: [], True: []}
        requests = iter(enumerate(traffic.requests))
        for pooling in (False, True) * 2:
            memory.team.configure(pool_ratings=pooling)
            for _, (number, one) in zip(range(_TIMED // 2), requests, strict=False):
                customer = memory.for_user(f"customer-{number}")
                taken[pooling].append(_seconds(partial(customer.context, one.question)))
    without, pooled = map(statistics.median, taken.values())
    found |= {"context, ms": 1000 * without, "context with pooling, ms": 1000 * pooled}
    return {name: round(value, 2) for name, value in found.items()}
