"""A LangGraph store's items in memory, for search. The database stays the truth."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from langchain_memento.errors import InvalidValueError
from langchain_memento.index.arrays import Column
from langchain_memento.index.base import RowIndex
from langchain_memento.models.embeddings import Vectors
from langchain_memento.store.rows import Row

Namespace = tuple[str, ...]
Test = Callable[[Any], bool]

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class ItemIndex(RowIndex):
    kind = "item"

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.namespaces: dict[Namespace, set[int]] = {}
        self._exact = Column(np.float32, width)  # so that scores are as other stores give them
        self._spans: dict[int, range] = {}

    def _add(self, row: Row) -> int:
        self._keep(row)
        self.namespaces.setdefault(tuple(row.item["namespace"]), set()).add(row.pk)
        if "texts" in row.vectors:
            self._spans[row.pk] = self._exact.extend(row.vectors["texts"])
        return row.pk

    def _remove(self, pk: int, position: int) -> None:
        row = self.rows.pop(pk)
        namespace = tuple(row.item["namespace"])
        self.namespaces[namespace].remove(row.pk)
        if not self.namespaces[namespace]:
            del self.namespaces[namespace]
        self._spans.pop(row.pk, None)

    def under(self, prefix: Namespace) -> list[Row]:
        """Namespace by namespace, in the order in which the items were first put."""
        groups = [
            sorted((self.rows[pk] for pk in pks), key=_created)
            for namespace, pks in self.namespaces.items()
            if namespace[: len(prefix)] == prefix
        ]
        return [row for group in sorted(groups, key=lambda g: _created(g[0])) for row in group]

    def ranked(self, rows: list[Row], query: Vectors) -> list[tuple[Row, float | None]]:
        """By the cosine of each item's best text. Items with no vectors come last."""
        embedded = [row for row in rows if row.pk in self._spans]
        rest = [(row, None) for row in rows if row.pk not in self._spans]
        if not embedded:
            return list(rest)
        spans = [self._spans[row.pk] for row in embedded]
        cosines = self._exact.all[[at for span in spans for at in span]] @ query
        best = np.maximum.reduceat(cosines, np.cumsum([0, *map(len, spans[:-1])]))
        scored = zip(embedded, best.tolist(), strict=True)
        return [*sorted(scored, key=lambda pair: -pair[1]), *rest]


def _created(row: Row) -> tuple[int, int]:
    return row.item["created"], row.pk


def value_filter(filter: Mapping[str, Any] | None) -> Test:
    """LangGraph's filter on an item's value, as a function."""
    tests = {key: _test(wanted) for key, wanted in (filter or {}).items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(key)) for key, test in tests.items())
    )


def _test(wanted: Any) -> Test:
    if isinstance(wanted, dict) and any(str(key).startswith("$") for key in wanted):
        tests = [_comparison(name, other) for name, other in wanted.items()]
        return lambda value: all(test(value) for test in tests)
    if isinstance(wanted, dict):
        return value_filter(wanted)
    if isinstance(wanted, list | tuple):
        tests = list(map(_test, wanted))
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(tests)
            and all(test(one) for test, one in zip(tests, value, strict=True))
        )
    return _comparison("$eq", wanted)


def _comparison(name: str, other: Any) -> Test:
    if name in _EQUALITIES:
        return lambda value: bool(_EQUALITIES[name](value, other))
    if name not in _ORDERS:
        known = ", ".join([*_EQUALITIES, *_ORDERS])
        raise InvalidValueError(f"a filter has no operator {name!r}; there are {known}")
    if np.isnan(bound := _number(other)):
        raise InvalidValueError(f"the filter's {name} compares numbers, got {other!r}")
    return lambda value: bool(_ORDERS[name](_number(value), bound))


def _number(value: Any) -> float:
    """NaN, which no comparison admits, for a field that is missing or is no number."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan
