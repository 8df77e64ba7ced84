"""What a request costs on PostgreSQL, counted by a relay in front of the server."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.speed import network
from langchain_memento import Memento
from langchain_memento.engine import engine, refit
from langchain_memento.store import retention
from langchain_memento.transfer import jsonl
from tests.toy import ToyEmbeddings

pytestmark = pytest.mark.stores("postgres")

MOST_TRIPS = 6


@pytest.fixture
def counted(location, toy, monkeypatch):
    """Yields a memory with no background work, and a function that counts a call's trips."""
    monkeypatch.setattr(engine, "_READS_WAIT", 600)
    monkeypatch.setattr(refit, "later", lambda *_, **__: None)
    with network.relay(location, 0) as relay, Memento(relay.url, embeddings=toy) as memory:

        def count(call, *arguments, **options):
            before = relay.trips.value
            return call(*arguments, **options), relay.trips.value - before

        yield memory, count


def test_each_call_of_a_warm_request_takes_few_round_trips(counted):
    memory, count = counted
    memory.team.configure(pool_ratings=True, min_users=1)
    shared = memory.shared.add_cases(
        {"input": f"what is the fee for wire {n}", "output": f"fee {n}"} for n in range(6)
    )
    memory.shared.set_rule("tone", "Be brief.")
    memory.shared.add_record("lesson", "For the fee of a wire, name the currency.")
    ana = memory.for_user("ana")
    ana.remember("bank/fee", "pays the wire fee monthly")
    trips = []
    for n, question in enumerate([*(f"what is the fee for wire {n}" for n in range(5)), "why?"]):
        context, reading = count(ana.context, question)
        case, recording = count(ana.record, question, f"fee {n}", context=context)
        _, rating = count(ana.feedback, case, n % 2, correction=None if n % 2 else f"free {n}")
        trips.append((reading, recording, rating))
        assert context.rules
        assert n == 0 or (context.window and context.notes)
    assert all(0 < one <= MOST_TRIPS for request in trips[2:] for one in request), trips
    assert count(ana.feedback, shared[5], 0)[1] <= MOST_TRIPS


def test_add_cases_costs_by_the_batch(counted):
    memory, count = counted
    memory.add_case("first question", "first answer")

    def cases(name, size):
        return [{"input": f"{name} {n}", "output": f"answer {name} {n}"} for n in range(size)]

    assert (
        count(memory.add_cases, cases("few", 2))[1] == count(memory.add_cases, cases("more", 25))[1]
    )


def test_a_first_import_with_writers_queued_behind_it_stalls_no_other_tenant(location, monkeypatch):
    settle, begun, may_end = retention.settle, threading.Event(), threading.Event()

    def slow_the_first(transaction):
        if not begun.is_set():
            begun.set()
            assert may_end.wait(60)
        settle(transaction)

    monkeypatch.setattr(retention, "settle", slow_the_first)
    with Memento(location, embeddings=ToyEmbeddings()) as memory, ThreadPoolExecutor(14) as pool:
        busy, other = memory.for_tenant("busy"), memory.for_tenant("other")
        try:
            importing = pool.submit(busy.shared.add_cases, [{"input": "hours", "output": "nine"}])
            assert begun.wait(30)
            queued = [pool.submit(busy.for_user(str(n)).add_turn, "hello") for n in range(12)]
            with pytest.raises(TimeoutError):
                queued[-1].result(0.5)
            assert pool.submit(other.add_cases, [{"input": "fee", "output": "$8"}]).result(20)
        finally:
            may_end.set()
        assert all(future.result(30) for future in (importing, *queued))


def test_importing_an_export_holds_up_its_own_tenant_alone(location, toy, tmp_path):
    with Memento(tmp_path / "source.db", embeddings=toy) as source:
        source.for_tenant("busy").add_turn("an old turn")
    dumped = io.BytesIO()
    jsonl.export(tmp_path / "source.db", dumped, jsonl.Views())
    *lines, end = dumped.getvalue().splitlines()
    with Memento(location, embeddings=toy) as memory, ThreadPoolExecutor(2) as pool:
        waiting = []

        def slowly():
            yield from lines
            assert pool.submit(memory.for_tenant("other").add_turn, "hello").result(20)
            waiting.append(pool.submit(memory.for_tenant("busy").add_turn, "a new turn"))
            with pytest.raises(TimeoutError):
                waiting[0].result(0.3)
            yield end

        jsonl.load(location, slowly(), jsonl.Views(), toy)
        waiting[0].result(30)
        assert len(memory.for_tenant("busy").recall_turns("turn")) == 2
