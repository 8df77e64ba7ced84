"""A PostgreSQL URL, taken apart so that no message need hold its password."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from langchain_memento.errors import InvalidValueError

_SCHEMA = re.compile(r"[a-z_][a-z0-9_]{0,62}")


class Address(NamedTuple):
    """`url` is for libpq, which has no parameter `schema`."""

    url: str
    schema: str


def parse(location: str) -> Address:
    start, _, query = location.partition("?")
    parameters = [one for one in query.split("&") if one]
    named = [unquote(one[7:]) for one in parameters if one.startswith("schema=")]
    schema = named[-1] if named else "memento"
    if not _SCHEMA.fullmatch(schema):
        raise InvalidValueError(
            "the URL's schema must be a name of lower-case letters, digits and underscores"
        )
    others = "&".join(one for one in parameters if not one.startswith("schema="))
    return Address(f"{start}?{others}" if others else start, schema)


def shown(location: object) -> str:
    """A location as it may be printed: a URL without its user, password and parameters."""
    scheme, is_url, rest = str(location).partition("://")
    if not is_url:
        return scheme
    place = rest.split("password=")[0].rpartition("@")[2]
    return f"{scheme}://{place.partition('?')[0]}"
