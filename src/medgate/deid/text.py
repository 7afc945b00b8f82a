"""Text as the detectors read it: plain characters, folded case, and split into words."""

import re
import unicodedata
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

LONGEST_TEXT = 50_000_000
BLANK = "\0"
"""Stands for each character of something already masked."""

_LOOK_ALIKES = {
    **dict.fromkeys("‘’ʼ`´′", "'"),
    **dict.fromkeys("“”", '"'),
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict(zip("øØłŁđĐıßæÆœŒ", "oOlLdDisaAoO", strict=True)),
}
# Combining accents, soft hyphens and zero-width characters would split a word in two.
_INVISIBLE = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff]")
_WORD = re.compile(r"([^\W\d_]+|\d+)")


class _PlainCharacters(dict[int, str]):
    """One plain character for each character, so that offsets hold."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        parts = _INVISIBLE.sub("", unicodedata.normalize("NFKD", character))
        if character.isdecimal():
            parts = str(int(character))
        is_single = len(parts) == len(parts.lower()) == 1
        self[code] = _LOOK_ALIKES.get(character, parts if is_single else character)
        return self[code]


_PLAIN = _PlainCharacters()


def plain(text: str) -> str:
    """Without accents, invisible characters or typographic punctuation."""
    visible = _INVISIBLE.sub("", text)
    return visible if visible.isascii() else visible.translate(_PLAIN)


def fold(text: str) -> str:
    return plain(text).lower()


def words_in(text: str) -> list[str]:
    """Folded runs of letters and runs of digits."""
    return _WORD.findall(fold(text))


class Text:
    """Offsets count characters of `plain`; `original_offset` maps them back."""

    def __init__(self, original: str) -> None:
        self.original = original
        self.plain = plain(original)
        self.folded = self.plain.lower()
        pieces = _WORD.split(self.folded)
        edges = list(accumulate(map(len, pieces)))
        self.words: list[str] = pieces[1::2]
        self.gaps: list[str] = pieces[::2]
        """What stands before each word, and last what follows them all."""
        self.starts = edges[:-1:2]
        self.ends = edges[1::2]

    def word(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def written(self, index: int) -> str:
        return self.plain[self.starts[index] : self.ends[index]]

    def words_between(self, start: int, end: int) -> range:
        return range(bisect_right(self.ends, start), bisect_right(self.starts, end - 1))

    def opens_sentence(self, index: int) -> bool:
        return index == 0 or any(mark in self.gaps[index] for mark in '.!?:\n|-*"(')

    def original_offset(self, offset: int) -> int:
        if len(self.plain) == len(self.original):
            return offset
        return offset + bisect_right(self._removed_at, offset)

    @cached_property
    def _removed_at(self) -> list[int]:
        found = _INVISIBLE.finditer(self.original)
        return [match.start() - before for before, match in enumerate(found)]
