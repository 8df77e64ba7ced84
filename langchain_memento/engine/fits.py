"""Reads the parameters that a view ranks by from the fits that are stored.

A view's fit has two parts. "bank" is what its own cases tell, each left out in turn. "traffic"
is how its rated exchanges shift that, and "heard" is how many ratings it had been given then.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_memento.ranking import confidence, traffic
from langchain_memento.ranking.confidence import Parameters
from langchain_memento.store.rows import Fit


def bank(fit: Fit | None) -> Parameters | None:
    stored: dict[str, Any] = fit.parameters if fit else {}
    if is_outdated(fit):
        start = confidence.defaults(labels=stored["labels"])
        dense = stored["labels"]
        return replace(start, noise=stored["noise"], dense=dense, uneven=float(not dense))
    return Parameters(**stored["bank"]) if "bank" in stored else None


def is_outdated(fit: Fit | None) -> bool:
    """Whether release 0.1.0 made the fit. Its weights were for other signals."""
    return fit is not None and "weights" in fit.parameters


def parameters(fits: Sequence[Fit]) -> Parameters:
    """The bank with the most ratings gives the weights, and each view's traffic shifts them."""
    largest = max(fits, key=lambda fit: fit.ratings, default=None)
    found = bank(largest) or confidence.defaults()
    for fit in fits:
        found = traffic.shifted(found, fit.parameters.get("traffic", {}))
    has_traffic = any(fit.parameters.get("traffic") for fit in fits)
    return replace(found, untried=not (found.dense or has_traffic))
