"""Uses the installed package as a newcomer would. `make lowest` runs it at the lower bounds."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))  # last, so that the installed package is the one in use

from langchain_memento import LocalEmbeddings, LocalReranker, Memento, chat_model, with_memento  # noqa: E402
from tests.openai_server import KEY, serve  # noqa: E402

PIN = "How do I reset my PIN?"


def memento(*arguments):
    command = [Path(sys.executable).with_name("memento"), *arguments]
    return subprocess.check_output(command, text=True)


def main():
    readme = (ROOT / "README.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    subprocess.run([sys.executable, "-c", example], check=True)

    Path("faq.csv").write_text(f"question,answer\n{PIN},Open Settings.\nCafé?,Oui\n", "cp1252")
    assert "search" in memento("--help")
    assert "--kind" in memento("search", "--help")
    memento("import", "faq.csv")
    assert json.loads(memento("search", PIN, "--json"))[0]["answer"] == "Open Settings."
    with serve() as server:
        os.environ.update(OPENAI_API_KEY=KEY, OPENAI_BASE_URL=server.url)
        assert memento("chat", "--task", PIN) == "Call us.\n"
        with Memento("memento.db") as memory:
            assert with_memento(chat_model("openai"), memory).invoke(PIN).text == "Call us."
        assert "Open Settings." in str(server.chats[-1])

    on_torch = LocalEmbeddings("intfloat/e5-small-v2")
    with Memento(embeddings=on_torch, reranker=LocalReranker()) as memory:
        memory.add_turns([{"text": "I sold my boat yesterday."}, {"text": "I like tea."}])
        assert "boat" in memory.recall_turns("What did I sell in May 2026?")[0].record.text
    assert chat_model("local").invoke("Say hello.").text
    print("The package works with these versions.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
