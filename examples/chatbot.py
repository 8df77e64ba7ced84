"""A chatbot that learns from your feedback, and remembers across runs."""

import argparse
import os
import re
import sys
import uuid
from collections.abc import Iterator

from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from openai import OpenAIError

from langchain_memento import Memento, MementoError, Wording, with_memento

LOCAL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SYSTEM = "You are a helpful assistant. Answer briefly."
HELP = """/good                    the last answer was right
/bad [the right answer]  it was wrong
/memory                  what has been learnt
/help                    these commands
/exit                    leave"""


def local_model(name: str = LOCAL_MODEL, max_tokens: int = 100) -> BaseChatModel:
    from langchain_huggingface import ChatHuggingFace, HuggingFacePipeline
    from transformers import logging, pipeline

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    generate = pipeline(
        "text-generation",
        name,
        dtype="float32",  # several times faster than its own bfloat16 on most CPUs
        max_new_tokens=max_tokens,
        do_sample=False,
        return_full_text=False,
    )
    llm = HuggingFacePipeline(pipeline=generate, model_id=name)
    return ChatHuggingFace(llm=llm, tokenizer=generate.tokenizer)


def hosted_model(name: str) -> BaseChatModel | None:
    if os.environ.get("OPENAI_API_KEY"):
        print(f"Using {name}.")
        base_url = os.environ.get("OPENAI_BASE_URL") or None
        return ChatOpenAI(model=name, base_url=base_url, timeout=300)
    print(
        f"No OPENAI_API_KEY, so this runs {LOCAL_MODEL}, a small local model (a 700 MB download)."
    )
    print("For better answers, set OPENAI_API_KEY, and OPENAI_BASE_URL for another provider.")
    return None


def show(text: str, end: str = "\n") -> None:
    """Stored and generated text may hold escape codes, which a terminal would obey."""
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text), end=end, flush=True)


def lines() -> Iterator[str]:
    while True:
        try:
            line = input("you> ").strip()
        except EOFError:
            print()
            return
        if not sys.stdin.isatty():
            show(line)
        if line:
            yield line


class Chat:
    def __init__(self, memory: Memento, model: BaseChatModel, min_confidence: float | None) -> None:
        self.memory, self.min_confidence = memory, min_confidence
        self.bot = with_memento(model, memory, min_confidence=min_confidence)
        self.session = uuid.uuid4().hex
        self.last_case: str | None = None

    def answer(self, question: str) -> None:
        self.last_case, case_id = None, uuid.uuid4().hex
        recalled = self.memory.context(
            question, session_id=self.session, min_confidence=self.min_confidence
        )
        for case in recalled.cases:
            show(f"  [recalled, confidence {case.confidence:.2f}] {case.answer}")
        for turn in recalled.turns:
            show(f"  [recalled a turn of {turn.record.at:%Y-%m-%d}]")
        show("bot> ", end="")
        for chunk in self.bot.stream(
            [("system", SYSTEM), ("human", question)],
            {"configurable": {"session_id": self.session, "case_id": case_id}},
        ):
            show(chunk.text, end="")
        print()
        self.last_case = case_id

    def reflect(self) -> None:
        """Has the model find corrections that were typed as plain messages."""
        if len(list(self.memory.records(kind="case", session_id=self.session))) > 1:
            done = self.memory.reflect(session_id=self.session, skip_unreadable=True)
            for lesson in self.memory.records(kind="lesson"):
                if lesson.id in done.lessons:
                    show(f"Learnt: {lesson.text}")

    def command(self, name: str, rest: str) -> None:
        if name in ("/good", "/bad") and self.last_case is None:
            print("There is no answer to rate yet.")
        elif name in ("/good", "/bad") and self.last_case:
            correction = rest if name == "/bad" and rest else None
            self.memory.feedback(self.last_case, name == "/good", correction=correction)
            print("Learnt the correction." if correction else "Noted.")
        elif name == "/memory":
            stats = self.memory.stats()
            print(f"{stats.cases} answers: {stats.rated} rated, {stats.corrected} corrected.")
            rated = [case for case in self.memory.records(kind="case") if case.reward is not None]
            for case in rated[-10:]:
                verdict = "corrected" if case.correction else "good" if case.reward else "bad"
                show(f"  [{verdict}] {case.input} -> {case.correction or case.output}")
        else:
            show(HELP if name == "/help" else f"There is no command {name}. Try /help.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", default="chatbot.db", metavar="PATH", help="default: %(default)s")
    parser.add_argument("--model", default="gpt-6-luna", help="with a key; default: %(default)s")
    options = parser.parse_args()
    status = 0
    hosted = hosted_model(options.model)
    # A small model cannot choose among cases, so it gets only likely ones, in firmer words.
    wording, least = (None, None) if hosted else (Wording.for_small_models(), 0.2)
    with Memento(options.db, llm=hosted, wording=wording) as memory:
        chat = Chat(memory, hosted or local_model(), least)
        print("Ask something, then rate the answer with /good or /bad. /help lists the commands.")
        for line in lines():
            name, _, rest = line.partition(" ")
            if name.lower() == "/exit":
                break
            try:
                if name.startswith("/"):
                    chat.command(name.lower(), rest.strip())
                else:
                    chat.answer(line)
            except (MementoError, OpenAIError) as error:
                key = os.environ.get("OPENAI_API_KEY")
                show(f"error: {str(error).replace(key, '***') if key else error}")
                status = 1
        if hosted:  # the local model is too small for this
            chat.reflect()
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except MementoError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
