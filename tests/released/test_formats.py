"""Each folder `format-N` has a database, an index file and an export that its release wrote."""

import json
import shutil
from pathlib import Path

import pytest

from langchain_memento import Memento, MementoStore
from langchain_memento.transfer import jsonl
from tests.released.contents import contents

every_format = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("format-*")), ids=lambda folder: folder.name
)


def assert_whole(memory, folder):
    expected, found = json.loads((folder / "contents.json").read_text("utf-8")), contents(memory)
    for view, parts in expected.items():
        fields = {name for record in parts["records"] for name in record}  # later ones may be added
        records = [{name: record[name] for name in fields} for record in found[view]["records"]]
        assert found[view] | {"records": records} == parts, view
    ana = memory.for_user("ana")
    assert "4402" in ana.context("倉庫の暗証番号は 4402", session_id="new").text
    assert ana.context("quiet", session_id="diary").messages == []
    assert "hours" in [record.id for record in ana.blame("asked").shown]
    assert MementoStore(memory.for_user("ben")).get(("notes",), "first").value == {"text": "a note"}
    ana.erase()
    assert [record.id for record in memory.shared.records()] == ["hours"]


@every_format
@pytest.mark.stores("sqlite")
def test_a_released_database_opens_whole(folder, tmp_path, toy):
    copy = shutil.copytree(folder, tmp_path / "copy")
    with Memento(copy / "memory.sqlite", embeddings=toy) as memory:
        assert_whole(memory, folder)


@every_format
def test_a_released_export_imports_whole(folder, path, toy):
    with (folder / "export.jsonl").open("rb") as lines:
        jsonl.load(path, lines, jsonl.Views(), toy)
    with Memento(path, embeddings=toy) as memory:
        assert_whole(memory, folder)
