"""What a prompt holds on FAQ banks, beside plain vector search, and what a model makes of it.

Each bank is scored with weights that were fitted without its data set.
"""

import argparse
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks import capable, data, harness
from benchmarks.data import Example
from benchmarks.faq import banks, fit
from benchmarks.faq.banks import Bank
from benchmarks.harness import CachedEmbeddings, percent, progress
from langchain_memento import Wording
from langchain_memento.arguments import defaults
from langchain_memento.language import brief, canonical

_TASK = (
    'Reply with the stored answer that answers the last line, word for word, or "I don\'t know."'
)
_READ_BANKS = (
    *("stackfaq", "feedbackqa who", "banking77", "clinc150"),
    *("hint3 curekart, 2 each", "hint3 sofmattress, 2 each"),
)
_READ_WITH_AN_ANSWER, _READ_WITH_NONE, _READ_CHARACTERS = 20, 8, 90
_UNRELATED = 100


class Prompt(NamedTuple):
    """`right` has the answers that are right for it, and `offered` all of the bank's."""

    text: str
    right: set[str]
    offered: set[str]


def _nearest(bank: Bank, question: str, embeddings: CachedEmbeddings, stored: Any) -> list[Example]:
    cosines = stored @ embeddings.matrix([question])[0]
    return [bank.stored[at] for at in np.argsort(-cosines)[: defaults.K]]


def _split(bank: Bank) -> tuple[list[Example], list[Example]]:
    """Returns the questions that have an answer, and those that have none."""
    known, mixed = {one.label for one in bank.stored}, data.shuffled(bank.asked, 0)
    return [q for q in mixed if q.label in known], [q for q in mixed if q.label not in known]


def held(bank: Bank, options: argparse.Namespace, embeddings: CachedEmbeddings) -> dict[str, float]:
    """The unrelated questions are CLINC150's out-of-scope ones."""
    asked = _split(bank)[0][: options.questions]
    unrelated = data.clinc150(options.data, options.split).out_of_scope[:_UNRELATED]
    embeddings.matrix([one.question for one in asked] + unrelated)
    stored = embeddings.matrix([one.question for one in bank.stored])
    ours, sure_enough, plain = [], [], []
    with harness.filled(embeddings, bank.stored) as memory:
        for one in progress(asked, "asking"):
            cases = memory.context(one.question, session_id=None).cases
            right = [case.confidence or 0 for case in cases if bank.is_right(case.answer, one)]
            ours.append(bool(right))
            sure_enough.append(max(right, default=0) >= defaults.MIN_CONFIDENCE)
            nearest = _nearest(bank, one.question, embeddings, stored)
            plain.append(any(found.label == one.label for found in nearest))
        empty = [not memory.context(text, session_id=None).cases for text in unrelated]
    return {
        "right answer shown": percent(ours),
        "by vector search": percent(plain),
        f"from a confidence of {defaults.MIN_CONFIDENCE}": percent(sure_enough),
        "unrelated with no case": percent(empty),
    }


def two_requests(options: argparse.Namespace, embeddings: CachedEmbeddings) -> dict[str, float]:
    name = "valid.jsonl" if options.split == "test" else "train.jsonl"
    rows = map(json.loads, data.read(options.data / "two-requests" / name).splitlines())
    asked = [row for row in rows if len(set(row["intents"])) == 2]
    bank = Bank(data.few_each(data.clinc150(options.data, "dev").stored, 5, 0), [])
    embeddings.matrix([row["message"] for row in asked])
    stored, ours, plain = embeddings.matrix([one.question for one in bank.stored]), [], []
    with fit.leaving_out("clinc150"), harness.filled(embeddings, bank.stored) as memory:
        for row in progress(asked, "two requests"):
            cases = memory.context(row["message"], session_id=None).cases
            ours.append({case.answer for case in cases} >= set(row["intents"]))
            nearest = _nearest(bank, row["message"], embeddings, stored)
            plain.append({one.answer for one in nearest} >= set(row["intents"]))
    return {"asked": len(asked), "both shown": percent(ours), "by vector search": percent(plain)}


def _prompts(bank: Bank, row: str, embeddings: CachedEmbeddings) -> Iterator[Prompt]:
    """Long answers are cut, so that a reader can get through them all."""
    answerable, others = _split(bank)
    short = [one._replace(answer=brief(one.answer, _READ_CHARACTERS)) for one in bank.stored]
    bank = Bank(short, answerable[:_READ_WITH_AN_ANSWER] + others[:_READ_WITH_NONE])
    stored = embeddings.matrix([one.question for one in short])
    wording, least = Wording(), None
    if row == "small":
        wording, least = Wording.for_small_models(), defaults.MIN_CONFIDENCE
    with harness.filled(embeddings, short, wording=wording) as memory:
        for one in bank.asked:
            if row == "vectors":
                nearest = _nearest(bank, one.question, embeddings, stored)
                notes = "\n".join(f"Q: {found.question}\nA: {found.answer}" for found in nearest)
            else:
                notes = memory.context(one.question, min_confidence=least).text
            text = "\n\n".join(filter(None, [_TASK, notes, one.question]))
            right = {found.answer for found in short if found.label == one.label}
            yield Prompt(text, right, {found.answer for found in short})


def _gives(reply: str, answers: set[str]) -> bool:
    return any(canonical(answer).rstrip(". ") in canonical(reply) for answer in answers)


def read(options: argparse.Namespace, embeddings: CachedEmbeddings) -> dict[str, float]:
    prompts: list[Prompt] = []
    for name in _READ_BANKS:
        with fit.leaving_out(banks.data_set(name)):
            bank = banks.BANKS[name](options.data, options.split, 0)
            prompts += _prompts(bank, options.read, embeddings)
    replies = capable.replies(options, f"faq-{options.read}", [one.text for one in prompts])
    pairs = list(zip(replies, prompts, strict=True))
    return {
        "right, of those with an answer": percent(_gives(r, p.right) for r, p in pairs if p.right),
        "wrong, of all": percent(_gives(r, p.offered) and not _gives(r, p.right) for r, p in pairs),
    }


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--questions", type=int, default=300, help="the most for each bank")
    ways = ["default", "small", "vectors"]
    parser.add_argument("--read", choices=ways, help="have a capable model read these prompts")
    capable.add_options(parser)
    options = parser.parse_args()
    embeddings = CachedEmbeddings(options)
    if options.read:
        harness.report(options, "prompts", {f"read, {options.read}": read(options, embeddings)})
        return
    rows = []
    for name, make in banks.BANKS.items():
        with fit.leaving_out(banks.data_set(name)):
            rows.append(held(make(options.data, options.split, 0), options, embeddings))
        harness.report(options, "prompts", {name: rows[-1]})
    mean = {key: round(float(np.mean([row[key] for row in rows])), 1) for key in rows[0]}
    harness.report(options, "prompts", {"mean": mean})
    harness.report(options, "prompts", {"two requests": two_requests(options, embeddings)})


if __name__ == "__main__":
    main()
