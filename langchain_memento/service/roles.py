"""Decides which view a token may act in."""

from langchain_memento.arguments.tokens import Token
from langchain_memento.memento import Memento
from langchain_memento.service.failures import RequestError


def require_staff(token: Token, wanted: str) -> None:
    if token.role != "staff":
        raise RequestError("forbidden", f"{wanted} needs a token of the role staff")


def tenant_view(memory: Memento, token: Token) -> Memento:
    return memory if token.tenant is None else memory.for_tenant(token.tenant)


def view(memory: Memento, token: Token, user: str | None, shared: bool, how: str) -> Memento:
    """Returns the view that a request names. `how` tells a client the way to name a user."""
    root = tenant_view(memory, token)
    if shared:
        require_staff(token, "the shared view")
        if user is not None:
            raise RequestError("invalid", "user and shared name different views; give one of them")
        return root.shared
    if token.user is not None:
        if user not in (None, token.user):
            raise RequestError("forbidden", "this token acts only as its own user")
        return root.for_user(token.user)
    if user is None:
        raise RequestError("invalid", f"this token acts as any user, so name one {how}")
    return root.for_user(user)
