"""Scripted models for unit tests."""

import re
import zlib

import numpy as np
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, get_buffer_string
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import Field


class ToyEmbeddings(Embeddings):
    """Texts are as alike as their words. Fails on a text that holds `poison`."""

    def __init__(self, model="toy", width=256):
        self.model, self.width, self.seen, self.poison = model, width, [], None

    def embed_query(self, text):
        if self.poison and self.poison in text:
            raise RuntimeError("the service is down")
        vector = np.zeros(self.width)
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(f"{self.model} {word}".encode()) % self.width] += 1
        return vector.tolist()

    def embed_documents(self, texts):
        self.seen += texts
        return [self.embed_query(text) for text in texts]


class ScriptedModel(BaseChatModel):
    """Gives its replies in turn, the last one for ever, and keeps what it was sent."""

    replies: list = Field(default_factory=lambda: ["Call us."])
    calls: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    @property
    def prompt(self):
        return get_buffer_string(self.calls[-1])

    def _reply(self, messages):
        self.calls.append(messages)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        reply = self._reply(messages)
        message = reply if isinstance(reply, AIMessage) else AIMessage(reply)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        for piece in re.findall(r"\S+\s*", self._reply(messages)):
            yield ChatGenerationChunk(message=AIMessageChunk(piece))


def ids(**values):
    return {"configurable": values}


def shown(context):
    """All that a model would read."""
    return f"{get_buffer_string(context.messages)}\n{context.text}"
