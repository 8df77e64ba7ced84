"""Describes what a release offers. `python -m tests.released.interface` prints it as JSON."""

import importlib
import inspect
import json

import typer

from langchain_memento import tabular
from langchain_memento.cli.main import build

PACKAGE = importlib.import_module("langchain_memento")
NEEDING_AN_EXTRA = ("MementoMemory", "MementoMiddleware", "MementoStore")


def _parameters(function):
    return [
        [one.name, one.kind.name, one.default is not one.empty]
        for one in inspect.signature(function).parameters.values()
    ]


def _members(thing):
    own = [base for base in thing.__mro__ if base.__module__.startswith("langchain_memento")]
    return {name for base in own for name in vars(base) if not name.startswith(("_", "model_"))}


def names():
    """Each public name and member, with its parameters: a name, a kind, and if it is optional."""
    found = {}
    for module, more in ((PACKAGE, NEEDING_AN_EXTRA), (tabular, ())):
        for name in (*module.__all__, *more):
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            is_class = inspect.isclass(thing)
            found[path] = [] if is_class and issubclass(thing, Exception) else _parameters(thing)
            for member in sorted(_members(thing)) if is_class else ():
                value = inspect.getattr_static(thing, member)
                is_method = inspect.isfunction(value) or isinstance(value, staticmethod)
                found[f"{path}.{member}"] = _parameters(getattr(thing, member)) if is_method else []
    return found


def commands():
    """Each command's arguments and flags."""
    return {
        name: [spelling for option in command.params for spelling in option.opts]
        for name, command in typer.main.get_command(build()).commands.items()
    }


if __name__ == "__main__":
    entries = [f" {json.dumps(k)}: {json.dumps(v)}" for k, v in (names() | commands()).items()]
    print("{\n" + ",\n".join(entries) + "\n}")
