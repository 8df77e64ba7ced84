"""What the adapters share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langchain_memento.integrations.calls.call import Exchange as Exchange
else:

    def __getattr__(name: str) -> object:
        """Imports `Exchange` at first use, since LangChain's runnables are slow to import."""
        if name != "Exchange":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from langchain_memento.integrations.calls.call import Exchange

        return Exchange
