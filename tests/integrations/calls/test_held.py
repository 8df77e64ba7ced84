"""Within a run, the model is sent the same earlier messages, whatever its tools write."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, ToolMessage

from langchain_memento import MementoMiddleware, with_memento
from tests.integrations.agents import ask, use

QUESTION = "Which home city do I live in?"


def in_an_agent(memory, model, act):
    create_agent(model, [act], middleware=[MementoMiddleware(memory)]).invoke(ask(QUESTION))


def in_a_loop(memory, model, act):
    bot, messages = with_memento(model, memory), [HumanMessage(QUESTION)]
    while (reply := bot.invoke(messages)).tool_calls:
        messages += [reply, ToolMessage(act(), tool_call_id=reply.tool_calls[0]["id"])]


@pytest.mark.parametrize("run", [in_an_agent, in_a_loop])
@pytest.mark.parametrize("change", ["remember", "forget", "erase"])
def test_earlier_messages_change_only_when_their_text_is_removed(memory, model, run, change):
    fact = memory.remember("home/city", "Leeds")
    model.replies = [use("act"), use("act"), "Done."]

    def act() -> str:
        """Changes the memory."""
        if change == "remember":
            memory.remember("home/city", f"Porto {len(model.calls)}")
        elif change == "erase":
            memory.erase()
        elif len(model.calls) == 1:
            memory.forget(fact)
        return "Done."

    run(memory, model, act)
    first, *later = (call[0].content for call in model.calls)
    assert "Leeds" in first
    assert later == [first if change == "remember" else QUESTION] * 2
