"""Rules out runs of words that cannot be a mention, whatever proposed them."""

from itertools import pairwise

from medgate.deid.text import Text
from medgate.extract.cues import headings, ordinary_phrases

_SMALL_WORDS = {"us", "all", "as", "or", "it", "is", "he", "her", "me", "an", "at", "so"}
"""Abbreviations only when they stand out in capitals."""
_NEARBY = 40
_LONGEST_HEADING = 5
_SEMANTIC_TAGS = {"disorder", "finding", "procedure", "situation"}
"""SNOMED CT's names end with one of these, in brackets."""
_TITLES = {"Dr", "Mr", "Mrs", "Ms", "Prof"}


class Plausibility:
    def __init__(self, text: Text, sentences: list[int]) -> None:
        self._text, self._opens_sentence = text, set(sentences)
        self._in_heading: set[int] = set()
        for start, end in pairwise(sentences):
            for after in range(start + 1, min(end, start + _LONGEST_HEADING) + 1):
                is_label = after == end or ":" in text.gaps[after]
                if is_label and " ".join(text.words[start:after]) in headings():
                    self._in_heading.update(range(start, after))

    def fits(self, first: int, after: int) -> bool:
        text, word = self._text, self._text.words[first]
        if first in self._in_heading or not self._is_whole(first, after) or self._is_label(first):
            return False
        for at in range(first + 1, after):
            # The comma of "May 3, 2020" parts no list.
            if at in self._opens_sentence or (text.gaps[at] == ", " and text.words[at].isalpha()):
                return False
        if after - first > 2:
            return True
        if word in _SMALL_WORDS and after == first + 1:
            nearby = text.plain[max(0, text.starts[first] - _NEARBY) : text.ends[first] + _NEARBY]
            return text.written(first).isupper() and not nearby.isupper()
        if word in _SEMANTIC_TAGS and "(" in text.gaps[first]:
            return False
        pairs = f"{text.word(first - 1)} {word}", f"{word} {text.word(first + 1)}"
        return ordinary_phrases().isdisjoint(pairs)

    def _is_label(self, at: int) -> bool:
        """A person's name after a title, or the first word of "Page 1 of 2"."""
        text = self._text
        if text.words[at] == "page":
            return text.word(at + 1).isdigit()
        for name in range(at, max(at - 2, 0), -1):
            if text.gaps[name] not in (" ", ". ") or not text.written(name)[0].isupper():
                return False
            if text.written(name - 1) in _TITLES:
                return True
            if text.gaps[name] != " ":
                return False
        return False

    def _is_whole(self, first: int, after: int) -> bool:
        """Not the B of B12, though words part where letters meet digits."""
        words, gaps = self._text.words, self._text.gaps
        return (first == 0 or gaps[first] != "") and (after == len(words) or gaps[after] != "")
