"""Learning from thumbs alone: answer first, then learn only whether that answer was right."""

import random
from typing import Any

import numpy as np

from benchmarks import calibration, data
from benchmarks.harness import CachedEmbeddings, percent, progress
from langchain_memento import Memento

QUESTIONS, SCORED, _STEP = 4000, 1000, 500
_NEAR_ENOUGH = 0.7  # the baseline follows its nearest success from this cosine on


def run(task: data.Task, embeddings: CachedEmbeddings, flip: float, seeds: range) -> dict[str, Any]:
    runs = [_stream(task, embeddings, flip, seed) for seed in seeds]
    row: dict[str, Any] = {}
    for name in ("memento", "nearest success", "no memory"):
        right = np.mean([one[name] for one in runs], axis=0)
        row[name] = percent(right[-SCORED:])
        ends = range(_STEP, len(right) + 1, _STEP // 2)
        row[f"{name} curve"] = [(end, percent(right[end - _STEP : end])) for end in ends]
    stated, right_ = (
        [x for one in runs for x in one[key][-SCORED:]] for key in ("stated", "memento")
    )
    return row | {"calibration error": calibration.calibration_error(stated, right_)}


def _stream(
    task: data.Task, embeddings: CachedEmbeddings, flip: float, seed: int
) -> dict[str, list[Any]]:
    stream, labels = (
        data.shuffled(task.stored, seed)[:QUESTIONS],
        sorted(data.by_label(task.stored)),
    )
    vectors = embeddings.matrix([example.question for example in stream])
    odds = np.exp(20 * vectors @ embeddings.matrix([name.replace("_", " ") for name in labels]).T)
    priors = odds / odds.sum(axis=1, keepdims=True)
    rng = random.Random(seed)
    results: dict[str, list[Any]] = {
        "memento": [],
        "nearest success": [],
        "no memory": [],
        "stated": [],
    }
    approved = np.zeros(len(stream), bool)
    answers: list[str] = []
    with Memento(embeddings=embeddings) as memory:
        for i, example in enumerate(progress(stream, "thumbs")):
            flipped = rng.random() < flip
            ours = memory.suggest(
                example.question,
                prior=dict(zip(labels, priors[i].tolist(), strict=True)),
                min_confidence=0,
            )
            assert ours.answer
            right = ours.answer == example.label
            # `add_case` refits before it returns, where `feedback` would race the next question.
            memory.add_case(example.question, ours.answer, reward=right != flipped)
            frozen, cosines = labels[priors[i].argmax()], (vectors @ vectors[i]) * approved
            answers.append(answers[cosines.argmax()] if cosines.max() >= _NEAR_ENOUGH else frozen)
            approved[i] = (answers[i] == example.label) != flipped
            results["memento"].append(right)
            results["stated"].append(ours.confidence)
            results["nearest success"].append(answers[i] == example.label)
            results["no memory"].append(frozen == example.label)
    return results
