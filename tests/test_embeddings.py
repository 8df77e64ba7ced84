import math

import pytest

from langchain_memento import LocalEmbeddings, Memento, MementoError
from tests.doubles import ToyEmbeddings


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
