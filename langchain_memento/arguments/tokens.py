"""Describes a token of the service, and checks what a new one may be."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from langchain_memento.arguments import checks
from langchain_memento.errors import InvalidValueError

Role = Literal["user", "app", "staff"]


@dataclass(frozen=True, slots=True)
class Token:
    """What a bearer token stands for. It never holds the secret that a client sends.

    Only the role "user" has a `user`. The `tenant` of the default tenant is `None`.
    """

    id: str
    role: Role
    tenant: str | None
    user: str | None
    name: str | None
    created_at: datetime


def check(role: Role, user: str | None, name: str | None) -> None:
    checks.one_of("role", role, get_args(Role))
    if role == "user" and user is None:
        raise InvalidValueError('a token of the role "user" acts as one user; name that user')
    if role != "user" and user is not None:
        raise InvalidValueError(
            f'a token of the role "{role}" acts as any user; name no user, or use the role "user"'
        )
    for label, given in (("user", user), ("name", name)):
        if given is not None:
            checks.name(label, given)
