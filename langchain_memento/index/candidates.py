"""Gathers the turns worth scoring for a query, wherever the view's index is."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from langchain_memento.index import keys, words
from langchain_memento.index.arrays import Positions
from langchain_memento.index.postgres.turns import PostgresTurns
from langchain_memento.index.turns import Holders, Totals, TurnIndex
from langchain_memento.language import splitting
from langchain_memento.ranking import kinds, overlap
from langchain_memento.ranking.turns import Pool, TurnQuery
from langchain_memento.store.rows import Vectors

_FROM_EACH_SEARCH = 30  # on LoCoMo's conversations 0 to 4, 100 found no more
_WITH_NEIGHBOURS = 10  # of the nearest turns, which bring the turns beside them
_LONGEST_ANSWER = 20  # the assistant's turns in a row that the next message is sought behind

# A view's turns, each known by its place in the order of indexing.
Turns = TurnIndex | PostgresTurns


def gather(
    index: Turns, query: TurnQuery, count: int, hidden: Set[int]
) -> tuple[Positions, Pool] | None:
    """The pool's pks, and the pool: at least `count` candidates, where there are so many."""
    totals = index.totals()
    if not count or totals is None:
        return None
    terms = list(words.counted(query.terms))
    holders = index.holders(terms, query.tags)
    rarity = np.array([words.rarity(one.total, totals.turns) for one in holders])
    left_out = index.places(hidden)
    wanted = max(count, _FROM_EACH_SEARCH) + len(left_out)
    near = index.nearest(query.vector, wanted, query.tags, None)
    best = [_by_words(holders, rarity, totals, wanted), near[: _WITH_NEIGHBOURS + len(left_out)]]
    if query.period:
        best.append(index.nearest(query.vector, wanted, query.tags, query.period))
    beside = index.around(np.concatenate(best))[:, 1:].ravel()
    candidates = np.setdiff1d(np.concatenate([*best, near, beside]), [-1, *left_out])
    if query.tags:
        candidates = candidates[index.passing(candidates, query.tags)]
    if not len(candidates):
        return None
    around = index.around(candidates)
    members = np.append(candidates, np.setdiff1d(around[around >= 0], candidates))
    order = members.argsort()
    details = index.details(members, terms, query.vector)
    traits = details.traits.copy()
    if query.knows_kinds:
        traits["statement"] = kinds.with_unread(traits["statement"], details.vectors)
    lengths, addressed = traits["length"][:, None], [keys.key("speaker", s) for s in query.speakers]
    return details.pks, Pool(
        query=query,
        traits=traits,
        around=np.where(around < 0, -1, order[members[order].searchsorted(around)]),
        vectors=details.vectors,
        meaning=overlap.rescaled(details.vectors @ query.vector, query.unrelated),
        words=rarity * words.saturated(details.counts, lengths, totals.mean_length),
        rarity=rarity,
        is_code=np.array([splitting.is_code(term) for term in query.terms], bool),
        addressed=(traits["speaker"][:, None] == addressed).any(axis=1),
    )


def next_messages(index: Turns, pks: Set[int], vector: Vectors) -> dict[int, int]:
    """For each of these turns that is the assistant's, the session's next turn that is not."""
    found: dict[int, int] = {}
    places, answers = np.array(index.places(pks), np.int64), None
    for _ in range(_LONGEST_ANSWER):
        if not len(places):
            break
        turns = index.details(places, (), vector)
        goes_on = turns.traits["by_assistant"]
        if answers is None:
            answers = turns.pks
        else:
            found.update(zip(answers[~goes_on].tolist(), turns.pks[~goes_on].tolist(), strict=True))
        following = index.around(places[goes_on])[:, 2]
        answers, places = answers[goes_on][following >= 0], following[following >= 0]
    return found


def _by_words(
    holders: Sequence[Holders], rarity: NDArray[Any], totals: Totals, count: int
) -> Positions:
    """Of equals, the latest."""
    sizes = [len(one.places) for one in holders]
    if not any(sizes):
        return np.empty(0, np.int64)
    places, counts, lengths = (np.concatenate([one[n] for one in holders]) for n in (1, 2, 3))
    scores = np.repeat(rarity, sizes) * words.saturated(counts, lengths, totals.mean_length)
    places, owners = np.unique(places, return_inverse=True)
    return np.asarray(places[np.bincount(owners, scores).argsort(kind="stable")[-count:]])
