"""How well `flush` turns what users say into facts and events, through a real chat model."""

from benchmarks import harness, models, statements
from benchmarks.harness import CachedEmbeddings, percent
from langchain_memento import Memento


def main() -> None:
    parser = harness.parser(__doc__)
    models.add_option(parser)
    parser.add_argument("--verbose", action="store_true", help="print what each message gave")
    options = parser.parse_args()
    labelled = statements.TEST if options.split == "test" else statements.DEV
    model, embeddings = models.load(options.model, 48), CachedEmbeddings(options)

    def flushed(text: str) -> tuple[list[tuple[str, str]], int, int]:
        with Memento(embeddings=embeddings, llm=model) as memory:
            memory.add_turn(text)
            report = memory.flush(skip_unreadable=True)
            made = [memory.get(id) for id in (*report.facts, *report.events)]
        stored = [(record.key or "event", record.value or record.text) for record in made]
        return stored, report.unsupported, len(report.skipped)

    results = models.run(model, lambda: [flushed(text) for text in labelled])
    found, filed, right = [], [], []
    for (text, labels), (stored, _, _) in zip(labelled.items(), results, strict=True):
        if options.verbose:
            print(text, stored)
        found += [any(word in value for _, value in stored) for word in labels.values()]
        filed += [any(k == key and word in v for k, v in stored) for key, word in labels.items()]
        right += [key in labels and labels[key] in value for key, value in stored]
    row = {
        "labels": len(found),
        "found under the right key": percent(filed),
        "found under any key": percent(found),
        "stored": len(right),
        "stored rightly": percent(right),
        "stored from messages that state nothing": sum(
            len(stored)
            for labels, (stored, _, _) in zip(labelled.values(), results, strict=True)
            if not labels
        ),
        "claims dropped": sum(dropped for _, dropped, _ in results),
        "unreadable replies": sum(skipped for _, _, skipped in results),
    }
    harness.report(options, "extraction", {options.model: row})


if __name__ == "__main__":
    main()
