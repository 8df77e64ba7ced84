"""Confidence on FAQ banks, each with defaults that were fitted without its data set."""

import argparse
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks import calibration, data, harness, plots
from benchmarks.data import Example
from benchmarks.faq import banks, fit
from benchmarks.faq.banks import Bank
from benchmarks.faq.verifier import CachedVerifier
from benchmarks.harness import CachedEmbeddings, percent, progress
from langchain_memento import Memento
from langchain_memento.arguments import defaults
from langchain_memento.ranking.confidence import SURE

_EXCHANGES = 100
_CURVE = (0, 50, 100, 200, 300, 400, 500)
_MOST_SCORED_ON_THE_CURVE = 400


class Answers(NamedTuple):
    confidence: list[float]
    right: list[bool]


def ask(memory: Memento, bank: Bank, asked: Sequence[Example]) -> Answers:
    found = [memory.suggest(one.question, min_confidence=0) for one in progress(asked, "asking")]
    right = [bank.is_right(s.answer, one) for s, one in zip(found, asked, strict=True)]
    return Answers([one.confidence for one in found], right)


def nearest(bank: Bank, embeddings: CachedEmbeddings) -> Answers:
    """The baseline: the nearest question's answer, with its cosine as the confidence."""
    asked, stored = (embeddings.matrix([one.question for one in part]) for part in bank[::-1])
    cosines = asked @ stored.T
    found = zip(cosines.argmax(axis=1), bank.asked, strict=True)
    right = [bank.is_right(bank.stored[at].answer, one) for at, one in found]
    return Answers(cosines.max(axis=1).tolist(), right)


def converse(memory: Memento, bank: Bank, asked: Sequence[Example]) -> None:
    """A stand-in model follows the best case that it is shown, and each answer is rated truly."""
    for one in asked:
        context = memory.context(one.question, session_id=None)
        answer = context.cases[0].answer if context.cases else None
        session = one.question[:100]
        case = memory.record(
            one.question, answer or "I don't know.", session_id=session, context=context
        )
        memory.feedback(case, bank.is_right(answer, one))
        memory._engine.background.wait()  # so that a run gives the same figures each time


def figures(answers: Answers) -> dict[str, Any]:
    stated, right = np.array(answers.confidence), np.array(answers.right)
    return {
        "asked": len(right),
        "right": percent(right),
        "AUROC": calibration.auroc(*answers),
        "ECE": calibration.calibration_error(*answers),
        "right when sure": percent(right[stated >= SURE]) if (stated >= SURE).any() else None,
        "right answers that are sure": percent(stated[right] >= SURE),
        "right answers that are shown": percent(stated[right] >= defaults.MIN_CONFIDENCE),
    }


def overall(by_bank: dict[str, Answers]) -> dict[str, Any]:
    """AUROC and ECE are means over the banks. The other figures pool their questions."""
    pooled = Answers(
        [stated for one in by_bank.values() for stated in one.confidence],
        [right for one in by_bank.values() for right in one.right],
    )
    rows = list(map(figures, by_bank.values()))
    means = {name: round(np.mean([row[name] for row in rows]), 3) for name in ("AUROC", "ECE")}
    return figures(pooled) | means | {"bins": calibration.reliability(*pooled)}


def _traffic(bank: Bank, count: int) -> tuple[list[Example], list[Example]]:
    """Returns questions to rate, and others to score. A small bank keeps two fifths for scoring."""
    mixed = data.shuffled({one.question: one for one in bank.asked}.values(), 0)
    count = min(count, len(mixed) * 3 // 5)
    return mixed[:count], mixed[count:]


def _rows(
    bank: Bank, options: argparse.Namespace, embeddings: CachedEmbeddings
) -> dict[str, Answers]:
    found = {"cosine": nearest(bank, embeddings)}
    with harness.filled(embeddings, bank.stored) as memory:
        found["new"] = ask(memory, bank, bank.asked)
        rated, scored = _traffic(bank, _EXCHANGES)
        converse(memory, bank, rated)
        found["after traffic"] = ask(memory, bank, scored)
    if options.verifier:
        pairs: list[tuple[str, str]] = []

        def note(query: str, texts: list[str]) -> list[float]:
            pairs.extend((query, text) for text in texts)
            return [0.5] * len(texts)

        with harness.filled(embeddings, bank.stored, verifier=note) as memory:
            ask(memory, bank, bank.asked)
        options.verifier.evidence(pairs)
        with harness.filled(embeddings, bank.stored, verifier=options.verifier) as memory:
            found["verified"] = ask(memory, bank, bank.asked)
    return found


def _curve(bank: Bank, embeddings: CachedEmbeddings) -> list[tuple[int, float]]:
    """Returns the gain in right first answers, on the questions that have an answer."""
    rated, others = _traffic(bank, _CURVE[-1])
    known = {one.label for one in bank.stored}
    scored = [one for one in others if one.label in known][:_MOST_SCORED_ON_THE_CURVE]
    shares: dict[int, float] = {}
    with harness.filled(embeddings, bank.stored) as memory:
        for count in dict.fromkeys(min(count, len(rated)) for count in _CURVE):
            converse(memory, bank, rated[max(shares, default=0) : count])
            shares[count] = percent(ask(memory, bank, scored).right)
    return [(count, round(share - shares[0], 2)) for count, share in shares.items()]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--verifier", action="store_true", help="add the row with LocalVerifier")
    parser.add_argument("--curve", action="store_true", help="plot accuracy over 500 ratings")
    parser.add_argument("--only", default="", metavar="TEXT", help="the banks whose names hold it")
    options = parser.parse_args()
    embeddings, stem = CachedEmbeddings(options), harness.stem(options, "faq")
    options.verifier = options.verifier and CachedVerifier(options.output)
    rows: dict[str, dict[str, Answers]] = {}
    curves = {}
    for name in (name for name in banks.BANKS if options.only in name):
        bank = banks.BANKS[name](options.data, options.split, 0)
        with fit.leaving_out(banks.data_set(name)):
            if options.curve:
                curves[name] = _curve(bank, embeddings)
                harness.report(
                    options, "faq", {f"{name}, gain": {"by ratings": dict(curves[name])}}
                )
                continue
            for row, answers in _rows(bank, options, embeddings).items():
                rows.setdefault(row, {})[name] = answers
                harness.report(options, "faq", {f"{name}, {row}": figures(answers)})
    if options.curve:
        plots.gains(stem.with_name(f"{stem.name}-ratings.png"), curves)
        return
    totals = {row: overall(by_bank) for row, by_bank in rows.items()}
    harness.report(options, "faq", {f"all, {row}": total for row, total in totals.items()})
    bins = {row: total["bins"] for row, total in totals.items()}
    plots.reliability_diagram(stem.with_name(f"{stem.name}-reliability.png"), "FAQ banks", bins)


if __name__ == "__main__":
    main()
