import random
import time
import zlib

import numpy as np
import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.embeddings import Embeddings
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from langchain_memento import Memento, MementoError, MementoStore, Retention
from tests.integrations.agents import ask, use
from tests.toy import ToyEmbeddings

NOTES = ("notes",)
NAMESPACES = [("a",), ("a", "b"), ("a", "b", "c"), ("ab",), ("b", "b"), ("a%", "é/")]
FILTERS = [
    *(None, {}, {"n": 3}, {"n": {"$gte": 2, "$lt": 7}}, {"n": {"$gt": "4"}}, {"n": {"$lte": 1}}),
    *({"kind": {"$ne": "x"}}, {"kind": None}, {"kind": {"$eq": "y"}, "deep": {"on": True}}),
    {"tags": ["x", {"$ne": "x"}]},
]


class Scattered(Embeddings):
    """Each text lies somewhere at random, so that no two scores tie."""

    def embed_query(self, text):
        return np.random.default_rng(zlib.crc32(text.encode())).normal(size=16).tolist()

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


def plain(items):
    return [item and (item.namespace, item.key, item.value) for item in items]


def keys(items):
    return [item.key for item in items]


@pytest.fixture
def store(memory):
    return MementoStore(memory)


@pytest.fixture
def wait(monkeypatch):
    def wait(minutes):
        clock = time.time_ns
        monkeypatch.setattr(time, "time_ns", lambda: clock() + minutes * 60 * 10**9)

    return wait


@pytest.mark.parametrize("fields", [["$"], ["text", "lines[*]"]])
@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_the_in_memory_store_on_random_operations(path, seed, fields):
    rng, memory = random.Random(seed), Memento(path, embeddings=Scattered())
    ours = MementoStore(memory, fields=fields)
    theirs = InMemoryStore(index={"dims": 16, "embed": Scattered(), "fields": fields})
    for namespace in NAMESPACES:  # theirs goes on listing a namespace that is empty
        for store in (ours, theirs):
            store.put(namespace, "kept", {"n": 0, "text": str(namespace)})

    def both(method, *args, **options):
        return [getattr(store, method)(*args, **options) for store in (ours, theirs)]

    for n in range(300):
        namespace, key = rng.choice(NAMESPACES), rng.choice(["k", "K", "", "k.1", "b", "記"])
        page = {"limit": rng.randint(1, 12), "offset": rng.choice([0, 0, 1, 3])}
        prefix = namespace[: rng.randint(0, 3)]
        match rng.choice(["put", "put", "delete", "get", "search", "search", "list"]):
            case "put":
                value = {"text": f"t{n}", "lines": [f"a{n}", f"b{n}"], "n": rng.randrange(9)}
                value |= {"tags": rng.choices("xy", k=2), "deep": {"on": rng.random() < 0.5}}
                both("put", namespace, key, value | rng.choice([{}, {"kind": "x"}, {"kind": "y"}]))
            case "delete":
                both("delete", namespace, key)
            case "get":
                mine, expected = plain(both("get", namespace, key))
                assert mine == expected
            case "search":
                options = {"query": rng.choice([None, f"q{n}"]), "filter": rng.choice(FILTERS)}
                mine, expected = both("search", prefix, **options, **page)
                assert plain(mine) == plain(expected)
                scores = [item.score for item in expected]
                assert [item.score for item in mine] == pytest.approx(scores, abs=1e-5)
            case "list":
                mine, expected = both(
                    "list_namespaces",
                    prefix=rng.choice([prefix, ("*", "b")]),
                    suffix=rng.choice([None, ("b",), ("b", "*")]),
                    max_depth=rng.choice([None, 1, 2]),
                    **page,
                )
                assert mine == expected
    memory.close()


@pytest.mark.stores("postgres")
def test_it_agrees_on_postgres_too(path):
    test_it_agrees_with_the_in_memory_store_on_random_operations(path, 0, ["text", "lines[*]"])


async def test_items_outlive_the_process_and_are_embedded_once(store, path, toy):
    await store.aput(NOTES, "drink", {"text": "likes tea"})
    assert keys(store.search(NOTES, query="tea")) == ["drink"]
    with Memento(path, embeddings=(fresh := ToyEmbeddings())) as other:
        assert keys(await MementoStore(other).asearch(NOTES, query="tea")) == ["drink"]
        assert not any("likes" in text for text in fresh.seen)
        MementoStore(other).put(NOTES, "music", {"text": "likes jazz"})
    assert keys(store.search(NOTES, query="jazz")) == ["music", "drink"]


def test_a_long_key_is_kept_whole(memory):
    store, key = MementoStore(memory), random.Random(0).randbytes(3000).hex()
    store.put(("notes",), key, {"text": "tea"})
    assert store.get(("notes",), key).key == store.search(("notes",))[0].key == key


