"""What `consolidate` costs in quality, beside dropping records at random."""

import random
from typing import Any

import numpy as np

from benchmarks import data, harness
from benchmarks.data import Conversation, Task
from benchmarks.harness import CachedEmbeddings, percent, progress
from langchain_memento import Memento

K = 10
SHARES = (0.75, 0.5, 0.25, 0.1)


def _accuracy(memory: Memento, task: Task) -> float:
    return percent(
        memory.suggest(one.question, min_confidence=0).answer == one.answer
        for one in progress(task.asked, "asking")
    )


def cases(task: Task, embeddings: CachedEmbeddings) -> dict[str, Any]:
    embeddings.matrix([one.question for one in task.asked])
    with harness.filled(embeddings, task.stored) as memory:
        whole = _accuracy(memory, task)
        left = memory.consolidate(keep=0.25).after
        compressed = _accuracy(memory, task)
    with harness.filled(embeddings, data.shuffled(task.stored, 0)[:left]) as memory:
        dropped = _accuracy(memory, task)
    return {"cases left": left, "whole": whole, "compressed": compressed, "at random": dropped}


def _recalls(memory: Memento, conversation: Conversation) -> tuple[list[float], set[str]]:
    """Each question's recall, and the turns whose text is left.

    A summary counts as the turns that it quotes, and uses up as many of the ten places.
    """
    texts = {turn["id"]: turn["text"] for turn in conversation.turns}
    quoted = {
        record.id: [id for id in record.sources if f"\n{texts[id]}\n" in f"\n{record.text}\n"]
        if record.sources
        else [record.id]
        for record in memory.records()
    }
    recalls = []
    for probe in progress(conversation.probes, "asking"):
        hits = memory.recall_turns(probe.question, k=K)
        found = [id for hit in hits for id in quoted[hit.record.id]][:K]
        recalls.append(len(probe.evidence.intersection(found)) / len(probe.evidence))
    return recalls, {id for ids in quoted.values() for id in ids}


def turns(
    conversations: list[Conversation], embeddings: CachedEmbeddings, keep: float
) -> dict[str, Any]:
    ours, at_random, kept, records = [], [], [], []
    for conversation in conversations:
        with Memento(embeddings=embeddings) as memory:
            memory.add_turns(conversation.turns)
            records.append(memory.consolidate(keep=keep).after / len(conversation.turns))
            recalls, left = _recalls(memory, conversation)
        ours += recalls
        kept.append(len(left) / len(conversation.turns))
        chosen = sorted(random.Random(0).sample(range(len(conversation.turns)), len(left)))
        with Memento(embeddings=embeddings) as memory:
            memory.add_turns(conversation.turns[i] for i in chosen)
            at_random += _recalls(memory, conversation)[0]
    return {
        "turns kept": percent(kept),
        "records left": percent(records),
        "recall@10": percent(np.array(ours)),
        "at random": percent(at_random),
    }


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("task", choices=["banking77", "clinc150", "locomo"])
    parser.add_argument("--keep", type=float, nargs="+", default=SHARES, help="for locomo")
    options = parser.parse_args()
    embeddings = CachedEmbeddings(options)
    if options.task != "locomo":
        task = data.TASKS[options.task](options.data, options.split)
        harness.report(options, "compression", {options.task: cases(task, embeddings)})
        return
    conversations = data.locomo(options.data, options.split)
    for keep in options.keep:
        row = turns(conversations, embeddings, keep)
        harness.report(options, "compression", {f"locomo, keep {keep}": row})


if __name__ == "__main__":
    main()
