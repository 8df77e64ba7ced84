"""The adapter for LangGraph's long-term store."""

import asyncio
import copy
import hashlib
import json
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from langchain_memento.arguments import checks
from langchain_memento.errors import InvalidTypeError, MissingExtraError
from langchain_memento.items.index import ItemIndex, Namespace, value_filter
from langchain_memento.memento import Memento
from langchain_memento.store import removal
from langchain_memento.store.rows import Draft, Row
from langchain_memento.writing import drafts

try:
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        TTLConfig,
        get_text_at_path,
    )
except ImportError as error:
    raise MissingExtraError(
        'MementoStore needs the "agents" extra: pip install "langchain>=1.7,<2",'
        ' or pip install ".[agents]" in a checkout of langchain-memento'
    ) from error


class MementoStore(BaseStore):
    """A durable LangGraph store inside one view, searched with the memory's embedding model.

    Args:
        fields: The paths in a value to embed, as in `IndexConfig`. By default, all of it.
        ttl: LangGraph's `default_ttl`, in minutes, and `refresh_on_read`.
    """

    supports_ttl = True

    def __init__(
        self, memento: Memento, *, fields: Sequence[str] = ("$",), ttl: TTLConfig | None = None
    ) -> None:
        if not isinstance(memento, Memento):
            raise InvalidTypeError(f"expected a Memento, got {type(memento).__name__}")
        if not isinstance(ttl, dict | None):
            raise InvalidTypeError('ttl must be a dict, such as {"default_ttl": 60} for an hour')
        self._engine, self._scope, self._writer = memento._engine, memento._scope, memento._writer
        self._fields = _paths("fields", fields)
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch. Its puts commit together."""
        ops = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        if puts := {_key(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}:
            self._put(puts)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return self._get(op)
        if isinstance(op, SearchOp):
            return list(self._search(op))
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        raise InvalidTypeError(f"a store has no operation {type(op).__name__}")

    def _index(self) -> AbstractContextManager[ItemIndex]:
        return self._engine.indexes.rows(self._scope, ItemIndex, self._engine.signature().width)

    def _get(self, op: GetOp) -> Item | None:
        with self._engine.store.read() as snapshot:
            row = snapshot.keyed(self._scope, "item", _key(op.namespace, op.key))
        if row and op.refresh_ttl:
            self._refresh([row])
        return Item(**_fields(row)) if row else None

    def _search(self, op: SearchOp) -> list[Item]:
        admits = value_filter(op.filter)
        query = self._engine.embedder.gists([op.query])[0][0] if op.query else None
        with self._index() as index:
            rows = index.under(tuple(op.namespace_prefix))
            if op.filter:
                rows = [row for row in rows if admits(row.body["value"])]
            found = [(row, None) for row in rows] if query is None else index.ranked(rows, query)
        page = found[_page(op)]
        if op.refresh_ttl:
            self._refresh([row for row, _ in page])
        return [SearchItem(**_fields(row), score=score) for row, score in page]

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        with self._index() as index:
            found = {
                namespace[: op.max_depth]
                for namespace in index.namespaces
                if all(_matches(namespace, condition) for condition in op.match_conditions or ())
            }
        return sorted(found)[_page(op)]

    def _refresh(self, rows: list[Row]) -> None:
        if pks := [row.pk for row in rows if row.body["ttl"] is not None]:
            with self._engine.store.write(self._scope) as transaction:
                for row in transaction.by_pk(self._scope, pks):
                    transaction.set_expiry(row.pk, checks.expiry(checks.now(), row.body["ttl"]))

    def _put(self, puts: dict[str, PutOp]) -> None:
        new = {key: self._draft(key, op) for key, op in puts.items() if op.value is not None}
        self._writer.embed(list(new.values()))
        with self._writer.transaction() as transaction:
            for key in puts:
                old = transaction.keyed(self._scope, "item", key)
                if draft := new.get(key):
                    draft.at = checks.now()
                    draft.expires = checks.expiry(draft.at, draft.body["ttl"])
                    draft.body["created"] = old.body["created"] if old else draft.at
                    transaction.insert(self._scope, draft, "put")
                elif old:
                    removal.forget(transaction, self._scope, old.id)

    def _draft(self, key: str, op: PutOp) -> Draft:
        """Its times are set later, under the write lock."""
        if not isinstance(op.value, Mapping):
            raise InvalidTypeError(f"an item's value must be a dict, got {type(op.value).__name__}")
        value = checks.as_json("an item's value", dict(op.value), checks.MAX_TEXT_BYTES)
        paths = self._fields if op.index is None else _paths("index", op.index or ())
        texts = [text for path in paths for text in get_text_at_path(value, path) if text.strip()]
        body = {
            "namespace": list(op.namespace),
            "key": op.key,
            "value": value,
            "texts": texts,
            # LangGraph counts in minutes, and we in seconds.
            "ttl": None if op.ttl is None else checks.duration("ttl", op.ttl) * 60 / 1_000_000,
        }
        id = uuid.uuid4().hex
        return Draft(
            id=id,
            kind="item",
            key=key,
            tier="long",
            at=0,
            expires=None,
            importance=drafts.DEFAULT_IMPORTANCE,
            metadata={},
            session=None,
            body=body,
            digest=id,
        )


def _key(namespace: Namespace, key: str) -> str:
    joined = json.dumps([*namespace, key], ensure_ascii=False)
    encoded = checks.text("the namespace and key", joined, checks.MAX_METADATA_BYTES).encode()
    # PostgreSQL cannot index a long key. The record's body has it in full.
    return joined if len(encoded) <= checks.MAX_NAME_BYTES else hashlib.sha256(encoded).hexdigest()


def _paths(label: str, paths: object) -> list[str]:
    if not isinstance(paths, list | tuple):
        raise InvalidTypeError(f'{label} must be a list of paths, such as ["text"]')
    return [checks.name(f"a path in {label}", path) for path in paths]


def _page(op: SearchOp | ListNamespacesOp) -> slice:
    start = checks.count("offset", op.offset)
    return slice(start, start + checks.count("limit", op.limit))


def _matches(namespace: Namespace, condition: MatchCondition) -> bool:
    path, spare = condition.path, len(namespace) - len(condition.path)
    labels = namespace if condition.match_type == "prefix" else namespace[spare:]
    return spare >= 0 and all(p in ("*", label) for p, label in zip(path, labels, strict=False))


def _fields(row: Row) -> dict[str, Any]:
    return {
        "namespace": tuple(row.body["namespace"]),
        "key": row.body["key"],
        "value": copy.deepcopy(row.body["value"]),
        "created_at": checks.to_datetime(row.body["created"]),
        "updated_at": checks.to_datetime(row.at),
    }
