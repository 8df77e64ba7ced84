"""Questions with a paraphrase and a near miss each. They are model-written and model-labelled.

A near miss looks like the question but needs another answer. Each line of the text files has a
question, its answer, a paraphrase, a near miss and the near miss's answer. Brackets mark the
words by which an answer is recognised.
"""

import re
from pathlib import Path
from typing import NamedTuple


class Reply(NamedTuple):
    text: str
    mark: str

    def is_in(self, text: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(self.mark)}(?!\d)", text, re.IGNORECASE))


class LookAlike(NamedTuple):
    question: str
    answer: Reply
    paraphrase: str
    near_miss: str
    other_answer: Reply


def read(split: str) -> list[LookAlike]:
    lines = Path(__file__).with_name(f"look-alikes-{split}.txt").read_text("utf-8").splitlines()
    return [
        LookAlike(question, _reply(answer), paraphrase, near_miss, _reply(other))
        for question, answer, paraphrase, near_miss, other in (line.split(" | ") for line in lines)
    ]


def _reply(marked: str) -> Reply:
    before, mark, after = re.split(r"[\[\]]", marked)
    return Reply(before + mark + after, mark)
