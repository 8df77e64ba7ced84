import pytest
from langchain_core.prompts import (
    ChatPromptTemplate,
    FewShotChatMessagePromptTemplate,
    FewShotPromptTemplate,
    PromptTemplate,
)

from langchain_memento import MementoError, MementoExampleSelector
from tests.doubles import ids
from tests.integrations.agents import FIX, PIN

BRACES = '{"pin": {input}} {{ 7 * 7 }} {% if %}'


def as_text(selector):
    example = PromptTemplate.from_template("{input} -> {output}")
    return FewShotPromptTemplate(
        example_selector=selector, example_prompt=example, suffix="{input}"
    )


def as_jinja(selector):
    return as_text(selector).model_copy(update={"template_format": "jinja2", "suffix": "{{input}}"})


def as_chat(selector):
    examples = FewShotChatMessagePromptTemplate(
        example_selector=selector, example_prompt=ChatPromptTemplate(["{input} -> {output}"])
    )
    return ChatPromptTemplate([examples, ("human", "{input}")])


@pytest.mark.parametrize("build", [as_text, as_jinja, as_chat])
async def test_braces_in_an_example_stay_text(memory, build):
    memory.add_case(PIN, BRACES)
    prompt = build(MementoExampleSelector(memory))
    assert f"{PIN} -> {BRACES}" in prompt.invoke({"input": PIN}).to_string()
    assert f"{PIN} -> {BRACES}" in (await prompt.ainvoke({"input": PIN})).to_string()


def test_examples_are_good_answers_and_corrections_under_the_prompts_keys(memory):
    selector = MementoExampleSelector(memory, input_key="question", output_key="answer")
    memory.feedback(selector.add_example({"question": PIN, "answer": "Call."}), 0, correction=FIX)
    memory.record(PIN, "Unrated.")
    found = selector.select_examples({"question": "reset my PIN", "tone": "warm"})
    assert found == [{"question": PIN, "answer": FIX}]
    assert selector.select_examples({"question": "Pruning roses"}) == []


def test_a_run_that_used_tools_gives_its_plan(memory):
    memory.add_case(PIN, "It is 4417.", steps=["look it up"])
    (example,) = MementoExampleSelector(memory).select_examples({"query": PIN})
    assert example == {"input": PIN, "output": '["look it up"]'}


async def test_the_user_may_be_a_variable(memory):
    selector = MementoExampleSelector(memory)
    await selector.aadd_example({"input": PIN, "output": FIX, "user_id": "ana"})
    prompt = as_text(selector)
    assert FIX in prompt.format(input=PIN, user_id="ana")
    assert FIX not in prompt.invoke({"input": PIN}, ids(user_id="ben")).to_string()
    with pytest.raises(MementoError, match="no user_id"):
        selector.add_example({"input": PIN, "output": FIX})


def test_an_unclear_query_names_the_candidates(memory):
    with pytest.raises(MementoError, match=r"set input_key .*\['question', 'tone'\]"):
        MementoExampleSelector(memory).select_examples({"question": PIN, "tone": "warm"})
