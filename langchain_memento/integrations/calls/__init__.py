"""What the adapters share."""

from langchain_memento.integrations.calls.call import Exchange

__all__ = ["Exchange"]
