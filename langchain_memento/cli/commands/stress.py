"""The command that measures what each eviction policy loses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby, product
from typing import Annotated

import typer
from langchain_core.embeddings import Embeddings

from langchain_memento.arguments.retention import CRITICAL, POLICIES, Retention
from langchain_memento.cli import terminal
from langchain_memento.cli.options import Common
from langchain_memento.cli.trials.scenarios import READS, WRITES, Read, scenario
from langchain_memento.language import counted
from langchain_memento.memento import Memento
from langchain_memento.results import Diagnosis

_CAPACITIES = (2, 4, 8)
_CAUSES = ("evicted", "overwritten", "expired", "forgotten", "never_written", "hallucinated")
_HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Findings:
    """The results of one policy at one capacity.

    `critical` counts the critical failures, and `critical_share` is their share of all failures.
    """

    policy: str
    long_term: bool
    capacity: int
    reads: int
    pass_rate: float
    failures: dict[str, int]
    critical: int
    critical_share: float
    critical_evicted: int


class _Constant(Embeddings):
    """Gives every text the same vector. A lookup by key uses none, so no model is loaded."""

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [[1.0] for _ in texts]

    def embed_query(self, text: str) -> list[float]:
        return [1.0]


def stress(
    common: Common,
    scenarios: Annotated[int, typer.Option(min=1, help="How many for each setting.")] = 20,
    capacity: Annotated[
        list[int] | None,
        typer.Option(min=1, help="Of short-term memory; repeatable. By default 2, 4 and 8."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same findings.")] = 0,
) -> None:
    """Play random writes and reads through a real memory, and count what each policy loses.

    It loads no model, and leaves --db alone. Failed reads are its findings, so it exits with 0.
    """
    settings = list(product(sorted(set(capacity or _CAPACITIES)), POLICIES, (False, True)))
    rows = []
    with terminal.progress("Playing", len(settings) * scenarios) as advance:
        for size, policy, long_term in settings:
            retention = Retention(capacity=size, eviction=policy, long_term=long_term)
            reads: list[Diagnosis] = []
            with Memento(embeddings=_Constant(), retention=retention) as memory:
                for number in range(scenarios):
                    reads += _play(memory.for_user(str(number)), f"{seed}/{number}")
                    advance(1)
            rows.append(_findings(policy, long_term, size, reads))
    if common.json:
        terminal.say(terminal.as_json(rows))
    else:
        _print(rows, scenarios, seed)


def _play(memory: Memento, seed: str) -> Iterator[Diagnosis]:
    for step in scenario(seed):
        if isinstance(step, Read):
            memory.lookup(step.key)  # A lookup counts as a use, and a diagnosis does not.
            yield memory.diagnose(key=step.key, expected=step.expected, said=step.said)
            continue
        at, ttl = (datetime.now(UTC) - 2 * _HOUR, _HOUR) if step.lapsed else (None, None)
        id = memory.remember(step.key, step.value, importance=step.importance, at=at, ttl=ttl)
        if step.then_forgotten:
            memory.forget(id)


def _findings(policy: str, long_term: bool, capacity: int, reads: list[Diagnosis]) -> Findings:
    causes = Counter(read.cause for read in reads)
    critical = Counter(read.cause for read in reads if read.critical)
    return Findings(
        policy=policy,
        long_term=long_term,
        capacity=capacity,
        reads=len(reads),
        pass_rate=causes["passed"] / len(reads),
        failures={cause: causes[cause] for cause in _CAUSES},
        critical=critical.total(),
        critical_share=critical.total() / max(len(reads) - causes["passed"], 1),
        critical_evicted=critical["evicted"],
    )


def _print(rows: list[Findings], scenarios: int, seed: int) -> None:
    terminal.say(
        f"Each column: {counted(scenarios, 'scenario')} of {WRITES} writes and {READS}"
        f" reads, seed {seed}. +long adds long-term memory.",
        f"A failure on an importance of {CRITICAL} or more is critical.",
    )
    for capacity, group in groupby(rows, lambda row: row.capacity):
        columns = list(group)
        header = [one.policy + ("\n+long" if one.long_term else "\nalone") for one in columns]
        lines: dict[str, Sequence[object]] = {
            "pass rate": [f"{one.pass_rate:.0%}" for one in columns],
            **{cause: [one.failures[cause] for one in columns] for cause in _CAUSES},
            "critical share": [f"{one.critical_share:.0%}" for one in columns],
            "critical evicted": [one.critical_evicted for one in columns],
        }
        cells = ([name.replace("_", " "), *line] for name, line in lines.items())
        table = terminal.table(f"Capacity {capacity}", ["", *header], cells)
        table.padding = (0, 0)  # This fits nine columns into eighty characters.
        terminal.say("", table)
