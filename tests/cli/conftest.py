import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

from langchain_memento.cli.main import main
from langchain_memento.models.chat import PROVIDERS
from tests.openai_server import KEY


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _a_new_users_shell(tmp_path, monkeypatch):
    """An empty folder, and no key: no test can reach a provider."""
    monkeypatch.chdir(tmp_path)
    ours = (
        "MEMENTO_",
        "MOONSHOT_",
        "AZURE_",
        "LANGSMITH_",
        *(f"{one.name.upper()}_" for one in PROVIDERS),
    )
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    with mock.patch.dict(os.environ, kept, clear=True):
        yield


@pytest.fixture
def memento(capsys, monkeypatch):
    """Runs the command in this process."""

    def run(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return Ran(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def hosted(openai_server):
    """The loopback server, as the provider that has a key."""
    os.environ.update(OPENAI_API_KEY=KEY, OPENAI_BASE_URL=openai_server.url)
    return openai_server


@pytest.fixture
def write():
    def to_file(name, text, encoding="utf-8"):
        Path(name).write_bytes(text.encode(encoding))
        return name

    return to_file
