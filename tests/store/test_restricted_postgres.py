"""PostgreSQL as it is often deployed: behind a pooler, or with a role that may only read."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from langchain_memento import Memento, MementoError
from tests import postgres

pytestmark = pytest.mark.stores("postgres")


def test_the_loop_works_through_pgbouncer_in_transaction_mode(server, toy):
    def converse(url, name):
        with Memento(url, embeddings=toy) as memory:
            user = memory.for_user(name)
            for n in range(8):
                question = f"question {n}"
                case = user.record(question, "wrong", context=user.context(question))
                user.feedback(case, 0, correction=f"{name} {n}")
            return user.suggest("question 3").answer, user.stats().background_error

    with postgres.pooler(server) as port, ThreadPoolExecutor() as threads:
        url = server.new_url().replace(f":{server.port}/", f":{port}/")
        found = list(threads.map(converse, [url] * 3, "abc"))
    assert found == [("a 3", None), ("b 3", None), ("c 3", None)]


def test_a_read_only_session_recalls_and_refuses_writes(server, toy):
    url = server.new_url()
    with Memento(url, embeddings=toy) as memory:
        memory.add_case("opening hours", "nine to five")
    read_only = f"{url}&options=-cdefault_transaction_read_only%3Don"
    with Memento(read_only, embeddings=toy) as memory:
        assert memory.suggest("opening hours").answer == "nine to five"
        with pytest.raises(MementoError, match="read-only"):
            memory.add_turn("hello")
