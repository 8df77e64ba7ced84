import itertools
import random
from collections import Counter

import pytest

from langchain_memento import Memento, Retention
from tests.audit.model import Model
from tests.toy import ToyEmbeddings

pytestmark = pytest.mark.slow

CAUSES = "passed evicted overwritten expired forgotten never_written hallucinated"
PROOFS = {"evicted": "EVICT", "expired": "EXPIRE", "forgotten": "DELETE"}
SETTINGS = list(itertools.product(range(1, 6), ("fifo", "lru", "lfu", "importance"), (True, False)))


def play(seed, memory, model, clock):
    """Does the same to both, compares every read, and yields each diagnosis."""
    chance = random.Random(seed)
    keys = [f"key{n}" for n in range(model.capacity + 4)]
    steps = ["write"] * (model.capacity + 8) + ["read"] * 5 + ["wait", "wait", "forget"]
    chance.shuffle(steps)
    told, ids = {key: [] for key in keys}, {}
    for n, step in enumerate(["write"] * 2 + steps):
        key = chance.choice(keys if step == "write" or chance.random() < 0.1 else list(ids))
        if step == "write":
            importance = chance.choice([0.1, 0.3, 0.5, 0.69, 0.7, 0.9])
            ttl = chance.choice([None, None, None, 60, 90])
            told[key].append(f"value{n}")
            ids[key] = memory.remember(key, f"value{n}", importance=importance, ttl=ttl)
            model.write(key, f"value{n}", importance, ttl)
        elif step == "wait":
            clock.wait(30)
            model.wait(30)
        elif step == "forget":
            if key in ids and model.last[key].end != "forgotten":
                memory.forget(ids[key])
                model.forget(key)
        else:
            expected = chance.choice([None, *told[key], *told[key][-1:]])
            said = chance.choice([None, None, None, None, None, "invented", *told[key]])
            yield compare(memory, model, key, expected, said)


def compare(memory, model, key, expected, said):
    found = memory.diagnose(key=key, expected=expected, said=said)
    assert (found.cause, found.critical, found.old_value) == model.diagnose(key, expected, said)
    lookup = memory.lookup(key)
    assert (lookup.value, lookup.status) == model.lookup(key)
    assert found.value == lookup.value
    if found.cause in PROOFS:
        assert PROOFS[found.cause] in [event.type for event in found.evidence]
    if found.cause == "evicted":
        assert found.evidence[-1].details["policy"] == model.policy
        assert repr(model.last[key].pushed_out_by) in found.explanation or model.ever_forgotten
    return found


def test_over_a_thousand_scenarios_every_diagnosis_agrees_with_an_independent_model(clock):
    seen, seeds = Counter(), itertools.count()
    for capacity, policy, long_term in SETTINGS:
        retention = Retention(capacity=capacity, eviction=policy, long_term=long_term)
        with Memento(embeddings=ToyEmbeddings(width=8), retention=retention) as memory:
            for seed in itertools.islice(seeds, 1000 // len(SETTINGS)):
                user, model = memory.for_user(str(seed)), Model(capacity, policy, long_term)
                for found in play(seed, user, model, clock):
                    seen[long_term, found.cause, found.critical] += 1
                evicted = [event.importance for event in user.events(type="EVICT")]
                assert not long_term or max(evicted, default=0) < 0.7
    assert (next(seeds), seen.total()) == (1000, 5000)
    assert {cause for _, cause, _ in seen} == set(CAUSES.split())
    assert seen[False, "evicted", True] > 0
    assert seen[True, "evicted", True] == 0
