"""What each kind of record holds, beside the columns that all records have.

A body is stored as JSON. Keep the keys and their order: a published copy's id is a hash of them.
"""

from typing import Any, NotRequired, TypedDict, cast


class TurnBody(TypedDict):
    """A turn, or a summary of turns. `case_id` names the case that it was recorded with."""

    text: str
    speaker: str
    case_id: NotRequired[str]


class CaseBody(TypedDict):
    """`follow_up` marks an input that means nothing without the turns before it."""

    input: str
    output: str
    steps: NotRequired[list[Any]]
    follow_up: NotRequired[bool]


class NoteBody(TypedDict):
    """An event, or a record of a user's own kind. Facts and lessons have this text too."""

    text: str


class FactBody(NoteBody):
    value: Any


class LessonBody(NoteBody, total=False):
    """Only a lesson that `learn` made has these keys. `input` is the question that it is for."""

    input: str
    outcome: str
    basis: list[str]
    answer: str
    corrected: bool


class ItemBody(TypedDict):
    """`texts` are what search embeds, `ttl` is in seconds, and `created` dates the first put."""

    namespace: list[str]
    key: str
    value: dict[str, Any]
    texts: list[str]
    ttl: float | None
    created: int


class TableRowBody(TypedDict):
    value: dict[str, Any]


class HasBody:
    """Gives a record's body under the type of its kind."""

    __slots__ = ()
    body: dict[str, Any]

    @property
    def is_derived(self) -> bool:
        """Whether upkeep made the record from others."""
        return bool(self.body.get("derived"))

    @property
    def turn(self) -> TurnBody:
        return cast(TurnBody, self.body)

    @property
    def case(self) -> CaseBody:
        return cast(CaseBody, self.body)

    @property
    def note(self) -> NoteBody:
        return cast(NoteBody, self.body)

    @property
    def fact(self) -> FactBody:
        return cast(FactBody, self.body)

    @property
    def lesson(self) -> LessonBody:
        return cast(LessonBody, self.body)

    @property
    def item(self) -> ItemBody:
        return cast(ItemBody, self.body)

    @property
    def table_row(self) -> TableRowBody:
        return cast(TableRowBody, self.body)
