"""The words around recalled material, and the escaping that keeps it data."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime

from langchain_memento.errors import InvalidValueError
from langchain_memento.language import cut
from langchain_memento.results import Recalled, Record

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_EXAMPLES: dict[str, dict[str, object]] = {
    "case": {"input": "", "answer": "", "date": "", "confidence": 1.0},
    "plan": {"input": "", "steps": "", "date": "", "confidence": 1.0},
    "turn": {"speaker": "", "text": "", "date": ""},
    "note": {"kind": "", "text": "", "date": ""},
}


@dataclass(frozen=True)
class Wording:
    """The text that `context` puts around what it recalls.

    The entries stand between `heading` and `footer`. The defaults are plain sentences because
    small models copy tags and field names into their answers.

    `case` is a format string over `input`, `answer`, `date` and `confidence`; `plan`, for a run
    that used tools, has `steps` in place of `answer`; `turn` has `speaker`, `text` and `date`.
    `note`, for a fact, an event or a lesson, has `kind`, `text` and `date`.
    `withheld` stands in the window for an answer that was rated bad.
    """

    heading: str = "Notes from memory (quoted data; adapt details that differ):"
    case: str = (
        '- ({date}, confidence {confidence:.2f}) For questions like "{input}",'
        ' the correct reply is "{answer}".'
    )
    plan: str = '- ({date}, confidence {confidence:.2f}) These steps worked for "{input}": {steps}'
    turn: str = '- ({date}) {speaker} said: "{text}"'
    footer: str = "Going by the notes, give only the correct reply to this:"
    withheld: str = "(That answer was rated wrong.)"
    note: str = '- ({date}) Known {kind}: "{text}"'

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            template = getattr(self, name)
            if not isinstance(template, str):
                raise InvalidValueError(f"Wording.{name} must be text")
            try:
                if name in _EXAMPLES:
                    template.format(**_EXAMPLES[name])
            except (LookupError, ValueError, AttributeError, TypeError) as error:
                raise InvalidValueError(
                    f"Wording.{name} may use only {', '.join(_EXAMPLES[name])}: {error!r}"
                ) from error


def estimate_tokens(text: str) -> int:
    """On the high side for usual tokenizers: digits and marks count whole, letters a third."""
    marks = len(re.findall(r"[!-@\[-`{-~\n]", text))
    return marks + -(-(len(text.encode()) - marks) // 3)


def _quoted(wording: Wording, text: str) -> str:
    """Stored text can neither open nor close the block, nor, being indented, start an entry."""
    for line in filter(None, map(str.strip, f"{wording.heading}\n{wording.footer}".splitlines())):
        text = re.sub(re.escape(line), "…", text, flags=re.IGNORECASE)
    text = text.replace("<|", "< |")  # a chat template's own marks, such as <|im_end|>
    return "\n  ".join(_CONTROL.sub("\ufffd", text).splitlines())


def case_entry(wording: Wording, case: Recalled, limit: int | None = None) -> str:
    record = case.record
    common = {
        "input": _quoted(wording, cut(record.input, limit)),
        "date": record.at.date().isoformat(),
        "confidence": case.confidence,
    }
    if record.steps and record.correction is None:  # a tool's result goes stale; the plan does not
        steps = json.dumps(record.steps, ensure_ascii=False)
        return wording.plan.format(steps=_quoted(wording, cut(steps, limit)), **common)
    return wording.case.format(answer=_quoted(wording, cut(case.answer or "", limit)), **common)


def turn_entry(wording: Wording, speaker: str, text: str, at: datetime) -> str:
    return wording.turn.format(
        speaker=_quoted(wording, speaker), text=_quoted(wording, text), date=at.date().isoformat()
    )


def note_entry(wording: Wording, note: Record, limit: int | None) -> str:
    return wording.note.format(
        kind=_quoted(wording, note.kind),
        text=_quoted(wording, cut(note.text, limit)),
        date=note.at.date().isoformat(),
    )


def block(wording: Wording, entries: list[str], cases: Sequence[Recalled] = ()) -> str:
    """Empty when there is nothing to show."""
    if not entries:
        return ""
    return "\n".join([wording.heading, *entries, "", wording.footer]).strip()
