"""Divides a note into sections, entries, sentences and list items, and labels each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from medgate.policy.categories.lists import QUALIFIER, SETS_A_TOPIC, sentence_of
from medgate.policy.categories.names import NONE, Categories
from medgate.policy.categories.passages import Passage
from medgate.policy.categories.vocabulary import Vocabulary

_LINE = re.compile(r"\S(?:[^\n\r]*\S)?")
_BULLET = re.compile(r"(?:[-*•·–]|\d{1,3}[.)]|#(?=\w))\s*(?<![-*]\*)(?=\S)(?!(?<=\.)\d)")
_MARKDOWN_HEADING = re.compile(r"(#{1,6})\s")
_CAPITALS_HEADING = re.compile(r"[A-Z][A-Z /&-]{2,50}")
_FIELD = re.compile(r"[A-Z][\w /&-]{0,40}:\s")
_OPEN_ENDING = re.compile(
    r"(?:[-,;(/]|\b(?:a|an|the|of|with|for|and|or|to|in|on|by|from|is|was|has|had|her|his))$"
)
_ABBREVIATIONS = r"Dr Mr Mrs Ms St vs approx e\.g i\.e \b[A-Z] p\.o \.i\.d \.r\.n"
_SENTENCE_END = re.compile(
    "(?<=[.!?])" + "".join(rf"(?<!{short}\.)" for short in _ABBREVIATIONS.split()) + r"\s+"
)
_REFERS_BACK = re.compile(
    r"(?:It|Its|This(?! is an? \d| patient| \d)|These|That|(?:The |Her |His )?[Dd]ose"
    r"|(?:She|He) \w+ (?:it|this)|The (?:procedure|medication|drug|test|result))\b"
)
_TITLE = re.compile(
    r"(?i)\b(?:note|consult\w*|clinic|evaluation|assessment|intake|report|summary|visit|session"
    r"|follow.?up|letter|plan|program\w*|services?|department)\b"
)
_REASON = re.compile(r"(?i)[#*\s]*(?:chief complaint|cc|reason for \w+|presenting \w+)\b")
_FULL_LINE = 60
"""A line this long with no full stop may have been wrapped."""
_WORDS_IN_A_COLUMN = 3
_TITLE_WORDS = 8
_MANY_SENTENCES = 4
_PLAIN_DEPTH = 7


def outline(text: str, vocabulary: Vocabulary) -> Passage:
    if not vocabulary.of_text(text):
        return Passage(0, len(text))
    return _Outliner(text, vocabulary).whole()


def subject_of_note(
    pages: Sequence[str], outlines: Sequence[Passage], words: Vocabulary
) -> Categories:
    """What a note is about: its title, its reason for the visit, or most of its sentences."""
    found: set[str] = set()
    for line in pages[0].strip().split("\n", 3)[:3] if pages else ():
        is_title = len(line.split()) <= _TITLE_WORDS and not re.search(r"[.:]\s*\S|\.\s*$", line)
        if is_title and _TITLE.search(line) and not _BULLET.match(line):
            found |= words.of_text(line)
        if not line.strip() or line.rstrip().endswith(":"):
            break
    total = 0
    tally: Counter[str] = Counter()
    for text, whole in zip(pages, outlines, strict=True):
        leaves = list(_leaves(whole, NONE))
        total += len(leaves) if whole.parts else len(_SENTENCE_END.findall(text))
        tally.update(category for categories in leaves for category in categories)
        for passage in _openings(whole):
            if _REASON.match(text, passage.start):
                found |= _topic_of(passage)
    found.update(
        name for name, count in tally.items() if count >= max(_MANY_SENTENCES, total * 0.6)
    )
    return frozenset(found)


def _leaves(passage: Passage, above: Categories) -> Iterator[Categories]:
    if not passage.parts:
        yield above | passage.categories
    for part in passage.parts:
        yield from _leaves(part, above | passage.categories)


def _topic_of(passage: Passage) -> Categories:
    """Its categories, if it says nothing else."""
    return passage.revealed() if all(_leaves(passage, NONE)) else NONE


def _openings(passage: Passage) -> Iterator[Passage]:
    for part in passage.parts:
        yield part
        yield from _openings(part)


class _Outliner:
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self.text = text
        self.vocabulary = vocabulary
        self.lines = list(self._unwrapped())

    def whole(self) -> Passage:
        return Passage(0, len(self.text), parts=self._sections(self.lines))

    def _unwrapped(self) -> Iterator[tuple[int, int]]:
        """The lines, with those that a printer or an author wrapped joined again."""
        lines = [found.span() for found in _LINE.finditer(self.text)]
        start = lines[0][0]
        for before, after in pairwise(lines):
            if not self._continues(start, before, after):
                yield start, before[1]
                start = after[0]
        yield start, lines[-1][1]

    def _continues(self, start: int, before: tuple[int, int], after: tuple[int, int]) -> bool:
        line, following = self.text[slice(*before)], self.text[slice(*after)]
        gap = self.text[before[1] : after[0]]
        if gap.count("\n") > 1 or _BULLET.match(following):
            return False
        # A table in a PDF can put a test on one line and its result on the next.
        if QUALIFIER.fullmatch(following) and (following.isupper() or not self._depth(before)):
            return True
        if self._depth(after):
            return False
        if _OPEN_ENDING.search(line[-8:]):
            return True
        if self._depth(before):
            return False
        if _BULLET.match(self.text, start):
            return gap[-1] in " \t" or following[0].islower()
        if line[-1] in ".!?" or _FIELD.match(following):
            return False
        is_sentence = self.text[start].isupper() and line.count(" ") >= _WORDS_IN_A_COLUMN - 1
        return len(line) >= _FULL_LINE or (
            following[0].islower() and (is_sentence or gap[-1] == " ")
        )

    def _depth(self, line: tuple[int, int]) -> int:
        """How deep a heading is, from 1. Zero for any other line."""
        words = self.text[slice(*line)]
        if markdown := _MARKDOWN_HEADING.match(words):
            return len(markdown[1])
        if _BULLET.match(words):
            return 0
        if _CAPITALS_HEADING.fullmatch(words.rstrip(":")):
            return _PLAIN_DEPTH
        return _PLAIN_DEPTH + 1 if words.rstrip("*").endswith(":") else 0

    def _sections(self, lines: list[tuple[int, int]]) -> tuple[Passage, ...]:
        parts = []
        at = 0
        while at < len(lines):
            end = self._end_of_section(lines, at)
            if end == at + 1:
                parts.append(self._entry(*lines[at]))
            else:
                heading = self.vocabulary.of_text(self.text[slice(*lines[at])])
                body = self._sections(lines[at + 1 : end])
                parts.append(Passage(lines[at][0], lines[end - 1][1], heading, body))
            at = end
        return self._joined(self._with_details(parts))

    def _end_of_section(self, lines: list[tuple[int, int]], at: int) -> int:
        depth, end = self._depth(lines[at]), at + 1
        while depth and end < len(lines) and not 0 < self._depth(lines[end]) <= depth:
            after_blank = self.text.count("\n", lines[end - 1][1], lines[end][0]) > 1
            # In plain text a blank line ends a section, unless more of its prose surely follows.
            is_paused = depth >= _PLAIN_DEPTH and after_blank and end > at + 1
            if is_paused and not (depth == _PLAIN_DEPTH and self._is_between_capitals(lines[end])):
                break
            end += 1
        return end

    def _is_between_capitals(self, line: tuple[int, int]) -> bool:
        return line[0] < self._last_in_capitals and not self._is_titled(line[0])

    @cached_property
    def _last_in_capitals(self) -> int:
        return max(line[0] for line in self.lines if self._depth(line) == _PLAIN_DEPTH)

    def _is_titled(self, start: int) -> bool:
        """Whether the line that starts here is a heading or a field."""
        line = _LINE.match(self.text, start)
        return bool(line and (self._depth(line.span()) or _FIELD.match(line[0])))

    def _entry(self, start: int, end: int) -> Passage:
        """One line. A bullet or a field is about whatever it opens with."""
        bullet = _BULLET.match(self.text, start, end)
        at = bullet.end() if bullet else start
        sentences: list[Passage] = []
        breaks = [found.span() for found in _SENTENCE_END.finditer(self.text, at, end)]
        for stop, resume in [*breaks, (end, end)]:
            sentence = sentence_of(self.text, at, stop, self.vocabulary, is_item=bool(bullet))
            if sentences and _REFERS_BACK.match(self.text, at):
                antecedent = sentences[-1].revealed()
                sentence = sentence._replace(categories=sentence.categories | antecedent)
            sentences.append(sentence)
            at = resume
        field = _FIELD.match(self.text, start, end)
        topic = self.vocabulary.of_text(field[0]) if field else NONE
        if len(sentences) > 1 and (bullet or SETS_A_TOPIC.match(self.text, start)):
            topic |= _topic_of(sentences[0])
        if " | " in self.text[start:end]:
            # A table's row is about one thing, so it goes whole.
            topic = topic.union(*(sentence.revealed() for sentence in sentences))
        return Passage(start, end, topic, tuple(sentences))

    def _with_details(self, parts: list[Passage]) -> list[Passage]:
        """The bullets beneath a line, and the lines beneath a numbered problem, are about it."""
        above: list[tuple[tuple[int, int], Categories]] = []
        numbered = 0  # The indent of the numbered entry that is still open.
        for index, part in enumerate(parts):
            bullet = _BULLET.match(self.text, part.start)
            indent = part.start - self.text.rfind("\n", 0, part.start)
            rank = (indent, 2 - bullet[0][0].isdigit()) if bullet else (0, 0)
            if not bullet and numbered and self._runs_on(parts[index - 1], part):
                rank = (numbered, 2)
            elif not bullet or bullet[0][0].isdigit():
                numbered = rank[0]
            above = [(its_rank, topic) for its_rank, topic in above if its_rank < rank]
            if inherited := NONE.union(*(topic for _, topic in above)):
                parts[index] = part._replace(categories=part.categories | inherited)
            above.append((rank, _topic_of(part)))
        return parts

    def _runs_on(self, before: Passage, after: Passage) -> bool:
        is_next_line = self.text.count("\n", before.end, after.start) == 1
        return is_next_line and not self._is_titled(after.start)

    def _joined(self, parts: list[Passage]) -> tuple[Passage, ...]:
        """Label both of two plain lines if a term is broken across them."""
        for index, (before, after) in enumerate(pairwise(list(parts))):
            both = self.text[before.start : after.end]
            is_broken = both.count("\n") == 1 and self.text[before.end - 1].isalpha()
            is_broken = is_broken and self.text[after.start].isalpha()
            if is_broken and not before.revealed() and not after.revealed():
                found = self.vocabulary.of_text(both)
                parts[index] = before._replace(categories=parts[index].categories | found)
                parts[index + 1] = after._replace(categories=found)
        return tuple(parts)
