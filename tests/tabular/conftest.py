import pytest

from langchain_memento.tabular import MementoClassifier
from tests.tabular.loans import loans, pipeline


@pytest.fixture(scope="session")
def frozen():
    return pipeline().fit(*loans(600, seed=0))


@pytest.fixture(scope="session")
def taught(frozen):
    """Shared by the tests that only read."""
    with MementoClassifier(frozen).fit(*loans(800, seed=1)) as memory:
        yield memory
