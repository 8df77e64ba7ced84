"""LoCoMo evidence recall@10, beside FAISS alone, BM25 alone and the last 10 turns."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from benchmarks import data, harness
from benchmarks.chats import as_user_and_assistant
from benchmarks.data import Conversation, Probe
from benchmarks.harness import CachedEmbeddings, percent, progress
from langchain_memento import LocalReranker, Memento, language
from langchain_memento.index import words
from langchain_memento.index.vectors import VectorIndex
from langchain_memento.recall.prompt import estimate_tokens

K = 10


def _ours(conversation: Conversation, **settings: Any) -> Iterator[list[str]]:
    with Memento(**settings) as memory:
        memory.add_turns(conversation.turns)
        for probe in progress(conversation.probes, "asking"):
            yield [found.record.id for found in memory.recall_turns(probe.question, k=K)]


def _line(turn: dict[str, Any]) -> str:
    """The baselines know a speaker only from the text."""
    return f"{turn['speaker']}: {turn['text']}"


def _faiss(conversation: Conversation, embeddings: CachedEmbeddings) -> Iterator[list[str]]:
    vectors = embeddings.matrix([_line(turn) for turn in conversation.turns])
    index = VectorIndex(vectors.shape[1])
    index.add(vectors)
    for vector in embeddings.matrix([probe.question for probe in conversation.probes]):
        yield [conversation.turns[i]["id"] for i in index.search(vector, K)]


def _bm25(conversation: Conversation) -> Iterator[list[str]]:
    index, texts = words.WordIndex(), [language.terms(_line(turn)) for turn in conversation.turns]
    lengths = np.array([len(terms) for terms in texts])
    for position, terms in enumerate(texts):
        index.add(position, words.counted(terms))
    for probe in conversation.probes:
        total = np.zeros(len(texts))
        for term, repeats in words.counted(language.terms(probe.question)).items():
            holders, counts = index.postings(term)
            scores = words.saturated(counts, lengths[holders], lengths.mean())
            total[holders] += repeats * words.rarity(len(holders), len(texts)) * scores
        yield [conversation.turns[i]["id"] for i in np.argsort(-total)[:K]]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--reranker", action="store_true", help="add the cross-encoder's row")
    options = parser.parse_args()
    embeddings, conversations = CachedEmbeddings(options), data.locomo(options.data, options.split)
    methods: dict[str, Callable[[Conversation], Iterable[list[str]]]] = {
        "FAISS alone": lambda c: _faiss(c, embeddings),
        "BM25 alone": _bm25,
        "last 10 turns": lambda c: [[turn["id"] for turn in c.turns[-K:]]] * len(c.probes),
        "memento": lambda c: _ours(c, embeddings=embeddings),
        "memento, as user and assistant": lambda c: _ours(
            as_user_and_assistant(c), embeddings=embeddings
        ),
    }
    if options.reranker:
        reranker = LocalReranker()
        methods["memento, reranked"] = lambda c: _ours(c, embeddings=embeddings, reranker=reranker)
    for name, method in methods.items():
        results: list[tuple[Probe, float, int]] = []
        for conversation in conversations:
            tokens = {turn["id"]: estimate_tokens(turn["text"]) for turn in conversation.turns}
            for probe, ids in zip(conversation.probes, method(conversation), strict=True):
                recall = len(probe.evidence.intersection(ids)) / len(probe.evidence)
                results.append((probe, recall, sum(tokens[id] for id in ids)))
        row = {"recall@10": percent(recall for _, recall, _ in results)}
        for category in sorted({probe.category for probe, _, _ in results}):
            row[category] = percent(r for probe, r, _ in results if probe.category == category)
        row["tokens"] = round(np.mean([count for _, _, count in results]))
        harness.report(options, "locomo", {name: row})


if __name__ == "__main__":
    main()
