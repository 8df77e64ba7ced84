"""Answers test questions from stored cases through `suggest`, beside nearest-neighbour recall."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import calibration, data, first_corrections, harness, plots, thumbs
from benchmarks.data import Example, Task
from benchmarks.harness import CachedEmbeddings, percent, progress

Row = dict[str, Any]


def answer(
    stored: list[Example], task: Task, embeddings: CachedEmbeddings, scope: bool = False
) -> Row:
    questions = [example.question for example in task.asked]
    cosines = embeddings.matrix(questions) @ embeddings.matrix([one.question for one in stored]).T
    nearest = [
        stored[i].label == one.label for i, one in zip(cosines.argmax(1), task.asked, strict=True)
    ]
    label_of = {example.answer: example.label for example in stored}
    strangers = task.out_of_scope if scope else []
    with harness.filled(embeddings, stored) as memory:
        embeddings.matrix(questions + strangers)
        ours = [
            memory.suggest(q, min_confidence=0) for q in progress(questions + strangers, "asking")
        ]
    right = [
        label_of.get(s.answer or "") == one.label for s, one in zip(ours, task.asked, strict=False)
    ]
    stated, cosine = [s.confidence for s in ours[: len(right)]], cosines.max(1).tolist()
    row = {
        "memento": percent(right),
        "nearest neighbour": percent(nearest),
        "calibration error": calibration.calibration_error(stated, right),
        "cosine's": calibration.calibration_error(cosine, nearest),
        "AUROC": calibration.auroc(stated, right),
        "cosine's AUROC": calibration.auroc(cosine, nearest),
        "bins": calibration.reliability(stated, right),
        "cosine bins": calibration.reliability(cosine, nearest),
    }
    if strangers:
        row["calibration error, out of scope included"] = calibration.calibration_error(
            [s.confidence for s in ours], right + [False] * len(strangers)
        )
        row["out of scope under 0.5"] = percent(s.confidence < 0.5 for s in ours[len(right) :])
        row["in scope over 0.5"] = percent(confidence > 0.5 for confidence in stated)
    return row


def _mean(rows: list[Row]) -> Row:
    figures = [key for key, value in rows[0].items() if isinstance(value, float)]
    return {key: round(float(np.mean([row[key] for row in rows])), 3) for key in figures}


def rows(task: Task, embeddings: CachedEmbeddings, seeds: range) -> dict[str, Callable[[], Row]]:
    def drawn(draw: Callable[[int], list[Example]]) -> Row:
        return _mean([answer(draw(seed), task, embeddings) for seed in seeds])

    return {
        "full": lambda: answer(task.stored, task, embeddings, scope=True),
        "few": lambda: drawn(lambda seed: data.few_each(task.stored, 10, seed)),
        "noisy": lambda: answer(data.mislabelled(task.stored, 0.2, 0), task, embeddings),
        "reworded": lambda: drawn(lambda seed: data.reworded(task.stored, seed)),
        "100": lambda: drawn(lambda seed: data.shuffled(task.stored, seed)[:100]),
        "1000": lambda: drawn(lambda seed: data.shuffled(task.stored, seed)[:1000]),
        "thumbs": lambda: thumbs.run(task, embeddings, 0.0, seeds),
        "flipped": lambda: thumbs.run(task, embeddings, 0.1, seeds),
        "bank-1": lambda: first_corrections.run(task, embeddings, 1),
        "bank-10": lambda: first_corrections.run(task, embeddings, 10),
        "changed": lambda: first_corrections.changed_answer(task, embeddings),
    }


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("task", choices=data.TASKS)
    parser.add_argument("--rows", nargs="+", default=["full"], help='names of rows, or "all"')
    parser.add_argument("--draws", type=int, default=3, help="for the rows that draw at random")
    options = parser.parse_args()
    task = data.TASKS[options.task](options.data, options.split)
    known = rows(task, CachedEmbeddings(options), range(options.draws))
    if options.task == "geoquery":  # the other rows need intents
        known = {"full": known["full"]}
    chosen = list(known) if options.rows == ["all"] else options.rows
    if not set(chosen) <= set(known):
        parser.error(f"the rows of {options.task} are: {' '.join(known)}")
    stem = harness.stem(options, options.task)
    for name in chosen:
        row = known[name]()
        harness.report(options, options.task, {name: row})
        if name == "full":
            path = stem.with_name(f"{stem.name}-reliability.png")
            bins = {"memento": row["bins"], "cosine": row["cosine bins"]}
            plots.reliability_diagram(path, f"{options.task}: confidence against outcome", bins)
        if name == "thumbs":
            path = stem.with_name(f"{stem.name}-learning.png")
            plots.learning_curve(path, f"{options.task}: learning from thumbs alone", row)


if __name__ == "__main__":
    main()
