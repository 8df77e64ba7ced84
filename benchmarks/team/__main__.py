"""Measures what a support team gains from pooled ratings and from reviews."""

from pathlib import Path

from benchmarks import data, harness
from benchmarks.faq import banks
from benchmarks.harness import CachedEmbeddings
from benchmarks.team import intervals, scale
from benchmarks.team.simulation import Setup, Simulation, Traffic

_REQUESTS = 5000
_BANKING = {
    "FAQ alone": Setup(pooling=False),
    "pooling": Setup(),
    "queue": Setup(reviews="queue"),
    "random requests": Setup(reviews="any request"),
    "hostile, pooling": Setup(hostile=0.1),
    "no FAQ, model alone": Setup(pooling=False, has_faq=False),
    "no FAQ, queue": Setup(reviews="queue", has_faq=False),
}
_WRITTEN = {f"written, {name}": _BANKING[name] for name in ("FAQ alone", "pooling", "queue")}


def banking(folder: Path, split: str) -> Traffic:
    """The test split ends with all the test questions. The splits have no request in common."""
    task = data.banking77(folder, "test")
    faq = data.few_each(task.stored, 1, int(split == "dev"))
    others = data.shuffled((one for one in task.stored if one not in faq), 0)
    if split == "dev":
        return Traffic(faq, others[:_REQUESTS])
    return Traffic(faq, (others + data.shuffled(task.asked, 0))[-_REQUESTS:])


def written(folder: Path, split: str) -> Traffic:
    """FeedbackQA's WHO bank, whose answers are passages of a public FAQ."""
    bank = banks.feedbackqa("WHO", folder, split, 0)
    faq = data.few_each(bank.stored, 1, 0)
    answered = {one.answer for one in faq}
    others = [one for one in bank.stored + bank.asked if one not in faq and one.answer in answered]
    return Traffic(faq, data.shuffled(others, 0))


def main() -> None:
    parser = harness.parser(__doc__)
    rows = [*_BANKING, *_WRITTEN, "impact"]
    parser.add_argument("--rows", nargs="+", choices=[*rows, "scale"], default=rows)
    options = parser.parse_args()
    embeddings = CachedEmbeddings(options)
    for row in options.rows:
        traffic = (written if row in _WRITTEN else banking)(options.data, options.split)
        embeddings.matrix([text for one in traffic.faq + traffic.requests for text in one[:2]])
        if row == "impact":
            sizes = ((2000, 0.05), (2000, 0.5), (200, 0.1))
            figures = {
                f"{n} users, {share:.0%}": intervals.coverage(n, share) for n, share in sizes
            }
        elif row == "scale":
            figures = scale.timings(options.output / "large-team.db", traffic, embeddings)
        else:
            figures = Simulation(traffic, (_BANKING | _WRITTEN)[row], embeddings).run()
        harness.report(options, "team", {row: figures})


if __name__ == "__main__":
    main()
