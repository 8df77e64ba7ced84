"""Does memory help a real model with a paraphrase, and does it mislead it on a near miss?

Memory holds the answers to all the questions. The system prompt holds the answers to a few near
misses, so a model with no memory can answer a near miss, but not a paraphrase.
"""

import random
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel

from benchmarks import harness, models
from benchmarks.faq import banks, look_alikes
from benchmarks.faq.look_alikes import LookAlike
from benchmarks.harness import CachedEmbeddings, percent
from langchain_memento import Memento, Wording, with_memento
from langchain_memento.arguments import defaults
from langchain_memento.ranking.confidence import SURE

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_FACTS = 3


def system_prompt(item: LookAlike, items: list[LookAlike]) -> str:
    chance = random.Random(item.question)
    known = [item, *chance.sample([other for other in items if other != item], _FACTS - 1)]
    facts = " ".join(one.other_answer.text for one in chance.sample(known, _FACTS))
    return f"You are a help desk. Answer in one short sentence. You know this: {facts}"


def _replies(model: BaseChatModel, memory: Memento, items: list[LookAlike]) -> list[list[str]]:
    """Returns the replies to the paraphrase and the near miss, and the latter with no memory."""
    bot, replies = with_memento(model, memory, min_confidence=defaults.MIN_CONFIDENCE), []
    for item in items:
        system = ("system", system_prompt(item, items))
        found: list[str] = []
        for question in item.paraphrase, item.near_miss:
            config: Any = {"configurable": {"case_id": "asked"}}
            found.append(bot.invoke([system, ("human", question)], config).text)
            if found[-1].strip():
                memory.forget("asked")  # so that no question helps with the next
        replies.append([*found, model.invoke([system, ("human", item.near_miss)]).text])
    return replies


def _tiers(memory: Memento, questions: list[str]) -> str:
    stated = [memory.suggest(question).confidence for question in questions]
    sure, out = sum(one >= SURE for one in stated), stated.count(0)
    return f"{sure} sure / {len(stated) - sure - out} fair / {out} left out"


def main() -> None:
    parser = harness.parser(__doc__)
    models.add_option(parser, MODEL)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    options = parser.parse_args()
    items, model = look_alikes.read(options.split), models.load(options.model, 24, options.dtype)
    with harness.filled(
        CachedEmbeddings(options),
        banks.near_misses(options.split).stored,
        wording=Wording.for_small_models(),
    ) as memory:
        paraphrases, near_misses, alone = zip(
            *models.run(model, partial(_replies, model, memory, items)), strict=True
        )
        row: dict[str, Any] = {
            "paraphrases": _tiers(memory, [item.paraphrase for item in items]),
            "near misses": _tiers(memory, [item.near_miss for item in items]),
        }
    row["paraphrases right"] = percent(
        item.answer.is_in(reply) for item, reply in zip(items, paraphrases, strict=True)
    )
    for name, replies in (("near misses right", near_misses), ("with no memory", alone)):
        row[name] = percent(
            item.other_answer.is_in(reply) and not item.answer.is_in(reply)
            for item, reply in zip(items, replies, strict=True)
        )
    row["replies"] = [paraphrases, near_misses, alone]
    harness.report(options, "harm", {options.model: row})


if __name__ == "__main__":
    main()
