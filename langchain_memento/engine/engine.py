"""What all views of one memory share: the store, the embedder, the indexes and the settings."""

import logging
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from langchain_core.embeddings import Embeddings

from langchain_memento import language
from langchain_memento.arguments.retention import Retention
from langchain_memento.concurrency.background import Background
from langchain_memento.engine.topic import FollowUps
from langchain_memento.errors import InvalidValueError, ModelError
from langchain_memento.index.indexes import Indexes
from langchain_memento.language import telling
from langchain_memento.models.embeddings import Embedder, LocalEmbeddings, Signature, default_model
from langchain_memento.models.onnx import DEFAULT_MODEL
from langchain_memento.models.verifier import Verifier
from langchain_memento.results import Scope
from langchain_memento.store.database import Location
from langchain_memento.store.rows import Read
from langchain_memento.store.snapshot import Snapshot
from langchain_memento.store.store import Store
from langchain_memento.store.transaction import Transaction

logger = logging.getLogger("langchain_memento")

Reranker = Callable[[str, list[str]], Sequence[float]]

_READS_WAIT = 1.0  # seconds, so that another process that follows the log sees them


@dataclass(frozen=True)
class Settings:
    window: int
    half_life: int | None
    importance_weight: float
    reranker: Reranker | None
    retention: Retention
    verifier: Verifier | None
    languages: language.Languages | None


def languages_of(snapshot: Snapshot) -> language.Languages:
    return tuple(snapshot.setting("languages") or language.ENGLISH)


class Engine:
    def __init__(
        self, location: Location | None, embeddings: Embeddings | None, settings: Settings
    ) -> None:
        self.settings = settings
        given = None if embeddings is None else Embedder(embeddings)
        self.store = Store(location, settings.retention)
        # Also runs at exit, so a program that never closes still logs its last reads.
        self._close_store = weakref.finalize(self, self.store.close)
        with self.store.read() as snapshot:
            stored, self.languages = snapshot.setting("embedder"), languages_of(snapshot)
        if settings.languages and set(settings.languages) != set(self.languages):
            self._take_languages(settings.languages, is_new=not stored)
        self.embedder = given or self._own_model(stored and Signature(**stored))
        self.follow_ups = FollowUps(self.embedder)
        self.background = Background()
        self._logging = Background(self.background)  # It may wait long for a view's lock.
        self.indexes = Indexes(self.store, self.background, self.embedder.clear, self.languages)
        self.after_write: Callable[[Scope], None] | None = None
        self._signature: Signature | None = None
        self._accepted: object = None
        self._has_warned = False
        if stored and stored["name"] != self.embedder.name:
            self.signature()  # worth loading the model now, to refuse it early

    def _take_languages(self, wanted: language.Languages, *, is_new: bool) -> None:
        """A memory can change its languages as long as nothing was ever embedded in it."""
        if not is_new:
            raise InvalidValueError(
                f"this memory's languages are {', '.join(self.languages)}; leave out the languages"
                " to open it, or change them with Memento.reembed(location, languages=...)"
            )
        with self.store.write() as transaction:
            transaction.set_setting("languages", wanted)
        self.languages = wanted

    def _own_model(self, stored: Signature | None) -> Embedder:
        """Only a name with a slash can be a sentence-transformers repository or folder."""
        name = default_model(self.languages)
        if not stored or stored.name == name or stored.service or "/" not in stored.name:
            return Embedder(LocalEmbeddings(name))
        embedder = Embedder(LocalEmbeddings(stored.name))
        try:
            embedder.signature(stored)
        except ModelError as error:
            raise InvalidValueError(
                f"this memory was embedded with {stored.name}; pass that model as embeddings=,"
                f" since it cannot be loaded by name ({error})"
            ) from error
        return embedder

    def reads(self, text: str) -> bool:
        """Whether our model reads the text's language. This may call it.

        A model that the user chose is trusted with the languages that they named.
        """
        is_trusted = self.languages != language.ENGLISH and self.embedder.name != DEFAULT_MODEL
        return is_trusted or language.is_english(text) or self.embedder.is_multilingual

    def warn_if_unread(self, text: str) -> None:
        if self._has_warned or telling.lead(text) > telling.PLAINLY_FOREIGN:
            return
        if not self.reads(text):
            self._has_warned = True
            logger.warning(
                "%s reads only English, so text in other languages is matched by its words alone."
                " Set this memory up for them: Memento.reembed(location, languages=['de', 'en']),"
                " or `memento reembed --languages de,en`, with your own languages' codes.",
                self.embedder.name,
            )

    @property
    def unrelated(self) -> float:
        """The cosine that our embedding model gives unrelated texts."""
        return self.model().unrelated

    def model(self) -> Signature:
        """Measures our embedding model, once. Never make the first call inside a transaction."""
        if self._signature is None:
            with self.store.read() as snapshot:
                stored = snapshot.setting("embedder")
            self._signature = self.embedder.signature(stored and Signature(**stored))
            self.require(stored)
        return self._signature

    def signature(self) -> Signature:
        """Our embedding model, checked against the one that made the stored vectors."""
        with self.checked() as (_, signature):
            return signature

    @contextmanager
    def checked(self) -> Iterator[tuple[Snapshot, Signature]]:
        """A snapshot whose vectors are our model's."""
        model = self.model()
        with self.store.read() as snapshot:
            self.require(snapshot.setting("embedder"))
            yield snapshot, model

    def require(self, stored: Any) -> None:
        """Refuses our model if the database notes another."""
        assert self._signature
        if stored and stored is not self._accepted:
            self._signature.require(Signature(**stored))
            self._accepted = stored

    @contextmanager
    def writing(self, scope: Scope, *, tenant: bool = False) -> Iterator[Transaction]:
        """A transaction that may store our model's vectors. The first one notes the model."""
        self.model()
        if self._accepted is None and self.store.on_postgres:
            # Every tenant's writes would wait for this row, however long the first import took.
            with self.store.write_aside("embedder") as transaction:
                self.claim(transaction)
        with self.store.write(scope, tenant=tenant) as transaction:
            self.claim(transaction)
            yield transaction

    def claim(self, transaction: Transaction) -> None:
        """Notes our model, or refuses if another got there first."""
        assert self._signature
        stored = transaction.head.embedder
        if not stored:
            transaction.offer_setting("embedder", asdict(self._signature))
            stored = transaction.setting("embedder")
        self.require(stored)

    def note_read(self, read: Read) -> None:
        if self.store.note_read(read):
            self._logging.submit("logging reads", None, self.store.flush_reads)
        else:
            self._logging.submit_later("logging reads", self.store.flush_reads, _READS_WAIT)

    def close(self) -> None:
        self.background.finish()
        self._logging.finish()
        self.indexes.close()
        self.embedder.clear()
        self._close_store()
