"""Says what to install when a library of the "tabular" extra is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from langchain_memento.errors import MissingExtraError


@contextmanager
def needing_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'MementoClassifier needs the "tabular" extra ({error}): pip install scikit-learn'
            ' pandas lime matplotlib, or pip install ".[tabular]" in a checkout'
            " of langchain-memento"
        ) from error
