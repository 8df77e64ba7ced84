"""Makes seeded random scenarios that write and read facts, for `memento stress`."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

WRITES, READS, KEYS = 16, 5, 12
_LAPSED, _FORGOTTEN, _UNWRITTEN, _OUTDATED, _INVENTED = 0.05, 0.03, 0.05, 0.15, 0.05


@dataclass(frozen=True)
class Write:
    """Stores a fact. A `lapsed` fact has already expired, so no scenario has to wait for that."""

    key: str
    value: str
    importance: float
    lapsed: bool
    then_forgotten: bool


@dataclass(frozen=True)
class Read:
    """Looks up a key, with the value that is `expected` and the value that an agent `said`."""

    key: str
    expected: str | None
    said: str | None


def scenario(seed: str) -> Iterator[Write | Read]:
    """Yields the steps. They depend only on the seed, so every policy meets the same ones."""
    chance = random.Random(seed)
    reading = [False] * (WRITES // 2) + [True] * READS
    chance.shuffle(reading)
    told: dict[str, list[str]] = {}
    for step, reads in enumerate([False] * (WRITES // 2) + reading):
        if reads:
            yield _read(chance, told)
            continue
        key, value = f"key {chance.randrange(KEYS)}", f"value {step}"
        told.setdefault(key, []).append(value)
        lapsed, forgotten = chance.random() < _LAPSED, chance.random() < _FORGOTTEN
        yield Write(key, value, chance.random(), lapsed, forgotten)


def _read(chance: random.Random, told: dict[str, list[str]]) -> Read:
    said = "an invented value" if chance.random() < _INVENTED else None
    if chance.random() < _UNWRITTEN:
        return Read("an unwritten key", None, said)
    key = chance.choice(list(told))
    return Read(key, told[key][0 if chance.random() < _OUTDATED else -1], said)
