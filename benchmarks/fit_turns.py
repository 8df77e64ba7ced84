"""Fits the weights of turn ranking, on LoCoMo's conversations 0 to 4 alone."""

import json
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks import data, harness
from benchmarks.harness import CachedEmbeddings, percent, progress
from langchain_memento import Memento
from langchain_memento.index.candidates import gather
from langchain_memento.ranking import turns
from langchain_memento.ranking.overlap import Floats
from langchain_memento.recall.query import prepare
from langchain_memento.recall.turns import index_for, turn_query
from langchain_memento.results import Scope

PULL = 2.0
Question = tuple[Floats, Floats]  # each candidate's signals, and its share of the evidence


def _questions(
    conversation: data.Conversation, embeddings: CachedEmbeddings
) -> tuple[list[str], list[Question]]:
    questions = []
    with Memento(embeddings=embeddings) as memory:
        memory.add_turns(conversation.turns)
        engine = memory._engine
        for probe in progress(conversation.probes, "questions"):
            query = prepare(engine, Scope(), probe.question, None, None)
            asked = turn_query(engine, query)
            with index_for(engine, query) as index:
                found = gather(index, asked, 10, set())
            assert found
            pks, pool = found[0][: len(found[1].around)].tolist(), found[1]
            with engine.store.read() as snapshot:
                rows = snapshot.seen_by_pk(Scope(), pks)
            signals = turns.signals(pool)
            evidence = np.array([rows[pk].id in probe.evidence for pk in pks]) / len(probe.evidence)
            questions.append((np.stack(list(signals.values()), axis=1), evidence))
    return list(signals), questions


def _fit(questions: list[Question]) -> Floats:
    """A softmax over each question's candidates."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        total, gradient = PULL * weights @ weights, 2 * PULL * weights
        for signals, evidence in questions:
            logs = log_softmax(signals @ weights)
            total -= evidence @ logs
            gradient = gradient + signals.T @ (evidence.sum() * np.exp(logs) - evidence)
        return float(total), gradient

    return np.asarray(
        minimize(loss, np.zeros(questions[0][0].shape[1]), jac=True, method="L-BFGS-B").x
    )


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    embeddings = CachedEmbeddings(options)
    names, folds = zip(
        *(_questions(c, embeddings) for c in data.locomo(options.data, "dev")), strict=True
    )
    recalls = []
    for held_out in folds:
        weights = _fit([question for fold in folds if fold is not held_out for question in fold])
        recalls += [share[np.argsort(-signals @ weights)[:10]].sum() for signals, share in held_out]
    weights = _fit([question for fold in folds for question in fold])
    path = Path(turns.__file__).with_name("turns.json")
    path.write_text(
        json.dumps(dict(zip(names[0], weights.round(3).tolist(), strict=True)), indent=1) + "\n"
    )
    print(f"wrote {path}; recall@10 with each conversation left out in turn: {percent(recalls)}")


if __name__ == "__main__":
    main()
