"""Keeps what was recalled for a run, so that each of its model calls starts with the same text.

A changed start misses the provider's prompt cache, and Claude refuses the thinking blocks that
follow it. Recalled text must stay out of checkpoints, so it is kept in this process only.
"""

import threading
from collections import OrderedDict

from langchain_memento.results import Context, Scope

# The view, the session, the filter as JSON, the question, and a name for the run.
Key = tuple[Scope, str, str, str, str]

_MOST_RUNS = 1024  # a run that fails or is abandoned is never released


class HeldContexts:
    def __init__(self) -> None:
        self._contexts: OrderedDict[Key, Context] = OrderedDict()
        self._lock = threading.Lock()

    def keep(self, key: Key, context: Context) -> None:
        with self._lock:
            self._contexts[key] = context
            while len(self._contexts) > _MOST_RUNS:
                self._contexts.popitem(last=False)

    def take(self, key: Key) -> Context | None:
        with self._lock:
            return self._contexts.pop(key, None)

    def __reduce__(self) -> tuple[type["HeldContexts"], tuple[()]]:
        return HeldContexts, ()  # a copy of an adapter has no runs under way
