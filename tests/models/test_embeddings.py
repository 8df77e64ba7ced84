import math
import os
import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants
from langchain_huggingface import HuggingFaceEmbeddings

from langchain_memento import LocalEmbeddings, LocalReranker, Memento, MementoError, MementoStore
from langchain_memento.models import onnx
from langchain_memento.models.embeddings import Embedder, unit
from langchain_memento.models.personal import tagger
from tests.toy import ToyEmbeddings

pytestmark = [pytest.mark.slow, pytest.mark.loads_models]


@pytest.mark.parametrize("width", [256, 64])
def test_another_model_is_refused_until_the_file_is_reembedded(path, toy, width):
    with Memento(path, embeddings=toy) as memory:
        memory.record("I lost my card", "Shall I cancel it?")
        memory.feedback(memory.record("Yes please", "No."), 0, correction="Cancelled.")
    other = ToyEmbeddings("other", width)
    with pytest.raises(MementoError, match=r"toy .* other .*Memento\.reembed"):
        Memento(path, embeddings=other)
    Memento.reembed(path, other)
    with Memento(path, embeddings=other) as memory:
        memory.record("I lost my card", "Shall I cancel it?", session_id="new")
        assert memory.suggest("Yes please", session_id="new").answer == "Cancelled."


def test_a_failed_reembedding_leaves_the_old_model(memory, path):
    memory.add_case("opening hours", "nine to five")
    other = ToyEmbeddings("other")
    other.poison = "nine"
    with pytest.raises(MementoError):
        Memento.reembed(path, other)
    assert memory.suggest("opening hours").answer == "nine to five"


def test_another_model_under_the_same_name_is_refused(memory, path):
    memory.add_turn("hello")
    impostor = ToyEmbeddings("other")
    impostor.model_name = "toy"
    with (
        Memento(path, embeddings=impostor) as other,
        pytest.raises(MementoError, match="other vectors"),
    ):
        other.add_turn("hello again")


def test_the_first_model_to_write_wins(memory, path):
    with Memento(path, embeddings=ToyEmbeddings("other")) as other:
        other.recall_turns("hello")
        memory.add_turn("hello")
        with pytest.raises(MementoError, match="other vectors"):
            other.recall_turns("hello")


@pytest.mark.parametrize("broken", [lambda texts: [], lambda texts: [[math.nan]] * len(texts)])
def test_broken_vectors_are_refused(memory, toy, broken):
    toy.embed_documents = broken
    with pytest.raises(MementoError, match="toy returned"):
        memory.add_turn("hello")


def test_a_model_with_a_narrow_range_of_cosines_needs_no_tuning():
    with Memento(embeddings=LocalEmbeddings("intfloat/e5-small-v2")) as memory:
        memory.add_case("How do I reset my PIN?", "Open Settings.")
        assert memory.suggest("I forgot my PIN").answer == "Open Settings."
        assert memory.suggest("When should roses be pruned?").answer is None
        assert memory.suggest("How do I prune roses?", min_confidence=0).confidence < 0.5


@pytest.fixture(scope="module")
def on_torch():
    return HuggingFaceEmbeddings(model_name=onnx.DEFAULT_MODEL)


def test_onnx_gives_the_vectors_that_torch_does(on_torch):
    texts = ["Où est ma CARTE ?", "记忆 😀", "a\0b [SEP]", " ", "hi", "ho", "a long text " * 200]
    vectors = unit(onnx.load().encode(texts))
    assert np.allclose(vectors, on_torch.embed_documents(texts), atol=1e-5)


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_written_on_one_runtime_opens_on_the_other(path, on_torch, order):
    writer, reader = [on_torch, LocalEmbeddings()][::order]
    with Memento(path, embeddings=writer) as memory:
        memory.add_case("How do I reset my PIN?", "Open Settings.")
    with Memento(path, embeddings=reader) as memory:
        assert memory.suggest("I forgot my PIN").answer == "Open Settings."


