import re

import pytest

from langchain_memento import Memento


@pytest.fixture
def memory(path, toy):
    """Its redactor hides numbers of five digits, and needs no model."""
    with Memento(path, embeddings=toy, redactor=lambda t: re.sub(r"\d{5}", "[ID]", t)) as opened:
        yield opened
