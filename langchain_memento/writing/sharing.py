"""Copies of a case that cross between a user's view and the shared one."""

import hashlib
import warnings
from collections.abc import Mapping
from typing import Any

from langchain_memento.arguments import checks
from langchain_memento.errors import InvalidValueError
from langchain_memento.models.embeddings import Embedder
from langchain_memento.results import Scope
from langchain_memento.store.rows import Draft, Rating, Relation, Row
from langchain_memento.store.transaction import Transaction
from langchain_memento.writing import drafts

_CALLER_OF_PUBLISH = 4  # frames up from `published`


def override(transaction: Transaction, scope: Scope, shared: Row) -> int:
    """Store a private case, under the same id, about the answer that the shared one gives."""
    draft = _copy(shared, {"id": shared.id, "metadata": shared.metadata})
    _keep_answer_only(draft)
    _keep_date(draft, shared)
    draft.expires, draft.rating = shared.expires, None
    transaction.remove_expired(scope)
    pk = transaction.insert(scope, draft, "feedback")
    transaction.link(pk, Relation.OVERRIDES, shared.pk)
    for source in transaction.targets(shared.pk, Relation.COPY_OF):
        transaction.link(pk, Relation.COPY_OF, source)
    return pk


def published(
    embedder: Embedder,
    source: Row,
    input: str | None,
    output: str | None,
    options: Mapping[str, Any],
) -> tuple[Draft, bool]:
    """Returns the shared copy, and whether it still holds one of its source's texts."""
    if source.scope.shared:
        raise InvalidValueError(f"the case {source.id!r} is already shared")
    if source.case.get("follow_up") and input is None:
        raise InvalidValueError(
            f"the input of {source.id!r} means nothing without the conversation before it;"
            " pass input= with a question that stands alone"
        )
    draft = _copy(source, options)
    for part, text in (("input", input), ("output", output)):
        if text is not None:
            # The wrong answer and the steps may hold the very words that were taken out.
            _keep_answer_only(draft)
            draft.case.pop("steps", None)
            draft.body[part] = checks.text(part, text)
            draft.vectors[part] = embedder.gists([draft.body[part]])[0]
    if output is not None:
        if source.rating and source.rating.reward < 0.5 and not source.rating.correction:
            warnings.warn(
                f"the case {source.id!r} was rated bad and has no correction, but the text in"
                " output= is published as a good answer; check that it is right",
                stacklevel=_CALLER_OF_PUBLISH,
            )
        draft.rating = Rating(draft.at, 1.0)
    if options.get("at") is None:
        _keep_date(draft, source)
    # The same state published again gets the same id, so a retry is a no-op.
    content = (source.pk, source.rated, draft.digest, draft.body)
    draft.digest = hashlib.sha256(repr(content).encode()).hexdigest()
    draft.id = draft.digest[:32]
    originals = {
        source.case["input"],
        source.case["output"],
        source.rating and source.rating.correction,
    }
    verbatim = not originals.isdisjoint([draft.case["input"], draft.case["output"]])
    if verbatim and source.expires is not None:
        draft.expires = min(source.expires, draft.expires or source.expires)
    return draft, verbatim


def _copy(case: Row, options: Mapping[str, Any]) -> Draft:
    """The case's texts, rating and vectors, without its conversation, metadata or note."""
    draft = drafts.unrated_case(
        case.case["input"], case.case["output"], case.case.get("steps"), None, options
    )
    draft.vectors = {part: vectors for part, vectors in case.vectors.items() if part != "topic"}
    draft.rating = case.rating and Rating(draft.at, case.rating.reward, case.rating.correction)
    return draft


def _keep_date(draft: Draft, source: Row) -> None:
    """Dates a copy as its source. Its lifetime and its rating still count from now."""
    draft.arrived, draft.at = draft.at, source.at


def _keep_answer_only(draft: Draft) -> None:
    """Make a correction the case's good output, in place of the one that it corrected."""
    if draft.rating and draft.rating.correction:
        draft.body = {"input": draft.case["input"], "output": draft.rating.correction}
        draft.vectors["output"] = draft.vectors.pop("correction")
        draft.rating = Rating(draft.at, 1.0)
