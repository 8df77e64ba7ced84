import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from examples import chatbot
from tests.openai_server import KEY
from tests.upkeep.readers import ROOM_MOVED

pytestmark = pytest.mark.slow

CHATBOT = Path(__file__).parents[1] / "examples" / "chatbot.py"


def chat(path, typed, **variables):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENAI_")} | variables
    command = [sys.executable, CHATBOT, "--db", path]
    return subprocess.run(command, input=typed, env=environment, capture_output=True, text=True)


@pytest.fixture
def chat_with_no_key(path, real_model, monkeypatch, capsys):
    """Runs it in this process, which has the local model loaded already."""

    def run(typed):
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        monkeypatch.setattr(chatbot, "local_model", lambda: real_model)
        monkeypatch.setattr(sys, "argv", ["chatbot.py", "--db", str(path)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        assert chatbot.main() == 0
        return capsys.readouterr().out

    return run


def test_it_learns_across_runs_and_then_uses_the_local_model(path, openai_server, chat_with_no_key):
    typed = "/good\nWhat is our mascot called?\n/bad Our mascot is Zorbo.\n"
    typed += "/memory\n/x\x1b[2J\n/help\n/exit\nlate"
    first = chat(path, typed, OPENAI_API_KEY=KEY, OPENAI_BASE_URL=openai_server.url)
    assert first.returncode == 0, first.stderr
    for expected in (
        "no answer to rate",
        "bot> Call us.",
        "1 corrected",
        "no command /x",
        "/bad [",
    ):
        assert expected in first.stdout
    assert "\x1b" not in first.stdout
    assert len(openai_server.chats) == 1
    second = chat_with_no_key("Tell me the name of the mascot.\n")
    assert "SmolLM2" in second
    assert "[recalled, confidence 0." in second
    assert "Zorbo" in second.split("bot>")[1]


def test_it_learns_from_a_correction_that_was_typed_as_a_message(path, openai_server):
    openai_server.replies = ["Room 12.", "It is in room 30.", json.dumps(ROOM_MOVED)]
    typed = "Where is the meeting?\nNo, it moved to room 30.\n"
    result = chat(path, typed, OPENAI_API_KEY=KEY, OPENAI_BASE_URL=openai_server.url)
    assert "Learnt: The meeting is in room 30." in result.stdout


def test_a_wrong_key_is_reported_without_the_key(path, openai_server):
    result = chat(path, "Hello\n", OPENAI_API_KEY="sk-wrong", OPENAI_BASE_URL=openai_server.url)
    assert result.returncode == 1
    assert "401" in result.stdout
    assert "sk-wrong" not in result.stdout + result.stderr


def test_a_foreign_file_is_reported_without_a_traceback():
    result = chat(__file__, "")
    assert result.returncode == 1
    assert result.stderr.startswith("error: ")
