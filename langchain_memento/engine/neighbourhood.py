"""Makes the neighbourhood that ranking works on, without what every question in it shares."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from langchain_memento.language import preambles
from langchain_memento.language.contrasts import attachments
from langchain_memento.ranking.evidence import Neighbour, Neighbourhood, Question
from langchain_memento.ranking.overlap import Floats
from langchain_memento.store.rows import Vectors

_EMBEDDED_AGAIN = 32

Embed = Callable[[Sequence[str]], list[Vectors]]


def neighbourhood(
    query: Question, vector: Floats, found: list[Neighbour], unrelated: float, embed: Embed
) -> Neighbourhood:
    """A question about other pictures or files is no neighbour, however it is worded.

    A preamble makes all questions look alike. So the query and its nearest questions are then
    embedded again without it.
    """
    attached = attachments(query.text)
    found = [one for one in found if attachments(one.question.text) == attached]
    if not preambles.may_have_one(query.text):
        return Neighbourhood(query, vector, found, unrelated)
    nearest = sorted(found, key=lambda one: -float(one.vector @ vector))[:_EMBEDDED_AGAIN]
    preamble = preambles.preamble(query.text, [one.question.text for one in nearest])
    if not preamble:
        return Neighbourhood(query, vector, found, unrelated)
    texts = [
        preambles.without(preamble, one.text) for one in (query, *(n.question for n in nearest))
    ]
    vectors = [matrix[0] for matrix in embed(texts)]
    bare = list(map(_reworded, nearest, texts[1:], vectors[1:]))
    return Neighbourhood(Question.of(texts[0]), vectors[0], bare, unrelated)


def _reworded(neighbour: Neighbour, text: str, vector: Vectors) -> Neighbour:
    question = replace(Question.of(text), key=neighbour.question.key)
    return Neighbour(
        question, vector, [replace(vote, question=question) for vote in neighbour.votes]
    )
