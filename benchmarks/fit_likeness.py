"""Fits the weights with which the redactor tells names and streets from brands, places and words.

The brands in brands.txt were listed by a model. No locale of the test split is used.
"""

import json
import random
from pathlib import Path
from typing import Any

import regex
from faker import Faker
from sklearn.linear_model import LogisticRegression

from benchmarks import data, harness, support_messages
from benchmarks.harness import CachedEmbeddings
from langchain_memento.models.personal import likeness, tagger

_LOCALES = (
    f"{support_messages.LOCALES['dev']} ro_RO hr_HR hu_HU no_NO lt_LT ig_NG zu_ZA sl_SI ru_RU"
)
_NAMES_IN_A_LOCALE = 150
_STREETS_IN_A_LOCALE = 60


def people() -> set[str]:
    names = set()
    for locale in _LOCALES.split():
        fake = Faker(locale)
        fake.seed_instance(1)
        for _ in range(_NAMES_IN_A_LOCALE):
            names |= {f"{fake.first_name()} {fake.last_name()}", fake.first_name()}
    for locale in ("zh_CN", "ja_JP"):
        fake = Faker(locale)
        fake.seed_instance(1)
        for _ in range(_NAMES_IN_A_LOCALE):
            names |= {fake.romanized_name(), fake.first_romanized_name()}
    return names


def brands() -> set[str]:
    listed = Path(__file__).with_name("brands.txt").read_text("utf-8").split(",")
    return {name.strip() for name in listed}


def other_words(folder: Path) -> set[str]:
    """Countries, languages, and the words of Banking77's training questions, typos included."""
    fake = Faker("en_US")
    fake.seed_instance(1)
    words = {make() for make in (fake.country, fake.language_name) for _ in range(300)}
    is_everyday = tagger.load().is_everyday
    for number, example in enumerate(data.banking77(folder, "dev").stored):
        said = regex.findall(r"\p{L}{2,}", example.question)
        words.update(word for word in said if not is_everyday(word) or number % 50 == 0)
        if number % 20 == 0:
            words.add(" ".join(said[-2:]))
    return words


def streets() -> set[str]:
    found = set()
    for locale in _LOCALES.split():
        fake = Faker(locale)
        fake.seed_instance(1)
        for _ in range(_STREETS_IN_A_LOCALE):
            street, number = fake.street_name(), fake.random_int(1, 120)
            found |= {f"{street} {number}", fake.street_address()}
    return found


def numbered(phrases: set[str]) -> set[str]:
    """Each phrase with a number before it and after it, as in "2 Xbox" and "Xbox 360"."""
    rng = random.Random(1)
    return {
        layout.format(phrase=phrase, number=rng.randrange(1, rng.choice([10, 30, 1000, 5000])))
        for phrase in sorted(phrases)
        for layout in ("{phrase} {number}", "{number} {phrase}")
    }


def fit(embeddings: CachedEmbeddings, groups: list[set[str]]) -> dict[str, Any]:
    """Tells the first group from the other two, which together weigh as much as the first."""
    texts, labels, weights = [], [], []
    for number, (group, weight) in enumerate(zip(groups, [2500, 1500, 1000], strict=True)):
        different = sorted({text.lower() for text in group})
        texts += different
        labels += [number == 0] * len(different)
        weights += [weight / len(different)] * len(different)
    model = LogisticRegression(C=3, max_iter=1000).fit(embeddings.matrix(texts), labels, weights)
    return {
        "bias": round(model.intercept_[0].item(), 3),
        "weights": [round(weight, 3) for weight in model.coef_[0].tolist()],
    }


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    embeddings, words = CachedEmbeddings(options), other_words(options.data)
    fitted = {
        "name": fit(embeddings, [people(), brands(), words]),
        "address": fit(embeddings, [streets(), numbered(brands()), numbered(words)]),
    }
    likeness.WEIGHTS.write_text(json.dumps(fitted) + "\n")


if __name__ == "__main__":
    main()