def test_onnx_loads_no_torch_sends_no_telemetry_and_survives_a_fork():
    script = """
import os, sys, langchain_memento
os.environ["OMP_NUM_THREADS"] = "2"
model = langchain_memento.LocalEmbeddings()
before = model.embed_query("hello")
if os.fork():
    print(os.wait()[1], "torch" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
else:
    assert model.embed_query("hello") == before
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"0 False 1\n"


def test_a_child_that_is_forked_while_the_model_loads_embeds():
    script = """
import os, signal, threading, langchain_memento
from langchain_memento.models import onnx
loading, session = threading.Event(), onnx.session
onnx.session = lambda weights: loading.set() or session(weights)
model = langchain_memento.LocalEmbeddings()
threading.Thread(target=model.embed_query, args=["hello"]).start()
loading.wait()
if not os.fork():
    signal.alarm(30)
    print(len(model.embed_query("hello")))
else:
    os.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=90) == b"384\n"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Empties the cache, and returns a function that moves the hub to a loopback port."""

    def move(port):
        url = f"http://127.0.0.1:{port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))

    return move


def test_with_no_network_and_no_cache_the_error_comes_without_retries(hub, monkeypatch, tmp_path):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub(closed.getsockname()[1])
        with pytest.raises(MementoError, match=r"not in the cache.*cannot be reached.*HF_HOME"):
            onnx.load()
        for_torch = tmp_path / "models--sentence-transformers--all-MiniLM-L6-v2" / "snapshots"
        (for_torch / onnx.DEFAULT_REVISION).mkdir(parents=True)
        (for_torch / onnx.DEFAULT_REVISION / "config.json").touch()
        assert onnx.load() is None
    assert pauses == []


@pytest.mark.parametrize(
    "use",
    [
        lambda: LocalEmbeddings("some/embedder").embed_query("hello"),
        lambda: LocalReranker("some/reranker")("hello", ["hi"]),
        lambda: tagger.Tagger("some/tagger"),
    ],
)
def test_a_model_on_torch_does_not_retry_an_absent_network_either(hub, monkeypatch, use):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub(closed.getsockname()[1])
        with pytest.raises(OSError, match=r"(?i)connect"):
            use()
    assert pauses == []


def test_the_model_loads_though_the_cache_is_read_only(tmp_path):
    weights, tokenizer = onnx.fetch(onnx._SOURCES)

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = weights if self.path.endswith(".onnx") else tokenizer
            self.send_response(200)
            self.send_header("X-Repo-Commit", onnx.DEFAULT_REVISION)
            self.send_header("ETag", file.stem)
            self.send_header("Content-Length", file.stat().st_size)
            self.end_headers()
            return file

        def do_GET(self):
            self.wfile.write(self.do_HEAD().read_bytes())

    cache, temporary = tmp_path / "cache", tmp_path / "temporary"
    cache.mkdir(0o555)
    temporary.mkdir()
    plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    script = "import langchain_memento as m; print(len(m.LocalEmbeddings().embed_query('hi')))"
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        places = {"HF_HOME": str(cache), "HF_HUB_CACHE": str(cache), "TMPDIR": str(temporary)}
        places["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        done = subprocess.run(
            [*plain, sys.executable, "-c", script],
            env=os.environ | places,
            capture_output=True,
            text=True,
        )
        server.shutdown()
    assert done.stdout == "384\n", done.stderr
    assert "until HF_HOME is writable" in done.stderr
    assert list(temporary.rglob("*.onnx")) == []


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="it limits the CPUs as Linux does")
def test_the_threads_follow_a_limit_on_cpus(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert onnx._threads() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_huge_text_costs_64_chunks_and_its_words_are_still_found(memory, toy):
    memory.add_turn("hello")
    toy.seen.clear()
    lines = [f"12:{n:05} INFO request {n * 7919:x} took {n} ms" for n in range(9000)]
    memory.add_turn("\n".join(lines))
    assert len(toy.seen) == 64
    for n in (1234, 4321, 7777):
        assert f"{n * 7919:x}" in memory.context(f"request {n * 7919:x}", session_id="new").text


@pytest.mark.parametrize("place", [300, 2477, 4900])
def test_the_chunk_that_stands_out_in_a_huge_text_is_among_those_embedded(toy, place):
    lines = [f"Pallet {n} was checked and moved to bay {n % 40}." for n in range(5000)]
    lines[place] = "My daughter is allergic to peanuts."
    Embedder(toy).chunks([" ".join(lines)])
    assert any("allergic to peanuts" in chunk for chunk in toy.seen)


def test_a_passage_of_a_huge_text_is_found_by_its_meaning(real):
    lines = [f"Pallet {n} was checked and moved to bay {n % 40}." for n in range(900)]
    lines[477] = (
        "My daughter is allergic to peanuts. Her throat swells when she eats one, so the school"
        " nurse keeps an adrenaline pen, and we read the label of every snack that we buy."
    )
    real.add_turn(" ".join(lines))
    assert "peanuts" in real.context("Which food makes my child ill?", session_id="new").text


def test_the_cache_spares_the_model_and_holds_no_text(toy):
    embedder = Embedder(toy)
    first, again = (embedder.gists(["my door code is 4402"]) for _ in range(2))
    assert np.array_equal(first, again)
    assert len(toy.seen) == 1
    assert "door code" not in repr(vars(embedder._recent))


def test_without_its_weights_the_model_is_left_to_torch(monkeypatch, caplog):
    monkeypatch.setattr(onnx, "fetch", lambda sources: None)
    assert onnx.load() is None
    assert "runs on torch" in caplog.text


def test_the_multilingual_model_runs_on_onnx_where_its_weights_are_served(monkeypatch):
    """The default model's files stand in, since not every mirror of the hub has the others."""
    files, asked = onnx.fetch(onnx._SOURCES), []
    monkeypatch.setattr(onnx, "fetch", lambda sources: asked.extend(sources) or files)
    vectors = onnx.load(onnx.MULTILINGUAL_MODEL).encode(["word " * 126, "word " * 126 + "more"])
    assert [source.repository for source in asked] == [onnx.MULTILINGUAL_MODEL]
    assert np.array_equal(*vectors)  # it reads 128 tokens, as it does on torch


