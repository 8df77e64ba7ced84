"""The answers of a view's cases, each kept once."""

import numpy as np

from langchain_memento.index import keys
from langchain_memento.index.arrays import Arrays, Column, Numbers, Positions, Texts, Whole, emptied
from langchain_memento.index.vectors import packed, unpacked
from langchain_memento.ranking.evidence import Answer


class Answers(Whole):
    def __init__(self, width: int) -> None:
        self._numbers, self._texts, self._keys = Numbers(), Texts(), Texts()
        self._vectors = Column(np.int16, width)

    def number(self, answer: Answer, *, retracted: bool) -> int:
        """A `retracted` answer has a borrowed vector, which another case must not inherit."""
        key = keys.key("retracted" if retracted else "answer", answer.text)
        if key not in self._numbers:
            self._numbers[key] = self._texts.add(answer.text)
            self._keys.add(answer.key)
            self._vectors.append(packed(answer.vector))
        return self._numbers[key]

    def get(self, numbers: set[int]) -> dict[int, Answer]:
        at = np.fromiter(numbers, np.int64, len(numbers))
        vectors = unpacked(self._vectors.all[at])
        found = map(Answer, self._texts.texts(at), self._keys.texts(at), vectors)
        return dict(zip(numbers, found, strict=True))


def only(arrays: Arrays, name: str, numbers: Positions) -> Arrays:
    """The arrays of the `Answers` of this name, with nothing left of the other answers."""
    vectors = arrays[f"{name}.vectors"]
    kept = np.isin(np.arange(len(vectors)), numbers)
    listed = kept[arrays[f"{name}.numbers.values"]]
    return {
        **emptied(arrays, f"{name}.texts", kept),
        **emptied(arrays, f"{name}.keys", kept),
        f"{name}.vectors": vectors * kept[:, None],
        f"{name}.numbers.keys": arrays[f"{name}.numbers.keys"][listed],
        f"{name}.numbers.values": arrays[f"{name}.numbers.values"][listed],
    }
