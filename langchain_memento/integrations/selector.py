"""The adapter for few-shot prompts."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from langchain_core.example_selectors import BaseExampleSelector
from langchain_core.prompts import StringPromptTemplate

from langchain_memento.arguments import checks, defaults
from langchain_memento.errors import InvalidValueError
from langchain_memento.integrations.calls import access, frames, identity, per_call, tracing, values
from langchain_memento.integrations.calls.call import OnError, Policy
from langchain_memento.integrations.calls.identity import ID_KEYS
from langchain_memento.integrations.calls.per_call import PerCall
from langchain_memento.memento import Memento
from langchain_memento.results import Recalled

_Escapes = dict[int, str]
_ESCAPES: dict[str, _Escapes] = {
    "f-string": {ord("{"): "{{", ord("}"): "}}"},
    "jinja2": {ord("{"): "{{ '{' }}"},
}
_AGREEMENT = "Understood."  # the answer in the example that carries the rules


class MementoExampleSelector(BaseExampleSelector):
    """Selects good cases as examples, best first. It records nothing by itself.

    `user_id` and `session_id` come from `configurable` or from the prompt's variables.

    Args:
        input_key: The examples' key for the question. The prompt's variable of that name, or
            else its only one, is the query.
        output_key: The examples' key for the answer.
        metadata: Stored by `add_example`. It is a dict, or a function of the call's config.
        filter: The metadata that a selected case must have, given in the same way.
        rules: Whether any standing rules come first, as an example in which the model agrees.
    """

    def __init__(
        self,
        memento: Memento,
        *,
        input_key: str = "input",
        output_key: str = "output",
        on_error: OnError = "raise",
        require_user: bool | None = None,
        k: int = defaults.K,
        min_confidence: float | None = None,
        metadata: PerCall = None,
        filter: PerCall = None,
        rules: bool = True,
    ) -> None:
        self._policy = Policy(
            memento, require_user, on_error, k, min_confidence, metadata=metadata, filter=filter
        )
        self._gives_rules = checks.flag("rules", rules)
        self._input_key = checks.name("input_key", input_key)
        self._output_key = checks.name("output_key", output_key)

    def add_example(self, example: dict[str, str]) -> str:
        """Store a good case, and return its id."""
        view = identity.named_view(self._policy.memento, _ids(example).get("user_id"))
        identity.refuse_anonymous(view, self._policy.require_user)
        return view.add_case(
            values.pick(example, self._input_key, "input_key", ()),
            values.pick(example, self._output_key, "output_key", ()),
            metadata=per_call.value("metadata", self._policy.metadata, inputs=example),
        )

    def select_examples(self, input_variables: dict[str, str]) -> list[dict[str, Any]]:
        return self._select(input_variables, _escapes())

    async def aselect_examples(self, input_variables: dict[str, str]) -> list[dict[str, Any]]:
        return await asyncio.to_thread(self._select, input_variables, _escapes())

    def _select(self, variables: Mapping[str, Any], escapes: _Escapes) -> list[dict[str, Any]]:
        key = self._input_key if self._input_key in variables else None
        query = values.question_text(values.pick(variables, key, "input_key", ID_KEYS))
        return [
            {
                self._input_key: question.translate(escapes),
                self._output_key: answer.translate(escapes),
            }
            for question, answer in self._recall(query, variables)
        ]

    def _recall(self, query: str, variables: Mapping[str, Any]) -> list[tuple[str, str]]:
        policy, ids = self._policy, _ids(variables)
        wanted = per_call.value("filter", policy.filter, inputs=variables)
        if view := policy.view(ids):
            with policy.guarded("recall"), tracing.retriever_run(view, query) as found:
                cases, rules = access.examples(
                    view, query, ids.get("session_id"), wanted, policy.k, policy.min_confidence
                )
                found += cases
                examples = [(case.record.input, _answer(case)) for case in cases]
                return [(rules, _AGREEMENT), *examples] if self._gives_rules and rules else examples
        return []


def _ids(variables: Mapping[str, Any]) -> dict[str, Any]:
    return identity.ids_in() | {k: variables[k] for k in ID_KEYS if variables.get(k) is not None}


def _answer(case: Recalled) -> str:
    record = case.record
    if plan := record.corrected_steps if record.correction else record.steps:  # as in `context`
        return json.dumps(plan, ensure_ascii=False)
    return case.answer or ""


def _escapes() -> _Escapes:
    """For the prompt that is asking, of which LangChain tells a selector nothing.

    A string prompt formats its examples a second time, which would read their braces as fields.
    A chat prompt does not, and would show the escapes.
    """
    prompt = frames.local(frames.PROMPT_METHODS, "self")
    if not isinstance(prompt, StringPromptTemplate):
        return {}
    syntax = getattr(prompt, "template_format", "f-string")
    if syntax not in _ESCAPES:
        raise InvalidValueError(f"a {syntax} prompt would run stored text; use an f-string one")
    return _ESCAPES[syntax]
