"""What callers get back."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from langchain_core.messages import BaseMessage


@dataclass(frozen=True, slots=True)
class Record:
    """One stored turn or case. Text fields of the other kind are empty.

    `owner` is the user's id, or `None` for the root and shared views. `case_id` names
    the case that a turn was recorded with.
    """

    id: str
    kind: str
    owner: str | None
    shared: bool
    at: datetime
    metadata: dict[str, Any]
    importance: float
    expires_at: datetime | None
    session_id: str | None
    text: str = ""
    speaker: str = ""
    case_id: str | None = None
    input: str = ""
    output: str = ""
    steps: list[Any] | None = None
    reward: float | None = None
    correction: str | None = None
    note: str | None = None


@dataclass(frozen=True, slots=True)
class Recalled:
    """A record that fits a query. A higher `score` is better, and its `parts` add up to it.

    A case also has its `answer`, the `confidence` that following it gives a good answer
    to this query, the `signals` behind that confidence, and `why`, in a sentence.
    """

    record: Record
    score: float
    parts: dict[str, float]
    confidence: float | None = None
    answer: str | None = None
    signals: dict[str, float] = field(default_factory=dict)
    why: str = ""


@dataclass(frozen=True, slots=True)
class Suggestion:
    """The one best answer, or `None` with a confidence of 0 when memory abstains."""

    answer: str | None
    confidence: float
    source: Literal["memory", "prior"] | None
    evidence: list[Recalled]


@dataclass(frozen=True, slots=True)
class Context:
    """All that a prompt should get: recalled `text`, and the window as `messages`.

    Pass it to `record`, so that memory knows what the answer was shown.
    """

    text: str
    messages: list[BaseMessage]
    cases: list[Recalled]
    turns: list[Recalled]
    window: list[Record]
    tokens: int
    # The view that it was read from, and how often that view had been erased.
    _origin: tuple["Scope", int] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Event:
    """One line of the log. It holds ids and numbers, never a user's text."""

    seq: int
    at: datetime
    type: str
    owner: str | None
    record_id: str | None
    kind: str | None
    tier: str | None
    importance: float | None
    reason: str
    details: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Stats:
    """Counts of a view's own records, and this process's latest background failure."""

    turns: int
    cases: int
    rated: int
    corrected: int
    embedding_model: str | None
    background_error: str | None


@dataclass(frozen=True, slots=True)
class Scope:
    """Names a view. The empty string, which no caller may use, is the default tenant or user."""

    tenant: str = ""
    user: str = ""
    shared: bool = False

    @property
    def visible(self) -> tuple["Scope", ...]:
        """The views whose cases this one sees, its own first."""
        return (self,) if self.shared else (self, Scope(self.tenant, shared=True))
