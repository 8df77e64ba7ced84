"""Finds the turns that a follow-up, such as "yes please", refers to."""

from dataclasses import dataclass

import numpy as np

from langchain_memento import language
from langchain_memento.models.embeddings import gist, unit
from langchain_memento.results import Scope
from langchain_memento.store.rows import Row, Vectors
from langchain_memento.store.snapshot import Snapshot

_TURNS_BACK = 12


@dataclass(frozen=True)
class Topic:
    """What a follow-up refers to: the last exchange, and the turns back to a full question."""

    turns: list[Row]

    @property
    def vector(self) -> Vectors:
        """The last turn counts double, since "yes please" answers that one."""
        gists = [gist(turn.vectors["text"])[0] for turn in self.turns]
        return unit(np.asarray(gists[-1] + unit(np.sum(gists[:-1] or gists, axis=0)) / 2))

    @property
    def text(self) -> str:
        return " ".join(turn.turn["text"][: language.CHUNK_CHARACTERS] for turn in self.turns)


def topic_of(snapshot: Snapshot, scope: Scope, session: str | None, text: str) -> Topic | None:
    if session is None or not language.is_follow_up(text):
        return None
    turns = snapshot.last_turns(scope, session, _TURNS_BACK)
    while len(turns) > 2 and turns[-2].turn["text"] == text and not language.is_assent(text):
        turns = turns[:-2]  # asked again, it refers to what it did the first time
    start = max(len(turns) - 2, 0)
    while start >= 2 and language.is_follow_up(turns[start].turn["text"]):
        start -= 2
    return Topic(turns[start:]) if turns else None
