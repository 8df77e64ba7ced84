"""A chat model for every service that uses OpenAI's wire format."""

import os
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI

_REASONING = "reasoning_content"


class CompatibleChat(ChatOpenAI):
    """Keeps a reply's reasoning, and sends it back with the reply's tool calls.

    `ChatOpenAI` drops that field, and Kimi then refuses the call that follows a tool's result.
    These three methods are the ones that LangChain's own subclasses override.
    """

    def _create_chat_result(
        self, response: Any, generation_info: dict[str, Any] | None = None
    ) -> ChatResult:
        result = super()._create_chat_result(response, generation_info)
        body = response if isinstance(response, dict) else response.model_dump()
        for generation, choice in zip(result.generations, body["choices"], strict=True):
            if (reasoning := choice["message"].get(_REASONING)) is not None:
                generation.message.additional_kwargs[_REASONING] = reasoning
        return result

    def _convert_chunk_to_generation_chunk(
        self,
        chunk: dict[str, Any],
        default_chunk_class: type,
        base_generation_info: dict[str, Any] | None,
    ) -> ChatGenerationChunk | None:
        made = super()._convert_chunk_to_generation_chunk(
            chunk, default_chunk_class, base_generation_info
        )
        for choice in chunk.get("choices") or ():
            if made and (reasoning := (choice.get("delta") or {}).get(_REASONING)) is not None:
                made.message.additional_kwargs[_REASONING] = reasoning
        return made

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, stop=stop, **kwargs)
        messages = self._convert_input(input_).to_messages()
        for message, sent in zip(messages, payload.get("messages", ()), strict=False):
            if sent.get("tool_calls") and _REASONING in message.additional_kwargs:
                sent[_REASONING] = message.additional_kwargs[_REASONING]
        return payload


def withhold_openai_settings(model: object) -> None:
    """Keeps OpenAI's ids and headers out of a model's requests.

    OpenAI's client reads them from the environment, and sends them to whichever host it calls.
    """
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    custom = {line.partition(":")[0].strip() for line in lines}
    for name in ("root_client", "root_async_client"):
        if client := getattr(model, name, None):
            client.organization = client.project = None
            client._custom_headers = {
                header: value
                for header, value in client._custom_headers.items()
                if header not in custom
            }
