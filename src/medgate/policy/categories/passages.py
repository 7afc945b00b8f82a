"""Cuts restricted sections, sentences and list items out of a note, and leaves no mark."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from medgate.policy.categories.names import NONE, Categories

_NUMBER = re.compile(r"^\d{1,3}(?=[.)]\s)")
_CONJUNCTION = re.compile(r"(?:and|or)\s+")


class Span(NamedTuple):
    start: int
    end: int
    categories: Categories


class Passage(NamedTuple):
    """A stretch of a text. What lies outside its parts, such as a heading, goes with the last."""

    start: int
    end: int
    categories: Categories = NONE
    """For any of these, all of it goes."""
    parts: tuple["Passage", ...] = ()

    def spans(self) -> Iterator[Span]:
        if self.categories:
            yield Span(self.start, self.end, self.categories)
        for part in self.parts:
            yield from (span for span in part.spans() if not span.categories <= self.categories)

    def revealed(self) -> Categories:
        if not self.parts:
            return self.categories
        return self.categories.union(*map(Passage.revealed, self.parts))

    def without(self, text: str, restricted: Categories) -> str | None:
        """Its text with the restricted parts cut out, or None if nothing of it is left."""
        if self.categories & restricted:
            return None
        if not self.revealed() & restricted:
            return text[self.start : self.end]
        left = [part.without(text, restricted) for part in self.parts]
        kept = [(index, words) for index, words in enumerate(left) if words is not None]
        if not kept:
            return None
        if len(kept) < len(left):
            kept = _closed_up(kept, [text[part.start : part.end] for part in self.parts])
        gaps = [text[before.end : after.start] for before, after in pairwise(self.parts)]
        pieces = [text[self.start : self.parts[0].start], kept[0][1]]
        for (before, _), (index, words) in pairwise(kept):
            pieces += max(gaps[before:index], key=_width), words
        return "".join(pieces) + text[self.parts[-1].end : self.end]


def _width(gap: str) -> tuple[int, bool]:
    return gap.count("\n"), "," in gap


def _closed_up(kept: list[tuple[int, str]], written: list[str]) -> list[tuple[int, str]]:
    """Renumber a numbered list, and start no list with "and": either would show a cut."""
    remaining = dict(kept)
    missing = 0
    for index, original in enumerate(written):
        number = _NUMBER.match(original)
        if number and number[0] == "1":
            missing = 0
        if index not in remaining:
            missing += bool(number)
        elif number and missing:
            remaining[index] = _NUMBER.sub(str(int(number[0]) - missing), remaining[index])
    first = kept[0][0]
    if first and (conjunction := _CONJUNCTION.match(remaining[first])):
        remaining[first] = remaining[first][conjunction.end() :]
    return list(remaining.items())
