"""Makes each route's JSON body from its method's arguments, so that the two cannot differ.

A body checks types and limits. The method checks the rest.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_type_hints

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from langchain_memento.memento import Memento
from langchain_memento.service.limits import MAX_BATCH, MAX_K, MAX_PAGE


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    def arguments(self) -> dict[str, Any]:
        """Returns the method's arguments that the client gave."""
        given = {name: getattr(self, name) for name in self.model_fields_set - {"user", "shared"}}
        for name in given.keys() & {"turns", "cases"}:
            given[name] = [item.arguments() for item in given[name]]
        return given


class InView(Body):
    user: str | None = Field(None, description="Whose memory. A user's token may leave it out.")
    shared: bool = Field(False, description="Act in the tenant's shared view. Only staff may.")


class InViewOrTenant(InView):
    """With no `user`, it covers all the tenant's users."""

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"everyone": self.user is None and not self.shared}


class Paged(Body):
    limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 50
    after: str | None = Field(None, description="The `next` of the page before.")


class _Correctable(Body):
    correction: str | None = Field(None, description="With one, the reward is 0 unless given.")


def _thumb(given: object) -> object:
    return float(given) if isinstance(given, bool) else given


_SHARE = Annotated[float, Field(ge=0, le=1)]
# The arguments that have a limit, or another form in JSON. The others keep their method's type.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("importance", "min_confidence", "holdout"), _SHARE),
    **dict.fromkeys(("metadata", "filter"), dict[str, Any]),
    "reward": Annotated[_SHARE, BeforeValidator(_thumb, json_schema_input_type=_SHARE | bool)],
    "prior": Annotated[dict[str, _SHARE], Field(max_length=MAX_BATCH)],
    "correction": str | dict[str, Any],
    "ids": Annotated[list[str], Field(max_length=MAX_BATCH)],
    "k": Annotated[int, Field(ge=0, le=MAX_K)],
    "max_tokens": Annotated[int, Field(ge=0)],
    "min_users": Annotated[int, Field(ge=1)],
    "at": Annotated[str, Field(json_schema_extra={"format": "date-time"})],
    "ttl": Annotated[float, Field(gt=0, description="The lifetime, in seconds from `at`.")],
    "context": Annotated[str, Field(description="The `receipt` of the context that was shown.")],
    "case": Annotated[str, Field(description="The id of the case that gains this phrasing.")],
}
# For the last two, a page's own fields serve.
_NOT_OFFERED = ("self", "everyone", "progress", "since", "limit", "after")


def of(name: str, method: Callable[..., object], *bases: type[Body]) -> type[Body]:
    fields: dict[str, Any] = {}
    for argument, given in inspect.signature(method).parameters.items():
        if given.kind is given.VAR_KEYWORD:
            options = get_type_hints(get_args(given.annotation)[0])
            fields |= {option: _field(option, kind, None) for option, kind in options.items()}
        elif argument not in _NOT_OFFERED:
            default = ... if given.default is given.empty else given.default
            fields[argument] = _field(argument, given.annotation, default)
    return create_model(name, __base__=bases, **fields)


def _field(argument: str, annotation: Any, default: object) -> tuple[Any, object]:
    if argument not in _TYPES:
        return annotation, default
    return (_TYPES[argument] | None if default is None else _TYPES[argument]), default


_TYPES |= {
    items: Annotated[list[item], Field(max_length=MAX_BATCH)]  # type: ignore[valid-type]
    for items, item in (
        ("turns", of("NewTurn", Memento.add_turn, Body)),
        ("cases", of("NewCase", Memento.add_case, _Correctable)),
    )
}
