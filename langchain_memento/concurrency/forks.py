"""Keeps a memory working in each worker of a web server that forks after opening it."""

import os
import threading
import weakref


class Aware:
    """A base class for objects that must be told when the process forks.

    A child process gets none of its parent's threads, and must not use its parent's connections. A
    subclass overrides the hooks that it needs: `before_fork` runs first, and then `in_parent` or
    `in_child` runs in each process.
    """

    def __init__(self) -> None:
        with _lock:
            _aware.add(self)

    def before_fork(self) -> None: ...

    def in_parent(self) -> None: ...

    def in_child(self) -> None: ...


_aware: weakref.WeakSet[Aware] = weakref.WeakSet()
_told: list[Aware] = []
_lock = threading.RLock()

# A fork waits for this lock last of all, so its holder must not wait for any other.
briefly = threading.RLock()


def _before() -> None:
    _lock.acquire()
    _told[:] = _aware
    for one in _told:
        one.before_fork()
    briefly.acquire()


def _after(*, child: bool) -> None:
    try:
        briefly.release()
        while _told:
            one = _told.pop()
            (one.in_child if child else one.in_parent)()
    finally:
        _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before,
        after_in_parent=lambda: _after(child=False),
        after_in_child=lambda: _after(child=True),
    )
