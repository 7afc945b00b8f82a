"""Tells a list, which can lose one item, from prose, which goes by the sentence."""

import re
from itertools import pairwise

from medgate.policy.categories.names import NONE, Categories
from medgate.policy.categories.passages import Passage
from medgate.policy.categories.vocabulary import Vocabulary

_BRACKETED = r"\([^()]{0,200}\)|\[[^\[\]]{0,200}\]"
_SEMICOLON = re.compile(rf"{_BRACKETED}|(?P<gap>(?<!\s)\s*;\s*)")
_COMMA = re.compile(rf"{_BRACKETED}|(?P<gap>(?<!\s)\s*,(?!\d{{3}}\b)\s*)")
_AND = re.compile(rf"{_BRACKETED}|(?P<gap>(?<!\s)\s+)(?=and\s)")
_STRONG_LEAD = re.compile(
    r"(?i).{0,200}?(?::|\b(?:history of|hx of|h/o|denies|denied|includes?|including"
    r"|(?:significant|notable|negative|positive|remarkable) for|diagnosed with))\s+(?:any\s+)?",
    re.DOTALL,
)
_WEAK_LEAD = re.compile(
    r"(?i)(?:\S+\s+){0,4}?(?:has|had|have|takes|taking|reports|are|no|on|with|pmh|continue)\s+"
    r"(?:no\s+)?"
)
_CLAUSE = re.compile(
    r"(?i)\b(?:is|are|was|were|has|had|have|will|would|should|does|did)\b"
    r"|\b(?:he|she|they|it|we|her|his|him)\b"
    r"|\b(?:the patient|states|reports|notes|says|admits|continues|can|remains)\b"
    r"|^\w+(?:ed|ound|ing) (?:by|at|to|that)\b"
    r"|^(?:and\s+)?(?:which|but|so|because|though|although|while|then|sees|feels)\b"
)
SETS_A_TOPIC = re.compile(
    r"(?:Regarding|Concerning|As for|As to|In terms of|In regards? to"
    r"|With regard to|For h[ei][rs])\b"
)
_SUBORDINATE = re.compile(
    SETS_A_TOPIC.pattern + r"|(?:For|Because|Due to|Given|After|Since|When|If|Despite|During)\b"
)
_ABOUT_THE_PATIENT = re.compile(r"\bwho\b.*", re.DOTALL)
_QUALIFIERS = (
    "(?:very )?(?:mild|moderate|severe)|recurrent|chronic|acute|stable|unspecified|uncomplicated"
    "|active|resolved|improv(?:ed|ing)|worse(?:ning)?|(?:well.|poorly.|un)?controlled|untreated"
    "|(?:un)?detectable|positive|negative|(?:non.?)?reactive|pending|confirmed|suspected|daily"
    "|nightly|weekly|oral|prn|bid|tid|qhs|major|first|second|third|initial encounter|sequela"
)
_OPENERS = (
    "in|on|off|at|as(?! well as)|by|for|from|with|without|since|after"
    "|until|due|per|now|currently|last"
    "|once|twice|every|take|taken|treated|managed|followed|diagnosed|started|stopped|dose|score"
    "|single episode|most recent|current episode|type [I12]+$"
)
_UNITS = r"mg|mcg|g|ml|tab\w*|cap\w*|copies|cells|weeks|times"
_AMOUNT = rf"[\d.,/<>=\s-]++(?:(?:{_UNITS})\b(?:\W+\w+){{0,2}})?"
QUALIFIER = re.compile(rf"(?i)(?:{_QUALIFIERS}|(?:not )?detected)\W*")
_DEPENDENT = re.compile(rf"(?i)(?:{_OPENERS})\b.*|(?:{_QUALIFIERS}|{_AMOUNT})\W*", re.DOTALL)


def sentence_of(text: str, start: int, end: int, vocabulary: Vocabulary, is_item: bool) -> Passage:
    """A labelled sentence, in parts if it is a list. `is_item` says that it follows a bullet."""
    body_end = start + len(body := text[start:end].rstrip(".!?"))
    if not is_item and "," not in body and ";" not in body:
        return Passage(start, end, vocabulary.of_text(body))
    clauses = _split(text, start, body_end, _SEMICOLON)
    pieces = _split(text, start, body_end, _COMMA)
    if is_item and len(clauses) == 1 and len(pieces) < 3 and ":" not in text[start:end]:
        # One entry of a list, such as a drug and what it is for.
        found = NONE.union(*(vocabulary.of_text(text[slice(*piece)]) for piece in pieces))
        return Passage(start, end, found | vocabulary.of_text(text[start:end]))
    whole = _List(text, vocabulary).of(start, body_end, _SEMICOLON if len(clauses) > 1 else _COMMA)
    return whole._replace(end=end)


