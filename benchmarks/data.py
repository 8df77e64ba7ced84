"""Reads the public data sets. `split` is "test", or "dev" for what may be tuned on."""

import csv
import json
import random
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple


class Example(NamedTuple):
    """An answer is right for a question of the same `label`."""

    question: str
    answer: str
    label: str


@dataclass(frozen=True)
class Task:
    stored: list[Example]
    asked: list[Example]
    out_of_scope: list[str] = field(default_factory=list)


def read(path: Path) -> str:
    if not path.is_file():
        raise SystemExit(f"{path} is missing; docs/benchmarks.md says where to get it (--data DIR)")
    return path.read_text(encoding="utf-8")


def shuffled(examples: Iterable[Example], seed: int) -> list[Example]:
    listed = list(examples)
    return random.Random(seed).sample(listed, len(listed))


def by_label(examples: Iterable[Example]) -> dict[str, list[Example]]:
    groups: dict[str, list[Example]] = {}
    for example in examples:
        groups.setdefault(example.label, []).append(example)
    return groups


def banking77(folder: Path, split: str) -> Task:
    def part(name: str) -> list[Example]:
        rows = csv.DictReader(read(folder / "banking77" / f"{name}.csv").splitlines(keepends=True))
        return [Example(row["text"], row["category"], row["category"]) for row in rows]

    if split == "test":
        return Task(part("train"), part("test"))
    train = shuffled(part("train"), 0)
    return Task(train[2000:], train[:2000])


def clinc150(folder: Path, split: str) -> Task:
    parts = json.loads(read(folder / "clinc150" / "data_full.json"))
    stored, asked = (
        [Example(text, label, label) for text, label in parts[name]]
        for name in ("train", "test" if split == "test" else "val")
    )
    strangers = parts["oos_test"] if split == "test" else parts["oos_train"] + parts["oos_val"]
    return Task(stored, asked, [text for text, _ in strangers])


def geoquery(folder: Path, split: str) -> Task:
    """The label is the SQL template. A question whose template is not stored is out of scope."""
    parts: dict[str, list[Example]] = {"train": [], "dev": [], "test": []}
    for label, entry in enumerate(json.loads(read(folder / "geoquery" / "geography.json"))):
        for sentence in entry["sentences"]:
            question, sql = sentence["text"], entry["sql"][0]
            for name, value in sentence["variables"].items():
                question, sql = question.replace(name, value), sql.replace(name, value)
            parts[sentence["question-split"]].append(Example(question, sql, str(label)))
    stored, asked = parts["train"] + parts["dev"], parts["test"]
    if split != "test":
        mixed = shuffled(stored, 0)
        stored, asked = mixed[150:], mixed[:150]
    known = {example.label for example in stored}
    strangers = [example.question for example in asked if example.label not in known]
    return Task(stored, [example for example in asked if example.label in known], strangers)


TASKS = {"banking77": banking77, "clinc150": clinc150, "geoquery": geoquery}


def few_each(examples: list[Example], count: int, seed: int) -> list[Example]:
    return [one for group in by_label(shuffled(examples, seed)).values() for one in group[:count]]


def mislabelled(examples: list[Example], share: float, seed: int) -> list[Example]:
    rng, labels = random.Random(seed), sorted(by_label(examples))
    noisy = list(examples)
    for i in rng.sample(range(len(noisy)), round(share * len(noisy))):
        wrong = rng.choice([label for label in labels if label != noisy[i].label])
        noisy[i] = Example(noisy[i].question, wrong, wrong)
    return noisy


def reworded(examples: list[Example], seed: int) -> list[Example]:
    """Half of each label's questions are inputs, and the other half stand in as their answers."""
    return [
        Example(first.question, second.question, label)
        for label, group in by_label(shuffled(examples, seed)).items()
        for first, second in zip(group[::2], group[1::2], strict=False)
    ]


class Probe(NamedTuple):
    question: str
    evidence: set[str]
    category: str


class Conversation(NamedTuple):
    turns: list[dict[str, Any]]  # as `add_turns` takes them
    probes: list[Probe]


_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


def locomo(folder: Path, split: str) -> list[Conversation]:
    """Conversations 0 to 4 are "dev", and 5 to 9 "test"."""
    samples = json.loads(read(folder / "locomo" / "locomo10.json"))
    return [_conversation(sample) for sample in (samples[5:] if split == "test" else samples[:5])]


def _conversation(sample: dict[str, Any]) -> Conversation:
    sessions = sample["conversation"]
    turns = [
        {
            "id": turn["dia_id"],
            "text": f"{turn['text']} {turn.get('blip_caption', '')}".strip(),
            "speaker": turn["speaker"],
            "session_id": name,
            "at": datetime.strptime(sessions[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(
                tzinfo=UTC
            ),
        }
        for name, said in sessions.items()
        if re.fullmatch(r"session_\d+", name)
        for turn in said
    ]
    ids, probes = {turn["id"] for turn in turns}, []
    for item in sample["qa"]:
        evidence = ids & set(re.findall(r"D\d+:\d+", " ".join(item["evidence"])))
        if evidence and item["category"] in _CATEGORIES:
            probes.append(Probe(item["question"], evidence, _CATEGORIES[item["category"]]))
    return Conversation(turns, probes)
