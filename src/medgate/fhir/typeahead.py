"""Finds patients by what has been typed so far: parts of names, a birth date, a record number."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from medgate.errors import InvalidInputError
from medgate.fhir.dates import MONTHS, moment
from medgate.fhir.identity import (
    Identity,
    birth_term,
    identifier_term,
    name_term,
    name_words,
    whole_name_term,
)

MAX_WORDS = 10

_MONTH = rf"((?a:{'|'.join(MONTHS)}))[a-z]*\.?"
_DAY, _YEAR = r"(\d\d?)(?:st|nd|rd|th)?", r",? (\d{4})\b"
_DAY_FIRST = re.compile(rf"\b{_DAY}[ -]{_MONTH},?[ -](\d{{4}})\b", re.IGNORECASE)
_MONTH_FIRST = re.compile(rf"\b{_MONTH} {_DAY}{_YEAR}", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?[-/.]?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_DAY_IN_FULL = re.compile(r"\d{4}-\d\d-\d\d")
_LABEL = re.compile(r"\b(?:mrn|dob)(?!-?\w)[ :#-]*", re.IGNORECASE)
_NUMBERED_NAME = re.compile(r"[^\W\d_]{2,}\d+")


@dataclass(frozen=True)
class Typed:
    words: tuple[frozenset[str], ...]
    """For each word, the beginnings of index terms. A patient must have one from each."""
    written: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> Self:
        text = " ".join(_LABEL.sub(" ", text).split())
        text = _DAY_FIRST.sub(lambda found: _iso(found[3], found[2], found[1]), text)
        text = _MONTH_FIRST.sub(lambda found: _iso(found[3], found[1], found[2]), text)
        written = tuple(dict.fromkeys(filter(None, re.split("[ ,;]", text))))
        words = dict.fromkeys(frozenset(read) for word in written for read in _readings(word))
        if len(words) > MAX_WORDS:
            raise InvalidInputError(f"Search with at most {MAX_WORDS} words.")
        return cls(tuple(words), written)

    @property
    def terms(self) -> set[str]:
        """For a source that can be asked only for whole terms."""
        return {term for word in self.words for term in word}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(
            word
            for word in self.written
            if _NUMBERED_NAME.fullmatch(word) or (len(word) > 1 and not _has_digit(word))
        )

    @property
    def numbers(self) -> tuple[str, ...]:
        return tuple(filter(_has_digit, self.written))

    @property
    def days(self) -> tuple[str, ...]:
        """The whole birth dates that it may give."""
        dates = (day for word in self.written for day in _dates(word))
        return tuple(
            dict.fromkeys(day for day in dates if _DAY_IN_FULL.fullmatch(day) and moment(day))
        )

    def ranked(self, identities: Iterable[Identity]) -> list[Identity]:
        """Those who fit, whole words first. Namesakes stand together."""
        return sorted(
            filter(self._fits, identities),
            key=lambda one: (
                sum(word.isdisjoint(one.terms) for word in self.words),
                name_words(one.name),
                one.birth_date or "",
                one.patient_id,
            ),
        )

    def _fits(self, identity: Identity) -> bool:
        # Part of a number that the list does not show would find someone for no visible reason.
        shown = [term for term in identity.terms if term.startswith(("name:", "whole:", "born:"))]
        shown.append(identifier_term(identity.mrn or identity.patient_id))
        return all(
            word & identity.terms or any(term.startswith(tuple(word)) for term in shown)
            for word in self.words
        )


def _readings(word: str) -> Iterator[set[str]]:
    names = [{name_term(part), whole_name_term([part])} for part in name_words(word)]
    if not _has_digit(word):
        # An id may be all letters.
        yield from [names[0] | {identifier_term(word)}] if len(names) == 1 else names
        return
    terms = {identifier_term(word), *map(birth_term, _dates(word))}
    yield terms.union(*names) if _NUMBERED_NAME.fullmatch(word) else terms


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _dates(word: str) -> list[str]:
    """3/4/1980 is read both ways, as the list shows each birth date."""
    if found := _YEAR_LAST.fullmatch(word):
        return [_iso(found[3], found[1], found[2]), _iso(found[3], found[2], found[1])]
    if found := _YEAR_FIRST.fullmatch(word):
        return [word, "-".join(part.zfill(2) for part in found.groups() if part)]
    return []


def _iso(year: str, month: str, day: str) -> str:
    number = int(month) if month.isdigit() else MONTHS.index(month.casefold()) + 1
    return f"{year}-{number:02}-{int(day):02}"
