"""Works out what a redactor took out of a text, by comparing the text with the result."""

from collections.abc import Iterator
from difflib import SequenceMatcher

import regex

from langchain_memento.models.redactor import Detail

# difflib's time grows faster than its input, so it gets this many tokens at a time.
_WINDOW = 100
# A word, or a mark that ends one. A mark inside an address or a number is no token.
_TOKEN = regex.compile(r"\w+|[.,;:!?](?=\s|$)")


def removed(original: str, redacted: str) -> list[Detail]:
    """Each stretch of the original that is gone, with what stands in its place."""
    old, new = list(_TOKEN.finditer(original)), list(_TOKEN.finditer(redacted))
    kept = _kept([token[0] for token in old], [token[0] for token in new])
    places = [(old[here].span(), new[there].span()) for here, there in kept]
    places.append(((len(original), 0), (len(redacted), 0)))
    details, old_done, new_done = [], 0, 0
    for (old_start, old_end), (new_start, new_end) in places:
        gone, placeholder = original[old_done:old_start], redacted[new_done:new_start]
        if any(map(str.isalnum, gone)):
            details.append(_trimmed(gone, placeholder))
        old_done, new_done = old_end, new_end
    return details


def _kept(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The positions, in both lists, of each token that stayed."""
    here = there = 0
    while here < len(old) and there < len(new):
        matcher = SequenceMatcher(None, old[here : here + _WINDOW], new[there : there + _WINDOW])
        pairs = [
            (here + block.a + step, there + block.b + step)
            for block in matcher.get_matching_blocks()
            for step in range(block.size)
        ]
        if not pairs:
            here += _WINDOW // 2  # a long stretch is gone, so only the original moves on
            continue
        # Near the window's end a token may be paired wrongly, because its partner is cut off.
        sure = [pair for pair in pairs if pair[0] < here + _WINDOW // 2] or pairs[:1]
        yield from sure
        here, there = sure[-1][0] + 1, sure[-1][1] + 1


def _trimmed(gone: str, placeholder: str) -> Detail:
    """Leave out the spaces and marks that both have at their ends."""
    start = _shared_marks(gone, placeholder)
    gone, placeholder = gone[start:], placeholder[start:]
    end = _shared_marks(gone[::-1], placeholder[::-1])
    return Detail(gone[: len(gone) - end], placeholder[: len(placeholder) - end])


def _shared_marks(one: str, other: str) -> int:
    count = 0
    for mark, partner in zip(one, other, strict=False):
        if mark != partner or mark.isalnum():
            break
        count += 1
    return count
