"""Whatever a public call is given, it returns or raises one of our errors."""

import inspect
import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import islice

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import langchain_memento as package
from langchain_memento import Memento, MementoError, MementoStore
from tests.doubles import ScriptedModel
from tests.toy import ToyEmbeddings

HOSTILE = [
    *(None, True, 0, -1, 7, 2**63, 10**500, 10**5000, -(10**5000), 0.5, 1e308, math.nan, math.inf),
    *(1j, Decimal("0.5"), Fraction(1, 3), np.int64(2), np.float32(0.5), np.array([1, 2])),
    *("", " ", "\0", "\ud800", "a\udfff", "{0}", "%s", "x" * 600, "9999-12-31T23:59:59-23:00"),
    *(b"bytes", [], [None], ["\ud800"], [[]], (1,), {1}, {}, {1: 2}, {"a": math.nan}),
    *({"\ud800": "\ud800"}, {"a": 10**5000}, {"a": {"$gt": []}}, object(), len),
    *(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)),
    *(timedelta.max, timedelta(0), timedelta(-1)),
]
# Indices stand for the values, since Hypothesis cannot print every one of them.
HOSTILE_AT = st.integers(0, len(HOSTILE) - 1)
USUAL = {
    **dict.fromkeys(("input", "output", "text", "query", "value"), "the wire fee"),
    **{"id": "case", "reward": 1, "key": "home/city", "kind": "event", "point": 1},
    **{"cases": [{"input": "q", "output": "a"}], "turns": [{"text": "t"}]},
}
OPTIONS = ("at", "metadata", "importance", "ttl", "id")
METHODS = [
    name
    for name, member in vars(Memento).items()
    if inspect.isfunction(member) and not inspect.iscoroutinefunction(member) and name[0] != "_"
]


def filled(**options):
    memory = Memento(**{"embeddings": ToyEmbeddings(width=16), **options})
    memory.add_case("the wire fee", "$5", id="case")
    memory.add_turn("I asked about the wire fee")
    memory.remember("home/city", "Porto")
    return memory


def names_of(call):
    parameters = inspect.signature(call).parameters.values()
    names = [one.name for one in parameters if one.kind is not one.VAR_KEYWORD]
    has_options = len(names) < len(parameters)
    return list(dict.fromkeys([*names, *(OPTIONS if has_options else ())]))


def is_refused(call, arguments):
    try:
        result = call(**arguments)
        if isinstance(result, Iterator) and "follow" not in arguments:
            list(islice(result, 5))
    except MementoError:
        return True
    return False


def check_method(memory, name, changed):
    method = getattr(memory, name)
    parameters = inspect.signature(method).parameters
    required = [n for n in USUAL if n in parameters and parameters[n].default is inspect._empty]
    usual = {n: USUAL[n] for n in required} | ({"query": "fee"} if name == "diagnose" else {})
    before = [*memory.records(), *memory.shared.records()]
    if is_refused(method, usual | changed):
        after = [*memory.records(), *memory.shared.records()]
        assert after == [one for one in before if one in after or not one.expires_at]


@pytest.mark.parametrize("name", METHODS)
def test_each_argument_of_a_method_takes_anything(name):
    for argument in names_of(getattr(Memento, name))[1:]:
        with filled() as memory:
            for value in HOSTILE:
                check_method(memory, name, {argument: value})


@settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
@given(st.data())
def test_several_odd_arguments_at_once(data):
    with filled() as memory:
        name = data.draw(st.sampled_from([n for n in METHODS if names_of(getattr(memory, n))]))
        names = st.sampled_from(names_of(getattr(memory, name)))
        listed = data.draw(st.dictionaries(names, HOSTILE_AT, max_size=2))
        drawn = data.draw(
            st.dictionaries(names, st.text() | st.floats() | st.integers(), max_size=2)
        )
        check_method(memory, name, {n: HOSTILE[at] for n, at in listed.items()} | drawn)


def use(**options):
    with filled(**options) as memory:
        memory.record("the wire fee", "$5", context=memory.context("the wire fee"))
        memory.consolidate()


@pytest.mark.parametrize("argument", names_of(Memento))
def test_each_setting_takes_anything(argument, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for value in HOSTILE:
        is_refused(use, {argument: value})


@pytest.mark.parametrize(
    ("setting", "kind"), [("retention", package.Retention), ("auto_upkeep", package.AutoUpkeep)]
)
def test_each_field_of_a_setting_takes_anything(setting, kind):
    def made(**fields):
        use(**{setting: kind(**fields)})

    for argument in names_of(kind):
        for value in HOSTILE:
            is_refused(made, {argument: value})


@pytest.mark.parametrize(
    ("name", "usual"),
    [
        ("search", {"namespace_prefix": ("notes",), "query": "fee"}),
        ("get", {"namespace": ("notes",), "key": "one"}),
        ("put", {"namespace": ("notes",), "key": "one", "value": {"text": "fee"}}),
        ("delete", {"namespace": ("notes",), "key": "other"}),
        ("list_namespaces", {}),
    ],
)
def test_each_argument_of_the_store_takes_anything(name, usual):
    with filled() as memory:
        store = MementoStore(memory)
        store.put(("notes",), "one", {"a": 1})

        def call(namespace_prefix=None, **arguments):
            first = [namespace_prefix] if name == "search" else []
            getattr(store, name)(*first, **arguments)

        # LangGraph's own `BaseStore` reads these before we see them.
        theirs = {"refresh_ttl", "key", "namespace", "namespace_prefix", "prefix", "suffix", "ttl"}
        for argument in set(names_of(getattr(store, name))) - theirs:
            for value in HOSTILE:
                is_refused(call, usual | {argument: value})


@pytest.mark.parametrize(
    "name", ["with_memento", "MementoMiddleware", "MementoExampleSelector", "memento_tools"]
)
def test_each_argument_of_an_adapter_takes_anything(name):
    make = getattr(package, name)
    with filled() as memory:
        usual = {"memento": memory}
        if name == "with_memento":
            usual["runnable"] = ScriptedModel()

        def call(**arguments):
            adapter = make(**arguments)
            if name == "with_memento":
                adapter.invoke("the wire fee")
            if name == "MementoExampleSelector":
                adapter.select_examples({"input": "the wire fee"})

        for argument in names_of(make):
            for value in HOSTILE:
                if not callable(value):  # what a caller's own function raises stays theirs
                    is_refused(call, usual | {argument: value})


@pytest.mark.parametrize(
    "call",
    [
        lambda: package.Wording(case="{confidence[0]}"),
        lambda: use(count_tokens=str.upper),
        lambda: use(count_tokens=lambda text: math.nan),
        lambda: use(count_tokens=int),
        lambda: use(importance_weight=10**500),
        lambda: use(location="\ud800.db"),
    ],
)
def test_a_setting_that_cannot_work_gets_our_error(call):
    with pytest.raises(MementoError):
        call()
