"""Tools for an agent that manages its own memory."""

import json
from collections.abc import Callable

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from langchain_memento import language
from langchain_memento.arguments import checks, defaults
from langchain_memento.errors import InvalidValueError, NotFoundError
from langchain_memento.integrations.calls import access, identity, per_call
from langchain_memento.integrations.calls.call import Call, OnError, Policy
from langchain_memento.integrations.calls.per_call import PerCall
from langchain_memento.memento import Memento
from langchain_memento.results import Context, Record

_UNAVAILABLE = "Memory is unavailable just now; go on without it."
_EXCERPT = 60


def memento_tools(
    memento: Memento,
    *,
    on_error: OnError = "raise",
    require_user: bool | None = None,
    k: int = defaults.K,
    min_confidence: float | None = None,
    max_tokens: int = defaults.MAX_TOKENS,
    metadata: PerCall = None,
    filter: PerCall = None,
) -> list[BaseTool]:
    """The tools `search_memory`, `remember` and `forget`, in that order.

    `user_id` comes from the runtime context or `configurable`, never from the model. `metadata`
    is stored with each fact, and `filter` limits each search. Each is a dict, or a function of the
    call's config.
    """
    recall = (k, min_confidence, max_tokens)
    policy = Policy(memento, require_user, on_error, *recall, metadata=metadata, filter=filter)

    def search_memory(query: str) -> str:
        """Search what is known about this user: facts, past conversations and good answers."""
        _check(checks.text, "query", query)
        view, wanted = policy.view(identity.ids_in()), per_call.value("filter", filter)
        call = Call(policy, view, filter=wanted).recalled(query)
        if call.view:
            return _listing(call.view, call.context)
        raise ToolException(_UNAVAILABLE)

    def remember(key: str, value: str) -> str:
        """Keep a fact about this user for later conversations, replacing the key's old value.

        Args:
            key: A short name as topic/sub_topic, such as home/city.
            value: The fact.
        """
        _check(checks.name, "key", key)
        _check(checks.text, "value", value)
        stored = per_call.value("metadata", metadata)
        if view := policy.view(identity.ids_in()):
            with policy.guarded("remembering"):
                view.remember(key, value, metadata=stored or None)
                return "Remembered."
        raise ToolException(_UNAVAILABLE)

    def forget(key: str) -> str:
        """Remove one of this user's memories for good.

        Args:
            key: A fact's key, or an id that search_memory listed.
        """
        _check(checks.name, "key", key)
        found = None
        if view := policy.view(identity.ids_in()):
            with policy.guarded("forgetting"):
                found = _forget(view, key)
        if found is None:
            raise ToolException(_UNAVAILABLE)
        if not found:
            raise ToolException("This user has no memory with that key or id; search for it.")
        return "Forgotten."

    functions: list[Callable[..., str]] = [search_memory, remember, forget]
    return [
        StructuredTool.from_function(
            function, parse_docstring=True, error_on_invalid_docstring=False, handle_tool_error=True
        )
        for function in functions
    ]


def _check(check: Callable[[str, object], str], label: str, value: str) -> None:
    """The model's mistake goes back to the model, and does not end the run."""
    try:
        check(label, value)
    except InvalidValueError as error:
        raise ToolException(str(error)) from error


def _listing(view: Memento, context: Context) -> str:
    if not context.text:
        return "Nothing in memory fits."
    records = [found.record for found in (*context.notes, *context.cases, *context.turns)]
    # An answer goes with its question, and an excerpt of it might be one that was corrected.
    handles = [
        f"- {record.id}: {_excerpt(record.text or record.input)}"
        for record in records
        if not record.shared and language.role(record.speaker) != "assistant"
    ]
    notes = access.without_footer(view, context)
    return "\n".join([notes, "", "Their ids, for forget:", *handles]) if handles else notes


def _excerpt(text: str) -> str:
    """On one line, and without a chat template's own marks."""
    return json.dumps(language.cut(text, _EXCERPT).replace("<|", "< |"), ensure_ascii=False)


def _forget(view: Memento, key: str) -> bool:
    """A fact goes with the turns that it came from, and the runs that remembered it."""
    found = view.lookup(key)
    try:
        record = found.record or view.get(key)
        view.forget(record.id)
    except NotFoundError:
        return False
    if record.kind == "fact":
        sources = [id for value in (*found.history, record) for id in value.sources]
        runs = [case.id for case in view.records(kind="case") if _remembers(case, record.key)]
        for id in (*sources, *runs):
            if access.has_record(view, id):  # it may have gone with an earlier one
                view.forget(id)
    return True


def _remembers(case: Record, key: str | None) -> bool:
    calls = (step for step in case.steps or () if isinstance(step, dict))
    given = (step.get("input") for step in calls if step.get("tool") == "remember")
    return any(isinstance(one, dict) and one.get("key") == key for one in given)
