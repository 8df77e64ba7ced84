"""A real model names a question's intent: with no memory, with nearest examples, and with ours."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial

import numpy as np
from langchain_core.language_models import BaseChatModel

from benchmarks import data, harness, models
from benchmarks.data import Example
from benchmarks.harness import CachedEmbeddings, percent, progress
from langchain_memento import Wording, with_memento
from langchain_memento.arguments import defaults
from langchain_memento.recall import prompt

SYSTEM = (
    "system",
    "You are an intent classifier. Never answer the message itself."
    " Reply with its intent label only.",
)
WORDINGS = {
    "small": Wording.for_small_models(),
    "default": Wording(),
    "tagged": Wording(heading="<memory>", footer="</memory>"),
    "fields": Wording(
        case="({date}, confidence {confidence:.2f})\nQuestion: {input}\nAnswer: {answer}"
    ),
}
Ask = Callable[[str], str]


def _nearest(
    model: BaseChatModel,
    stored: list[Example],
    embeddings: CachedEmbeddings,
    k: int,
    wording: Wording,
) -> Ask:
    """The same prompt as ours, with the nearest cases and their cosines in it."""
    vectors, today = embeddings.matrix([one.question for one in stored]), datetime.now(UTC).date()

    def ask(question: str) -> str:
        cosines = vectors @ embeddings.matrix([question])[0]
        entries = [
            wording.case.format(
                input=stored[i].question, answer=stored[i].answer, date=today, confidence=cosines[i]
            )
            for i in np.argsort(-cosines)[:k]
        ]
        text = f"{prompt.block(wording, entries)}\n\n{question}"
        return model.invoke([SYSTEM, ("human", text)]).text

    return ask


def _ours(
    model: BaseChatModel,
    stored: list[Example],
    embeddings: CachedEmbeddings,
    k: int,
    wording: Wording,
) -> Ask:
    memory = harness.filled(embeddings, stored, wording=wording)
    bot = with_memento(model, memory, k=k, min_confidence=defaults.MIN_CONFIDENCE)

    def ask(question: str) -> str:
        answer = bot.invoke([SYSTEM, ("human", question)], {"configurable": {"case_id": "asked"}})
        if answer.text.strip():
            memory.forget("asked")  # so that no test question helps with the next
        return answer.text

    return ask


def _replies(ask: Ask, asked: list[Example], row: str) -> list[str]:
    return [ask(example.question) for example in progress(asked, row)]


def _labels_meant(
    replies: list[str], labels: list[str], embeddings: CachedEmbeddings
) -> Iterator[str]:
    """A label written out, or else the label nearest in meaning: fair to a model shown none."""
    names = embeddings.matrix([label.replace("_", " ") for label in labels])
    for reply in replies:
        words = re.findall(r"\w+", reply.lower())
        written = [word for word in words if word in labels and ("_" in word or len(words) == 1)]
        meaning = names @ embeddings.matrix([reply.replace("_", " ").strip() or "-"])[0]
        yield written[0] if written else labels[meaning.argmax()]


def main() -> None:
    parser = harness.parser(__doc__)
    models.add_option(parser)
    parser.add_argument("--task", choices=["banking77", "clinc150"], default="clinc150")
    parser.add_argument("--questions", type=int, default=300)
    parser.add_argument("--k", type=int, default=defaults.K)
    parser.add_argument("--nearest-k", type=int, default=1, help="examples in the baseline")
    parser.add_argument("--wording", choices=WORDINGS, default="small")
    parser.add_argument("--only", default="", metavar="TEXT", help="the rows whose names hold it")
    options = parser.parse_args()
    task, embeddings = (
        data.TASKS[options.task](options.data, options.split),
        CachedEmbeddings(options),
    )
    model, labels = models.load(options.model, 9), sorted(data.by_label(task.stored))
    asked, clean = (
        data.shuffled(task.asked, 0)[: options.questions],
        data.few_each(task.stored, 10, 0),
    )
    methods: dict[str, Ask] = {"no memory": lambda q: model.invoke([SYSTEM, ("human", q)]).text}
    for feedback, stored in (("clean", clean), ("noisy", data.mislabelled(clean, 0.2, 0))):
        for name, method, k in (
            ("memento", _ours, options.k),
            ("nearest", _nearest, options.nearest_k),
        ):
            if options.only in (row := f"{name}, {feedback}, k={k}"):
                methods[row] = method(model, stored, embeddings, k, WORDINGS[options.wording])
    for row, ask in methods.items():
        if options.only in row:
            replies = models.run(model, partial(_replies, ask, asked, row))
            meant = _labels_meant(replies, labels, embeddings)
            right = percent(label == one.label for label, one in zip(meant, asked, strict=True))
            figures = {
                "right": right,
                "questions": len(asked),
                "model": options.model,
                "replies": replies,
            }
            harness.report(options, "answers", {f"{row}, {options.wording}": figures})


if __name__ == "__main__":
    main()