def test_search_finds_by_meaning_with_the_real_model(real):
    store = MementoStore(real, fields=["text"])
    for key, text in {"food": "I love pizza", "job": "I fix pipes", "pet": "I own a cat"}.items():
        store.put(NOTES, key, {"text": text})
    assert keys(store.search(NOTES, query="I am hungry", limit=1)) == ["food"]


def test_items_move_to_another_embedding_model(path):
    with Memento(path, embeddings=ToyEmbeddings()) as memory:
        MementoStore(memory).put(NOTES, "drink", {"text": "tea", "more": "x"}, index=["text"])
    Memento.reembed(path, other := ToyEmbeddings("other", 64))
    with Memento(path, embeddings=other) as memory:
        assert MementoStore(memory).search(NOTES, query="tea")[0].score == pytest.approx(1)


def test_an_item_that_is_not_indexed_comes_last_with_no_score(store):
    store.put(NOTES, "secret", {"text": "tea"})
    store.put(NOTES, "secret", {"text": "tea"}, index=False)
    store.put(NOTES, "music", {"text": "jazz"})
    found = store.search(NOTES, query="tea")
    assert (keys(found), found[1].score) == (["music", "secret"], None)
    assert found[1].created_at < found[1].updated_at


def test_an_item_expires_unless_a_read_refreshes_it(memory, wait):
    store = MementoStore(memory, ttl={"default_ttl": 10})
    for key in ("got", "found", "unread"):
        store.put((key,), key, {})
    store.put(("kept",), "kept", {}, ttl=None)
    wait(minutes=6)
    assert len(store.search((), refresh_ttl=False)) == 4
    assert store.get(("got",), "got")
    assert store.search(("found",))
    wait(minutes=6)
    assert store.get(("unread",), "unread") is None
    assert keys(store.search((), refresh_ttl=False)) == ["got", "found", "kept"]
    wait(minutes=6)
    assert store.list_namespaces() == [("kept",)]


def test_a_batch_reads_first_and_then_writes_all_or_nothing(store, toy):
    first, second = PutOp(NOTES, "k", {"n": 1}), PutOp(NOTES, "k", {"n": 2})
    assert store.batch([first, GetOp(NOTES, "k"), second]) == [None] * 3
    toy.poison = "poison"
    with pytest.raises(MementoError, match="is down"):
        store.batch([PutOp(NOTES, "k", None), PutOp(NOTES, "other", {"text": "poison"})])
    assert plain(store.search(NOTES)) == [(NOTES, "k", {"n": 2})]


def test_a_caller_gets_a_copy(store):
    store.put(NOTES, "k", {"tags": []})
    store.search(NOTES)[0].value["tags"].append("x")
    assert store.search(NOTES)[0].value == {"tags": []}


def test_an_ordering_filter_passes_over_items_without_the_number(store):
    for key, value in {"none": {}, "text": {"n": "many"}, "two": {"n": 2}}.items():
        store.put(NOTES, key, value)
    assert keys(store.search(NOTES, filter={"n": {"$gt": 1}})) == ["two"]


def test_items_belong_to_their_view_and_stay_out_of_prompts(toy):
    with Memento(embeddings=toy, retention=Retention(capacity=2)) as memory:
        ana = memory.for_user("ana")
        store = MementoStore(ana)
        for n in range(5):
            store.put(NOTES, str(n), {"text": "likes tea"})
        assert len(store.search(NOTES)) == 5
        assert MementoStore(memory.for_user("ben")).search(()) == []
        assert (ana.context("likes tea").text, ana.recall("likes tea")) == ("", [])
        ana.erase()
        assert store.search(()) == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda store: store.put(NOTES, "k", {"when": object()}), "must be JSON"),
        (lambda store: store.put(NOTES, "k", "text"), "must be a dict"),
        (lambda store: store.put(NOTES, "k", {"text": "x" * 2**20}), "over the limit"),
        (lambda store: store.put(NOTES, "k", {}, index="text"), "list of paths"),
        (lambda store: store.put(NOTES, "k", {}, ttl=-1), "ttl must be positive"),
        (lambda store: store.search(NOTES, filter={"n": {"$in": []}}), "no operator"),
        (lambda store: store.search(NOTES, filter={"n": {"$gt": "May"}}), "compares numbers"),
        (lambda store: store.search(NOTES, limit=-1), "limit must be"),
    ],
)
def test_a_mistake_names_its_cause(store, mistake, message):
    with pytest.raises(MementoError, match=message):
        mistake(store)
    assert store.search(()) == []


def test_an_agents_tool_reaches_it(store, model):
    @tool
    def note(text: str, runtime: ToolRuntime) -> str:
        """Keep a note."""
        runtime.store.put(NOTES, "one", {"text": text})
        return "Kept."

    model.replies = [use("note", text="likes tea"), "Done."]
    create_agent(model, [note], store=store).invoke(ask("I like tea"))
    assert store.get(NOTES, "one").value == {"text": "likes tea"}
