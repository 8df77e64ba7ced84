"""Every adapter's `metadata` and `filter`, and the standing rules that pass the filter."""

from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_classic.chains import ConversationalRetrievalChain
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from langchain_memento import (
    MementoError,
    MementoExampleSelector,
    MementoMemory,
    MementoMiddleware,
    MementoRetriever,
    memento_tools,
    with_memento,
)
from tests.doubles import ids
from tests.integrations.agents import PIN, ToolModel, ask, use
from tests.integrations.test_behaviours import (
    WAYS,
    around_chain,
    both_ways,
    classic,
    recalling,
    recording,
    retriever,
    selector,
)

CARD, APP = {"product": "card"}, {"product": "app"}


def product(config):
    return {"product": config["configurable"]["product"]}


@pytest.fixture
def shop(memory):
    memory.shared.add_case(PIN, "Use a cash machine.", metadata=CARD)
    memory.shared.add_case(PIN, "Open Settings.", metadata=APP)
    return memory


def answers_in(prompt):
    return [answer for answer in ("cash machine", "Settings") if answer in prompt]


@recalling
@both_ways
def test_a_filter_is_a_value_or_a_function_of_the_call(shop, model, build, way):
    for filter, expected in ((CARD, "cash machine"), (product, "Settings")):
        bot, given = build(model, shop, filter=filter)
        WAYS[way](bot, given(PIN), ids(user_id=expected, product="app"))
        assert answers_in(model.prompt) == [expected]


@recording
@both_ways
def test_metadata_is_stored_with_the_case_and_its_turns(memory, model, build, way):
    for user, metadata, expected in (("ana", CARD, CARD), ("ben", product, APP)):
        bot, given = build(model, memory, metadata=metadata)
        WAYS[way](bot, given(PIN), ids(user_id=user, product="app"))
        assert [one.metadata for one in memory.for_user(user).records()] == [expected] * 3


def test_a_reply_that_was_cut_off_keeps_both_its_mark_and_the_metadata(memory, model):
    model.replies = [AIMessage("Call", response_metadata={"finish_reason": "length"})]
    with_memento(model, memory, metadata=CARD).invoke(PIN, ids(case_id="one"))
    assert memory.get("one").metadata == CARD | {"unfinished": "length"}


@pytest.mark.parametrize("build", [around_chain, classic, selector])
def test_a_function_sees_a_chains_inputs(shop, model, build):
    keys = {} if build is selector else {"input_key": "input"}
    bot, given = build(model, shop, filter=product, **keys)
    bot.invoke(given(PIN) | APP)
    assert answers_in(model.prompt) == ["Settings"]


@dataclass(slots=True)
class SlottedContext:
    product: str


class ModelContext(BaseModel):
    product: str


@pytest.mark.parametrize("kind", [dict, SlottedContext, ModelContext])
def test_a_function_sees_an_agents_runtime_context(shop, model, kind):
    agent = create_agent(model, middleware=[MementoMiddleware(shop, filter=product)])
    agent.invoke(ask(PIN), context=kind(product="app"))
    assert answers_in(model.prompt) == ["Settings"]


def test_a_run_that_another_process_resumes_keeps_its_metadata_and_filter(shop):
    def unlock() -> str:
        """Unlocks."""
        return "Done."

    def agent():
        ours = MementoMiddleware(shop, metadata=product, filter=product)
        asking = HumanInTheLoopMiddleware({"unlock": True})
        return create_agent(model, [unlock], middleware=[ours, asking], checkpointer=saver)

    model, saver = ToolModel(replies=[use("unlock"), "Unlocked."]), InMemorySaver()
    agent().invoke(ask(PIN), ids(thread_id="t"), context=APP)
    done = agent().invoke(Command(resume={"decisions": [{"type": "approve"}]}), ids(thread_id="t"))
    assert answers_in(model.prompt) == ["Settings"]
    assert shop.get(done["case_id"]).metadata == APP


def test_the_tools_and_the_selector_write_metadata_that_their_filter_finds(memory):
    search, remember, _ = memento_tools(memory, metadata=product, filter=product)
    remember.invoke({"key": "card/colour", "value": "green"}, ids(product="card"))
    assert "green" in search.invoke("card colour", ids(product="card"))
    assert "green" not in search.invoke("card colour", ids(product="app"))
    examples = MementoExampleSelector(memory, metadata=product, filter=product)
    examples.add_example({"input": PIN, "output": "Open Settings."} | APP)
    assert [len(examples.select_examples({"input": PIN} | one)) for one in (APP, CARD)] == [1, 0]


@recalling
def test_a_bad_filter_is_never_logged_away(shop, model, build):
    mistakes = {
        "filter function failed: KeyError: 'product'": product,
        "filter function returns must be a dict": lambda config: "card",
        "filter": "card",
    }
    for message, filter in mistakes.items():
        # The adapters that are pydantic models refuse a wrong type themselves.
        with pytest.raises(MementoError if callable(filter) else ValueError, match=message):  # noqa: PT012
            bot, given = build(model, shop, filter=filter, on_error="log")
            bot.invoke(given(PIN))
    assert model.calls == []


@recalling
@both_ways
def test_the_model_gets_the_rules_that_pass_the_filter(memory, model, build, way):
    memory.shared.set_rule("refunds", "Never promise a {refund}.")
    memory.shared.set_rule("cards", "Mention the card fee.", metadata=CARD)
    memory.shared.set_rule("apps", "Mention the update.", metadata=APP)
    memory.for_user("ana").set_rule("language", "Answer in Dutch.")
    memory.for_user("ben").set_rule("language", "Answer in Greek.")
    bot, given = build(model, memory, filter=APP)
    WAYS[way](bot, given(PIN), ids(user_id="ana"))
    words = ("a {refund}.", "card fee", "update", "Dutch", "Greek")
    assert [model.prompt.count(word) for word in words] == [1, 0, 1, 1, 0]


def test_rules_reach_a_retrieval_chain_and_a_search(memory, model):
    memory.shared.set_rule("refunds", "Never promise a refund.")
    ConversationalRetrievalChain.from_llm(
        model,
        MementoRetriever(memento=memory),
        memory=MementoMemory(memento=memory, memory_key="chat_history"),
    ).invoke({"question": PIN})
    assert model.prompt.count("Never promise") == 1
    assert "Never promise" in memento_tools(memory)[0].invoke("opening hours")


@pytest.mark.parametrize("build", [retriever, selector])
def test_rules_can_be_left_to_another_adapter(memory, model, build):
    memory.shared.set_rule("refunds", "Never promise a refund.")
    bot, given = build(model, memory, rules=False)
    bot.invoke(given(PIN))
    assert "Never promise" not in model.prompt


@recalling
def test_a_user_in_the_holdout_gets_the_rules_and_no_shared_case(shop, model, build):
    shop.shared.set_rule("refunds", "Never promise a refund.")
    shop.team.configure(holdout=1)
    bot, given = build(model, shop)
    bot.invoke(given(PIN), ids(user_id="ana"))
    assert (answers_in(model.prompt), "Never promise" in model.prompt) == ([], True)