def is_clause(words: str) -> bool:
    """Whether it tells something, where an item of a list only names it."""
    return bool(_CLAUSE.search(words))


def _split(text: str, start: int, end: int, separator: re.Pattern[str]) -> list[tuple[int, int]]:
    gaps = [found.span() for found in separator.finditer(text, start, end) if found["gap"]]
    edges = [start, *(edge for gap in gaps for edge in gap), end]
    return [piece for piece in zip(edges[::2], edges[1::2], strict=True) if piece[0] < piece[1]]


class _List:
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self.text = text
        self.vocabulary = vocabulary

    def of(self, start: int, end: int, separator: re.Pattern[str]) -> Passage:
        pieces = _split(self.text, start, end, separator)
        if len(pieces) < 2:
            return Passage(start, end, self._labels(start, end))
        if separator is _COMMA:
            pieces = self._as_items(pieces)
        opening = self.text[slice(*pieces[0])]
        lead = _STRONG_LEAD.match(opening) or _WEAK_LEAD.match(opening)
        in_lead = self.vocabulary.of_text(lead[0]) if lead else NONE
        in_opening = self.vocabulary.of_text(opening)
        if lead:
            pieces[0] = (pieces[0][0] + lead.end(), pieces[0][1])
        items = [
            self.of(*piece, _COMMA) if separator is _SEMICOLON else self._item(*piece)
            for piece in pieces
        ]
        # A term can straddle the lead-in, as "on ART" does.
        in_lead |= in_opening - items[0].revealed()
        items = self._with_dependents(items, separator is _COMMA)
        if separator is _COMMA and self._is_prose(start, items):
            return Passage(start, end, in_lead.union(*(item.revealed() for item in items)))
        return Passage(start, end, in_lead, tuple(items))

    def _is_prose(self, start: int, items: list[Passage]) -> bool:
        if _SUBORDINATE.match(self.text, start):
            return True
        plain = (self.text[item.start : item.end] for item in items if not item.revealed())
        return any(is_clause(_ABOUT_THE_PATIENT.sub("", words)) for words in plain)

    def _as_items(self, pieces: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """In "a man with a, b and c, who presents…", all that follows "who" is one item."""
        for index, piece in enumerate(pieces[1:], 1):
            if _ABOUT_THE_PATIENT.search(self.text, *piece):
                return [*pieces[:index], (piece[0], pieces[-1][1])]
        return [*pieces[:-1], *self._last_two(*pieces[-1])]

    def _last_two(self, start: int, end: int) -> list[tuple[int, int]]:
        """The last piece of "a, b and c" is two items. That of "a, alcohol and drug use" is one."""
        halves = _split(self.text, start, end, _AND)
        if len(halves) != 2:
            return [(start, end)]
        first, second = (self.text[slice(*half)] for half in halves)
        apart = self.vocabulary.of_text(first) | self.vocabulary.of_text(second)
        shares_a_noun = self.vocabulary.is_half_a_term(first) or len(second.split()) > 2
        return [(start, end)] if shares_a_noun or apart != self._labels(start, end) else halves

    def _with_dependents(self, items: list[Passage], by_comma: bool) -> list[Passage]:
        """Spread labels to qualifiers ("…, in remission") and over terms that a comma breaks."""
        result = list(items)
        for index, (before, after) in enumerate(pairwise(items)):
            found = NONE
            if by_comma and not before.revealed() and not after.revealed():
                found = self._labels(before.start, after.end)
                result[index] = before._replace(categories=result[index].categories | found)
            if _DEPENDENT.fullmatch(self.text, after.start, after.end):
                found |= result[index].categories
            result[index + 1] = after._replace(categories=after.categories | found)
        return result

    def _item(self, start: int, end: int) -> Passage:
        return Passage(start, end, self._labels(start, end))

    def _labels(self, start: int, end: int) -> Categories:
        return self.vocabulary.of_text(self.text[start:end])
