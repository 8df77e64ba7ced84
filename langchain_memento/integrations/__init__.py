"""LangChain adapters, one a file."""