def test_the_weights_do_not_follow_the_repositorys_main_branch(monkeypatch):
    revisions, download = [], huggingface_hub.hf_hub_download

    def noted(*arguments, **options):
        revisions.append(options.get("revision") or "main")
        return download(*arguments, **options)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", noted)
    assert onnx.load()
    assert revisions
    assert all(re.fullmatch("[0-9a-f]{40}", revision) for revision in revisions)


def test_a_store_embeds_its_search_as_a_query(memory, toy):
    store = MementoStore(memory)
    store.put(("notes",), "cats", {"text": "cats purr"})
    store.put(("notes",), "dogs", {"text": "dogs bark"})
    toy.embed_documents = ToyEmbeddings().embed_documents
    toy.embed_query = lambda text: ToyEmbeddings().embed_query(text.replace("puppies", "dogs"))
    assert store.search(("notes",), query="puppies")[0].key == "dogs"


def test_the_default_install_answers_without_torch(tmp_path):
    script = """
import sys
from langchain.agents import create_agent
from langchain_memento import Memento, MementoMiddleware, with_memento
from tests.doubles import ScriptedModel
with Memento(sys.argv[1]) as memory:
    memory.add_case("How do I reset my PIN?", "Open Settings.")
    with_memento(ScriptedModel(), memory).invoke("I forgot my PIN")
    create_agent(ScriptedModel(), middleware=[MementoMiddleware(memory)]).invoke({"messages": "Hi"})
print(*sys.modules)
"""
    file = tmp_path / "memento.db"
    loaded = subprocess.check_output([sys.executable, "-c", script, file], text=True).split()
    assert {"torch", "transformers"}.isdisjoint(loaded)
    search = ["-X", "importtime", "-m", "langchain_memento", "search", "forgot PIN", "--db", file]
    done = subprocess.run([sys.executable, *search], capture_output=True, text=True)
    assert "Open Settings." in done.stdout
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in loaded
    assert loaded.isdisjoint({"torch", "transformers", "openai", "langchain_core.tracers.base"})
