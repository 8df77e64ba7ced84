"""Commands that show what a memory holds."""

import json
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer

from langchain_memento.arguments import defaults
from langchain_memento.cli import terminal
from langchain_memento.cli.options import Common
from langchain_memento.language import brief
from langchain_memento.results import Recalled, Record

Query = Annotated[str, typer.Argument(help="A question, in your own words.")]
_LEAST = typer.Option(min=0, max=1, help="Leave out cases below this.")
Filter = Annotated[
    str | None, typer.Option(metavar="JSON", help='Metadata to match, as {"team": "cards"}.')
]


@dataclass(frozen=True)
class PromptOptions:
    session: Annotated[str, typer.Option(help="Whose last exchanges are the window.")] = "default"
    max_tokens: Annotated[int, typer.Option(min=1, help="The budget.")] = defaults.MAX_TOKENS
    k: Annotated[int, typer.Option("--k", "-k", min=0, help="The most cases.")] = defaults.K
    min_confidence: Annotated[float | None, _LEAST] = None
    filter: Filter = None

    def arguments(self) -> dict[str, Any]:
        """As `context` and `diagnose` take them."""
        given = asdict(self) | {"filter": parsed_object("--filter", self.filter)}
        given["session_id"] = given.pop("session")
        return given


def search(
    common: Common,
    query: Query,
    kind: Annotated[
        str | None, typer.Option(help="Only this kind: case, turn, fact, rule…")
    ] = None,
    k: Annotated[int, typer.Option("--k", "-k", min=1, help="The most of each kind.")] = 5,
    min_confidence: Annotated[float, _LEAST] = defaults.MIN_CONFIDENCE,
    filter: Filter = None,
) -> None:
    """Find the cases, facts, lessons and past turns that fit a question, with their ids."""
    found: list[Recalled] = []
    wanted = parsed_object("--filter", filter)
    with common.open() as memory, terminal.waiting("Searching"):
        if kind in (None, "case"):
            found += memory.recall_cases(query, k=k, min_confidence=min_confidence, filter=wanted)
        if kind not in ("case", "turn"):
            found += memory.recall(query, kind=kind, k=k, filter=wanted)
        if kind == "rule":  # a rule has no score, since it holds for every question
            shown = memory.context(query, session_id=None, k=0, filter=wanted)
            found += [Recalled(rule, 0.0, {}) for rule in shown.rules]
        if kind in (None, "turn"):
            found += memory.recall_turns(query, k=k, filter=wanted)
    common.report(found, *[entry(one.record, one) for one in found] or ["Nothing fits."])


def context(common: Common, query: Query, prompt: PromptOptions) -> None:
    """Print what a model would be shown with this question."""
    with common.open() as memory, terminal.waiting("Recalling"):
        made = memory.context(query, **prompt.arguments())
    window = [
        {"role": "assistant" if message.type == "ai" else "user", "content": str(message.text)}
        for message in made.messages
    ]
    lines = [f"{one['role']}: {one['content']}" for one in window]
    if made.text:
        lines.append(made.text)
    common.report(terminal.plain(made) | {"messages": window}, *lines or ["Nothing fits."])


def profile(common: Common) -> None:
    """Show the facts that are known of a user, by topic."""
    with common.open() as memory:
        topics = memory.profile()
    rows = [(topic, *fact) for topic, facts in topics.items() for fact in facts.items()]
    shown = terminal.table("Profile", ["Topic", "Sub-topic", "Value"], rows)
    common.report(topics, shown if rows else "No facts yet. `memento flush` finds them in turns.")


def timeline(common: Common) -> None:
    """Show what has happened to a user, oldest first."""
    with common.open() as memory:
        events = memory.timeline()
    lines = [f"{event.at:%Y-%m-%d}  {brief(event.text)}  ({event.id})" for event in events]
    common.report(events, *lines or ["No events yet. `memento flush` finds them in turns."])


def stats(common: Common) -> None:
    """Count what a view holds, and list the users."""
    with common.open() as memory:
        figures = asdict(memory.stats()) | {"users": memory.users()}
    common.report(figures, f"The memory of {common.owner}:", *listed(figures))


def listed(figures: dict[str, Any]) -> list[str]:
    """Returns a line for each figure that has a value."""

    def shown(value: object) -> str:
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, dict):
            return ", ".join(f"{name} {count}" for name, count in value.items())
        if isinstance(value, list):
            return f"{len(value)} ({brief(', '.join(value))})"
        return f"{value:g}" if isinstance(value, float) else str(value)

    return [
        f"  {name.replace('_', ' ')}: {shown(value)}"
        for name, value in figures.items()
        if value not in (None, {}, [])
    ]


def entry(record: Record, recalled: Recalled | None = None) -> str:
    """Describes a record in a few lines. If it was recalled, the lines also say why."""
    kind = f"shared {record.kind}" if record.shared else record.kind
    head = [f"{kind} {record.id}", f"{record.at:%Y-%m-%d}"]
    if recalled and recalled.confidence is not None:
        head.append(f"confidence {recalled.confidence:.2f}")
    elif recalled and recalled.parts:
        head.append(f"score {recalled.score:.2f}")
    if record.case_id:
        head.append(f"of case {record.case_id}")
    if record.reward is not None and not recalled:
        head.append(f"rated {record.reward:g}")
    if record.rated_by == "staff":
        head.append("rated by staff")
    if record.kind == "case":
        answer = (recalled and recalled.answer) or record.correction or record.output
        label = "A (corrected)" if record.correction else "A"
        body = [f"Q: {record.input}", f"{label}: {answer}"]
    elif record.kind == "rule" and record.key:
        body = [f"{record.key}: {record.text}"]
    else:
        body = [f"{record.speaker}: {record.text}" if record.speaker else record.text]
    if recalled and recalled.why:
        body.append(f"Why: {recalled.why}")
    return "\n  ".join(brief(line, 400) for line in [", ".join(head), *body])


def parsed_object(option: str, text: str | None, example: str = '{"team": "cards"}') -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(f"{option} must be JSON, such as {example}: {error}") from error
