"""The words of a message that could name a patient: names, record numbers and birth dates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from medgate.deid.context import is_ambiguous
from medgate.deid.cues import RELATIONS
from medgate.fhir.dates import MONTHS
from medgate.fhir.identity import birth_term, identifier_term, name_words, whole_name_term

_CUE_REACH = 40

_LONGEST_NAME = 6
_WORD = re.compile(r"[^\W_](?:[\w\u0300-\u036f]|['’](?![sS]\b)(?=\w))*")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,}")
_BETWEEN_NAMES = re.compile(r"[\s,.\-‐‑–\"“”()]{1,4}")
_ROLES = ("dr", "doctor", "prof", "nurse", "by", "per", *sorted(RELATIONS))
_ROLE_BEFORE = re.compile(rf"\b(?:{'|'.join(_ROLES)})[.,]?\s+$", re.IGNORECASE)
_ROLE_AFTER = re.compile(r",? +(?:M\.?D|D\.?O|R\.?N|N\.?P|PA-C|PharmD)\b(?!\.?B)")

_LABEL_TAIL = r"(?:[\s:#./=-]|\b(?:no|number|is)\b){0,8}$"
_NUMBER_LABEL = re.compile(
    rf"\b(?:mrn|mr ?#|ssn|nhs|(?:record|chart|patient) ?(?:no|number|id|#)|patient/){_LABEL_TAIL}",
    re.IGNORECASE,
)
_NUMBER_HINT = re.compile(rf"(?:\b(?:id|patient|pt|record|chart)\b|#){_LABEL_TAIL}", re.IGNORECASE)
_NUMBER = re.compile(r"\d{3} \d{2,3} \d{4}\b|[^\W_](?:[\w:.-]*[^\W_])?")
_SHORTEST_HINTED, _SHORTEST_BARE_CODE, _SHORTEST_BARE_NUMBER = 4, 5, 7

_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d{2})"
_DATES = [
    re.compile(rf"\b{form}\b", re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d{1,2})[-/.](?P<day>\d{1,2})",
        rf"(?P<month>\d{{1,2}})[-/.](?P<day>\d{{1,2}})[-/.]{_YEAR}",
        rf"{_DAY}(?:\s+of)?[\s-]*{_MONTH}[\s,-]*{_YEAR}",
        rf"{_MONTH}\s*{_DAY}[\s,]+{_YEAR}",
    )
]
_SOMEONE = r"(?:patient|pt|man|woman|lady|person|one)\W+(?:who\s+was\s+)?"
_BIRTH_LABEL = re.compile(
    rf"\b(?:d\.?o\.?b|date of birth|birth ?(?:date|day)|{_SOMEONE}born)\D{{0,14}}$", re.IGNORECASE
)
_BIRTH_HINT = re.compile(r"\b(?:born|b\.)\D{0,14}$", re.IGNORECASE)


class Weight(IntEnum):
    """How surely some words are meant to name a patient, if they fit one."""

    BYSTANDER = 0
    """A doctor's or a relative's name; a bare date or short number, which counts beside a name."""
    DOUBTFUL = 1
    """Ordinary words, as in "is ANA low"; a date that could be a baby's, or is read day first."""
    LIKELY = 2
    LABELLED = 3
    """Called an MRN or a birth date, so it matters even if it fits no one."""


@dataclass(frozen=True)
class Clue:
    kind: Literal["name", "number", "birth"]
    start: int
    end: int
    terms: frozenset[str]
    weight: Weight


def clues_in(message: str) -> list[Clue]:
    return [*_births(message), *_names(message), *_unspaced_names(message), *_numbers(message)]


def is_bystander(message: str, start: int, end: int) -> bool:
    return _before(_ROLE_BEFORE, message, start) or bool(_ROLE_AFTER.match(message, end))


def _before(cue: re.Pattern[str], message: str, position: int) -> bool:
    return bool(cue.search(message, max(0, position - _CUE_REACH), position))


def _names(message: str) -> Iterator[Clue]:
    """Every run of words, since the index knows which of them are whole names."""
    words = [(found, name_words(found[0])) for found in _WORD.finditer(message)]
    for index, (first, _) in enumerate(words):
        start = end = first.start()
        after_role = _before(_ROLE_BEFORE, message, start)
        folded: list[str] = []
        for following, more in words[index : index + _LONGEST_NAME]:
            if not more or (
                folded and not _BETWEEN_NAMES.fullmatch(message, end, following.start())
            ):
                break
            folded, end = folded + more, following.end()
            forms = [folded, [word for word in folded if len(word) > 1]]
            looks_a_name = len(folded) > 1 and message[start:end].istitle()
            weight = Weight.LIKELY
            if after_role or _ROLE_AFTER.match(message, end):
                weight = Weight.BYSTANDER
            elif not looks_a_name and all(map(is_ambiguous, folded)):
                weight = Weight.DOUBTFUL
            terms = frozenset(
                whole_name_term(form) for form in forms if len(form) > 1 or form is folded
            )
            yield Clue("name", start, end, terms, weight)


def _unspaced_names(message: str) -> Iterator[Clue]:
    """Chinese, Japanese and Korean run a name into the words around it."""
    for run in _UNSPACED.finditer(message):
        for start in range(run.start(), run.end() - 1):
            for end in range(start + 2, min(start + _LONGEST_NAME, run.end() + 1)):
                terms = frozenset({whole_name_term(name_words(message[start:end]))})
                yield Clue("name", start, end, terms, Weight.LIKELY)


def _numbers(message: str) -> Iterator[Clue]:
    """A count or a lab value can equal a record number, so a short one needs a word like MRN."""
    for found in _NUMBER.finditer(message):
        written, start = found[0], found.start()
        if not any(map(str.isdigit, written)):
            continue
        shortest = _SHORTEST_BARE_NUMBER if written[0].isdigit() else _SHORTEST_BARE_CODE
        if written.lower().startswith("mrn") or _before(_NUMBER_LABEL, message, start):
            weight = Weight.LABELLED
        elif len(written) < _SHORTEST_HINTED:
            continue
        elif len(written) >= shortest or _before(_NUMBER_HINT, message, start):
            weight = Weight.LIKELY
        else:
            weight = Weight.BYSTANDER
        yield Clue("number", *found.span(), frozenset({identifier_term(written)}), weight)


def _births(message: str) -> Iterator[Clue]:
    for found in (found for form in _DATES for found in form.finditer(message)):
        weight = Weight.BYSTANDER
        if _before(_BIRTH_LABEL, message, found.start()):
            weight = Weight.LABELLED
        elif _before(_BIRTH_HINT, message, found.start()):
            weight = Weight.DOUBTFUL
        written, day = found["month"], int(found["day"])
        month = int(written) if written.isdigit() else MONTHS.index(written.lower()) + 1
        readings = [(month, day, weight)]
        if written.isdigit() and found.start("year") > found.start("day"):
            readings.append((day, month, weight if month > 12 else min(weight, Weight.DOUBTFUL)))
        years = [century + found["year"] for century in ("19", "20")]
        years = years if len(found["year"]) == 2 else [found["year"]]
        for month, day, weight in readings:
            terms = frozenset(birth_term(f"{year}-{month:02}-{day:02}") for year in years)
            yield Clue("birth", *found.span(), terms, weight)
