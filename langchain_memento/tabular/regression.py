"""The kernel regression over one period's cases, on a FAISS index of their vectors."""

import faiss
import numpy as np

from langchain_memento.ranking.tables import residuals
from langchain_memento.ranking.tables.columns import Doubles, Encoding, Integers, Table
from langchain_memento.store.rows import Vectors
from langchain_memento.tabular.method import SHOWN, Opinion

_HELD_OUT = 1000
_NUMBERS_AT_ONCE = 2**19
# Weights of the distance by label and by value. Unless another saves a clear amount of error,
# the first is used, or the second while there are too few labels to place the bins.
_BLENDS = ((1.0, 0.3), (0.3, 1.5), (1.0, 6.0))
_CLEAR_GAIN = 1.0
_ENOUGH_LABELS = 100
_SPACINGS = 100
_WIDEST_SPACING = 1.5


def _scale(vectors: Vectors, sample: Integers) -> float:
    """In a wide table all rows are far apart. Shrinks it until a usual neighbour counts as near."""
    if len(sample) < _SPACINGS / 2:
        return 1.0
    distances, _ = faiss.knn(vectors[sample], vectors, 2)
    usual = float(np.sqrt(np.median(distances[:, 1])))
    return _WIDEST_SPACING / max(usual, _WIDEST_SPACING)


class Regression:
    """Its distance, and how far it is trusted, are chosen by leaving out each of some cases.

    With `recalibrate`, it starts from what the model's probabilities mean among these cases.
    """

    def __init__(self, cases: Table, labels: Integers, *, recalibrate: bool) -> None:
        self._encoding = Encoding(cases, labels)
        self._expected = (
            residuals.Recalibration(cases.probabilities, labels) if recalibrate else np.copy
        )
        errors = residuals.residuals(self._expected(cases.probabilities), labels)
        held_out = np.random.default_rng(0).permutation(len(cases))[:_HELD_OUT]
        trials = []
        usual = _BLENDS[0] if len(cases) >= _ENOUGH_LABELS else _BLENDS[1]
        for blend in _BLENDS:
            vectors = self._encoding.vectors(cases, *blend)
            scale = _scale(vectors, held_out[:_SPACINGS])
            vectors *= scale
            self._index = faiss.IndexFlatL2(vectors.shape[1])
            self._index.add(vectors)
            corrections, _, _ = self._regress(vectors[held_out], errors, without=held_out)
            trust, gain = residuals.trust(corrections, errors[held_out])
            trials.append((gain + _CLEAR_GAIN * (blend == usual), blend, scale, trust))
        _, self._blend, self._scale, self._trust = max(trials)
        self._index.reset()
        self._members, self._residuals = np.empty(0, np.int64), errors[:0]

    def _vectors(self, table: Table) -> Vectors:
        return self._encoding.vectors(table, *self._blend) * np.float32(self._scale)

    def hold(self, cases: Table, labels: Integers, members: Integers) -> None:
        """Index the cases at these positions, encoding only those that are new."""
        if not np.array_equal(members[: len(self._members)], self._members):
            self._index.reset()
        kept = self._index.ntotal
        if len(added := members[kept:]):
            self._index.add(self._vectors(cases[added]))
            errors = residuals.residuals(self._expected(cases.probabilities[added]), labels[added])
            self._residuals = np.vstack([self._residuals[:kept], errors])
        self._members = members

    def opinion(self, queries: Table) -> Opinion:
        corrections, nearest, similarities = self._regress(self._vectors(queries), self._residuals)
        scores = self._expected(queries.probabilities) + self._trust * corrections
        return Opinion.padded(residuals.normalised(scores), self._members[nearest], similarities)

    def _regress(
        self, queries: Vectors, errors: Doubles, without: Integers | None = None
    ) -> tuple[Doubles, Integers, Doubles]:
        """Corrections, and the nearest cases with their similarities.

        `without` is each query's own position in the index.
        """
        index = self._index
        count = min(residuals.NEIGHBOURS, index.ntotal)
        _, nearest = index.search(queries, count)
        if without is not None:
            own_last = np.argsort(nearest == without[:, None], axis=1, kind="stable")
            nearest = np.take_along_axis(nearest, own_last[:, :-1], axis=1)
        stored = faiss.rev_swig_ptr(index.get_xb(), index.ntotal * index.d).reshape(-1, index.d)
        corrections = np.empty((len(queries), errors.shape[1]))
        similarities = np.empty(nearest[:, :SHOWN].shape)
        step = max(_NUMBERS_AT_ONCE // (count * max(index.d, count)), 1)
        for start in range(0, len(queries), step):
            batch = slice(start, start + step)
            offsets = stored[nearest[batch]] - queries[batch, None]
            weights = residuals.weights(offsets)
            corrections[batch] = np.einsum("qn,qnc->qc", weights, errors[nearest[batch]])
            similarities[batch] = residuals.similarity(np.sum(offsets[:, :SHOWN] ** 2, axis=2))
        return corrections, nearest[:, :SHOWN], similarities
