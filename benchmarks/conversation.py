"""A real model is asked for a fact that was said 1, 3, 10 or 100 exchanges back."""

import random

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from benchmarks import harness, models
from benchmarks.facts import PERSONAL, SMALL_TALK
from benchmarks.harness import CachedEmbeddings, percent, progress
from examples.chatbot import SYSTEM
from langchain_memento import Memento, with_memento

DISTANCES = (1, 3, 10, 100)


def _trials(model: BaseChatModel, embeddings: CachedEmbeddings) -> dict[str, dict[int, list[bool]]]:
    right: dict[str, dict[int, list[bool]]] = {
        name: {distance: [] for distance in DISTANCES}
        for name in ("no memory", "window", "memento")
    }
    trials = [(distance, fact) for distance in DISTANCES for fact in PERSONAL]
    for seed, (distance, fact) in enumerate(progress(trials, "conversations")):
        with Memento(embeddings=embeddings) as memory:
            talk = random.Random(seed).sample(SMALL_TALK, len(SMALL_TALK))
            for said in (talk[-1], (fact.statement, "Good to know."), *talk[: distance - 1]):
                memory.record(*said)
            system, question = SystemMessage(SYSTEM), HumanMessage(fact.question)
            window: list[BaseMessage] = memory.context(fact.question).messages
            replies = {
                "no memory": model.invoke([system, question]),
                "window": model.invoke([system, *window, question]),
                "memento": with_memento(model, memory).invoke([system, question]),
            }
        for name, reply in replies.items():
            right[name][distance].append(fact.answer.lower() in reply.text.lower())
    return right


def main() -> None:
    parser = harness.parser(__doc__)
    models.add_option(parser)
    options = parser.parse_args()
    model, embeddings = models.load(options.model, 24), CachedEmbeddings(options)
    for name, by_distance in models.run(model, lambda: _trials(model, embeddings)).items():
        row = {f"{distance} back": percent(hits) for distance, hits in by_distance.items()}
        overall = percent(hit for hits in by_distance.values() for hit in hits)
        harness.report(options, "conversation", {name: {"right": overall, **row}})


if __name__ == "__main__":
    main()
