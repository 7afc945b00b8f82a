"""The words of a message that a live FHIR server is asked about. It gets no others."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from medgate.chat.clues import Clue, Weight, clues_in
from medgate.chat.near_names import near_names
from medgate.deid import Span
from medgate.deid.vocabulary import look_up
from medgate.fhir.identity import birth_term, name_words
from medgate.gate.gate import Inquiry

_MOST_OF_EACH = 12
_WRITTEN_WORD = re.compile(r"[^\W\d_][\w\u0300-\u036f]*(?:(?:-|['’](?![sS]\b))\w+)*")


def inquiry_in(message: str, spans: Sequence[Span]) -> Inquiry:
    clues = clues_in(message)
    meant = [clue for clue in clues if clue.weight > Weight.BYSTANDER]
    places = [(near.start, near.end) for near in near_names(message, spans)]
    # A namesake of an open chart's patient must be found too.
    places += [(one.start, one.end) for one in spans if one.entity and one.kind == "PATIENT"]
    found = list(places)
    places += [
        (clue.start, clue.end)
        for clue in meant
        if clue.kind == "name"
        and not any(start <= clue.start and clue.end <= end for start, end in found)
        and _could_be_a_name(message[clue.start : clue.end])
    ]
    names = (_words(message[start:end]) for start, end in places)
    numbers = (message[clue.start : clue.end] for clue in meant if clue.kind == "number")
    days = (day for clue in meant if clue.kind == "birth" for day in _days(clue))
    return Inquiry(
        tuple(dict.fromkeys(filter(None, names)))[:_MOST_OF_EACH],
        tuple(dict.fromkeys(numbers))[:_MOST_OF_EACH],
        tuple(dict.fromkeys(days))[:_MOST_OF_EACH],
    )


def _could_be_a_name(text: str) -> bool:
    """Two words that the de-identifier let pass, as it may "may brown"."""
    words = list(map(look_up, name_words(text)))
    return len(words) == 2 and all(word.is_name or not word.is_word for word in words)


def _words(text: str) -> tuple[str, ...]:
    return tuple(word for word in _WRITTEN_WORD.findall(text) if len("".join(name_words(word))) > 1)


def _days(clue: Clue) -> list[str]:
    days = []
    for term in sorted(clue.terms):
        with suppress(ValueError):
            days.append(str(date.fromisoformat(term.removeprefix(birth_term("")))))
    return days
