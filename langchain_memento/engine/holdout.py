"""Puts each user in one arm of a team's holdout."""

import hashlib
import json
from typing import Literal

from langchain_memento.results import Scope, TeamSettings

Arm = Literal["memory", "holdout"]


def arm(scope: Scope, settings: TeamSettings) -> Arm | None:
    """Returns `None` with no holdout, and for a view that is no user's.

    A user who is held out stays so when the share is raised.
    """
    if not settings.holdout or not scope.user:
        return None
    digest = hashlib.sha256(json.dumps([scope.tenant, scope.user]).encode()).digest()
    return "holdout" if int.from_bytes(digest[:8]) / 2**64 < settings.holdout else "memory"
