"""Groups the questions whose answers people rated bad into topics."""

from dataclasses import dataclass

import numpy as np

from langchain_memento.ranking import overlap
from langchain_memento.results import Record
from langchain_memento.store import across
from langchain_memento.store.desk import results
from langchain_memento.store.snapshot import Snapshot

RATINGS = 2000  # how many of the latest are grouped
_TOPICS, _EXAMPLES = 8, 5
# The least rescaled cosine between a topic's central question and its others. It is not fitted.
_SAME_TOPIC = 0.6


@dataclass(frozen=True)
class Topic:
    """Counts a topic's `rated` answers, the `bad` ones, and the `users` who got those."""

    examples: list[Record]
    users: int
    bad: int
    rated: int


def most_failed(snapshot: Snapshot, tenant: str, since: int) -> list[Topic]:
    """Each next topic is centred on the failure that is near the most failures still left."""
    rated = results.latest(snapshot, tenant, since, RATINGS)
    is_bad = np.array([one.is_bad for one in rated], bool)
    if not is_bad.any():
        return []
    vectors = np.stack([one.vector for one in rated])
    unrelated = snapshot.setting("embedder")["unrelated"]
    cosines = overlap.rescaled(vectors[is_bad] @ vectors.T, unrelated)
    failures = np.flatnonzero(is_bad)
    near = cosines >= _SAME_TOPIC
    near[np.arange(len(failures)), failures] = True  # even a question whose vector is zero
    left, topics = np.ones(len(rated), bool), list[Topic]()
    while len(topics) < _TOPICS and (left & is_bad).any():
        centre = int(((near & left & is_bad).sum(axis=1) * left[failures]).argmax())
        members = near[centre] & left
        failed = np.flatnonzero(members & is_bad)
        nearest = [rated[at] for at in failed[np.argsort(-cosines[centre, failed], kind="stable")]]
        pks = [one.pk for one in nearest[:_EXAMPLES]]
        rows = {row.pk: row for row in across.rows(snapshot, pks, vectors=False)}
        users = len({one.view for one in nearest})
        topics.append(
            Topic([rows[pk].record() for pk in pks], users, len(failed), int(members.sum()))
        )
        left &= ~members
    return topics
