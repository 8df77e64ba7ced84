"""Keeps NumPy's matrix library on one thread while memory ranks.

Our matrices are too small to gain from more. And OpenBLAS's threads wait for each other, so where
other work has taken the cores, they make a recall several times slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from langchain_memento.concurrency import forks


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """The setting is the whole process's, so callers take turns.

    Use it around brief arithmetic only, and never around a model, a database or another lock.
    """
    with forks.briefly, _libraries().limit(limits=1):
        yield
