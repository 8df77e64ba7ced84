import pytest

from examples.chatbot import local_model
from langchain_memento import Memento
from tests.doubles import ScriptedModel, ToyEmbeddings
from tests.openai_server import serve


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


@pytest.fixture
def real():
    """A memory on the default embedding model."""
    with Memento() as opened:
        yield opened


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture(scope="session")
def real_model():
    return local_model(max_tokens=24)


@pytest.fixture
def openai_server():
    with serve() as server:
        yield server
