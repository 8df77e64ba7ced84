"""A scripted model that calls tools, and short ways to drive an agent."""

import json
import uuid

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk

from tests.doubles import ScriptedModel

PIN, FIX = "How do I reset my PIN?", "Open Settings > Card > PIN."


class ToolModel(ScriptedModel):
    def bind_tools(self, tools, **options):
        return self

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        if isinstance(self.replies[0], AIMessage):
            chunks = [
                {"name": call["name"], "args": json.dumps(call["args"]), "id": call["id"]}
                for call in self._reply(messages).tool_calls
            ]
            yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=chunks))
        else:
            yield from super()._stream(messages)


def use(tool, /, **args):
    return AIMessage("", tool_calls=[{"name": tool, "args": args, "id": uuid.uuid4().hex}])


def ask(text):
    return {"messages": [("human", text)]}
