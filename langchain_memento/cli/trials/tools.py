"""Defines the tools of `bench`. A model writes a call as text, so a small local one can too.

Each tool's docstring is part of the system prompt, so changing one changes what the model sees.
"""

import ast
import inspect
import re
from collections.abc import Callable

_PARCELS = {"ZX-4417": "held in Rotterdam", "QP-2093": "delivered", "LM-7750": "in Gdansk"}
_STOCK = {("lamp", "north"): 12, ("lamp", "W7"): 341, ("desk", "W7"): 58, ("desk", "north"): 4}


def multiply(a: float, b: float) -> str:
    """multiplies two numbers"""
    return f"{float(a) * float(b):.12g}"


def track(parcel: str) -> str:
    """says where the parcel with this code is"""
    return _PARCELS.get(str(parcel).upper(), "no such parcel")


def stock(item: str, warehouse: str) -> str:
    """counts an item in a warehouse"""
    return str(_STOCK.get((str(item), str(warehouse)), "no such item or warehouse"))


_TOOLS: dict[str, Callable[..., str]] = {tool.__name__: tool for tool in (multiply, track, stock)}

SYSTEM = "\n".join(
    [
        'Reply with one call of one of these tools and nothing else, such as track("AB-1234").',
        *(
            f"{name}({', '.join(inspect.signature(tool).parameters)}) {tool.__doc__}"
            for name, tool in _TOOLS.items()
        ),
    ]
)


def call(reply: str) -> str:
    """Runs the first tool call in a model's reply. Arguments are parsed as literals, never run."""
    written = re.search(rf"\b({'|'.join(_TOOLS)})\([^()]*\)", reply)
    if written is None:
        return "no tool was called"
    try:
        parsed = ast.parse(written[0], mode="eval").body
        assert isinstance(parsed, ast.Call)
        named = {str(one.arg): ast.literal_eval(one.value) for one in parsed.keywords}
        return _TOOLS[written[1]](*map(ast.literal_eval, parsed.args), **named)
    except (SyntaxError, ValueError, TypeError, OverflowError):
        return "the call was malformed"
