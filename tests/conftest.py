import functools
import gc
import os
import subprocess
import sys
import uuid
from collections import defaultdict
from pathlib import Path

import pytest

from examples.chatbot import local_model
from langchain_memento import LocalEmbeddings, Memento
from langchain_memento.arguments.location import is_postgres
from langchain_memento.engine import refit
from langchain_memento.index.postgres.base import PostgresIndex
from langchain_memento.models.recent import Recent
from langchain_memento.store import store
from tests import postgres
from tests.doubles import ScriptedModel
from tests.openai_server import serve
from tests.toy import ToyEmbeddings


def pytest_generate_tests(metafunc):
    """A test runs on SQLite, unless it is marked `stores`."""
    marked = metafunc.definition.get_closest_marker("stores")
    names = marked.args if marked else ("sqlite",)
    metafunc.parametrize("database", names, indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A worker takes a file at a time, and those with slow tests first, so that none ends late.

    One worker takes all the tests of the chat model, and is the only one to load it.
    """
    for item in items:
        if not {"real_model", "tab"}.isdisjoint(item.fixturenames):
            item.add_marker("slow")
        group = "chat" if "real_model" in item.fixturenames else item.module.__name__
        item.add_marker(pytest.mark.xdist_group(group))
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow_files)


def pytest_collection_finish():
    """The libraries leave so many objects that looking them over would take much of the run."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def server():
    with postgres.running() as running:
        yield running


@pytest.fixture(autouse=True)
def database(request, monkeypatch):
    """Off SQLite, each path that a test opens stands for a schema of its own on the server.

    With "pgvector", the server searches every view as if it were large.
    """
    if request.param == "sqlite":
        return request.param
    server, real_open = request.getfixturevalue("server"), store._open
    urls, real_catch_up = defaultdict(server.new_url), PostgresIndex.catch_up

    def opened(location):
        if is_postgres(location):
            return real_open(location)
        real_open(location).close()  # the command looks for the file
        return real_open(urls[os.path.abspath(location) if location else uuid.uuid4()])

    def catch_up(index, store, scope):
        with store.read() as snapshot:
            exists = snapshot.view(scope)
        if exists:
            index.build()
        return real_catch_up(index, store, scope)

    monkeypatch.setattr(store, "_open", opened)
    if request.param == "pgvector":
        monkeypatch.setattr(PostgresIndex, "catch_up", catch_up)
    return request.param


@pytest.fixture
def location(request, database, path):
    """For another process to open."""
    return path if database == "sqlite" else request.getfixturevalue("server").new_url()


@pytest.fixture
def toy():
    return ToyEmbeddings()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "données" / "記憶.db"


@pytest.fixture
def memory(path, toy):
    with Memento(path, embeddings=toy) as opened:
        yield opened


@pytest.fixture(scope="session")
def embedded():
    """For each real model's name, the vectors that it has made so far."""
    embed = LocalEmbeddings.embed_documents
    return functools.cache(lambda name: Recent(functools.partial(embed, LocalEmbeddings(name))))


@pytest.fixture(autouse=True)
def embed_each_text_once(request, embedded, monkeypatch):
    """Tests share many texts, such as those by which each new memory measures its model."""

    def embed_documents(self, texts):
        vectors = embedded(self.model_name).results(texts)
        return [vectors[text] for text in texts]

    if not request.node.get_closest_marker("loads_models"):
        monkeypatch.setattr(LocalEmbeddings, "embed_documents", embed_documents)


@pytest.fixture
def real():
    """A memory on the default embedding model."""
    with Memento() as opened:
        yield opened


@pytest.fixture
def unfitted(monkeypatch):
    """For a test that needs many cases, but not the slow fit to them."""
    monkeypatch.setattr(refit, "refit_if_due", lambda *_, **__: None)


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture(scope="session")
def real_model():
    return local_model(max_tokens=24)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The folder that the built wheel is installed into, without its dependencies."""
    folder = tmp_path_factory.mktemp("wheel")
    root = Path(__file__).parents[1]
    subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", folder, root], check=True)
    install = ["pip", "install", "--no-deps", "--target", folder / "site", *folder.glob("*.whl")]
    subprocess.run([sys.executable, "-m", *install], check=True)
    return folder / "site"


@pytest.fixture
def openai_server():
    with serve() as server:
        yield server
