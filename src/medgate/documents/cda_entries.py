"""Words for a C-CDA entry that its section's narrative does not tell.

A code with no words is never written out, since the labeller reads a note's words alone.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from medgate.documents.layout import local_name
from medgate.documents.markup import Element

_KINDS = "act encounter observation organizer procedure substanceAdministration supply"
_STATEMENTS = tuple(f"{{*}}{kind}" for kind in _KINDS.split())
_THINGS = (
    "{*}consumable/*/*/{*}code",
    "{*}product/*/*/{*}code",
    "{*}participant/*/{*}playingEntity/{*}code",
    "{*}participant/*/{*}playingDevice/{*}code",
)
_DETAILS = {
    "doseQuantity": "Dose",
    "rateQuantity": "Rate",
    "routeCode": "Route",
    "targetSiteCode": "Site",
}
# These only say that a statement follows.
_FILLERS = frozenset({"CONC", "ASSERTION"})
_MOODS = {"INT": "intended", "RQO": "ordered", "PRP": "proposed", "GOL": "goal", "RSK": "risk"}
_DATE = re.compile(r"(\d{4})(\d\d)?(\d\d)?")


class Statement(NamedTuple):
    row: str
    names: list[str]
    """The things that it names."""
    has_bare_code: bool


def statement_of(entry: Element) -> Statement:
    """All of an entry is one row, which is withheld or released whole."""
    cells: list[str] = []
    names: list[str] = []
    has_bare_code = has_words = False
    for act in entry.iter(*_STATEMENTS):
        things = [thing for path in _THINGS for thing in act.iterfind(path)]
        values = act.findall("{*}value")
        codes = [code for code in act.iterfind("{*}code") if code.get("code") not in _FILLERS]
        has_bare_code |= any(found.get("code") and not _words(found) for found in things + values)
        what = ", ".join(filter(None, [*map(_words, codes), _own_text(act)]))
        has_bare_code |= bool(codes) and not what and not things and not any(map(_words, values))
        found = [words for words in map(_words, values + things) if words]
        has_words |= bool(what or found)
        is_wrapper = act.find("{*}entryRelationship") is not None and local_name(act.tag) == "act"
        names += found or filter(None, [what * (not is_wrapper)])
        # A concern may have no words but its status, and a family history none but its subject.
        if what or found or act.xpath("*[@code='CONC' or local-name()='subject']"):
            cells += _cells(act, ": ".join(filter(None, [what, ", ".join(found)])))
    return Statement("- " + " | ".join(cells) if has_words else "", names, has_bare_code)


def date_of(written: str | None) -> str:
    """The day, month or year of an HL7 timestamp, as FHIR writes it."""
    found = _DATE.match(written or "")
    return "-".join(filter(None, found.groups())) if found else ""


def _cells(act: Element, said: str) -> Iterator[str]:
    for subject in act.iterfind("{*}subject/{*}relatedSubject"):
        relation = "".join(map(_words, subject.iterfind("{*}code")))
        yield f"Family history, {relation or 'a relative'}"
    if said:
        mood = _MOODS.get(act.get("moodCode"))
        yield "No " * (act.get("negationInd") == "true") + said + (f" ({mood})" if mood else "")
    for detail in act.iterchildren("{*}*"):
        name = detail.tag.rpartition("}")[2]
        if name in _DETAILS and (words := _words(detail)):
            yield f"{_DETAILS[name]}: {words}"
        elif name == "interpretationCode" and (words := _words(detail) or detail.get("code")):
            yield f"Flag: {words}"
        elif name == "statusCode" and (code := detail.get("code")):
            # An observation that is complete may well be of a problem that goes on.
            if code != "completed" or local_name(act.tag) not in ("observation", "organizer"):
                yield f"Status: {code}"
        elif name == "effectiveTime":
            yield from _times(detail)


def _times(time: Element) -> Iterator[str]:
    for name, path in (("Date", "."), ("From", "{*}low"), ("Until", "{*}high")):
        dates = (date_of(found.get("value")) for found in time.iterfind(path))
        yield from (f"{name}: {date}" for date in dates if date)
    yield from (f"Every {words}" for words in map(_words, time.iterfind("{*}period")) if words)


def _words(value: Element) -> str:
    """For a code, a quantity, a range or a string."""
    if (amount := value.get("value")) is not None:
        unit = value.get("unit", "1")
        return str(amount if unit == "1" else f"{amount} {unit}")
    ends = [(local_name(end.tag), _words(end)) for end in value.iterchildren("{*}low", "{*}high")]
    written = (
        value.get("displayName"),
        value.text,
        value.findtext("{*}originalText"),
        *(other.get("displayName") for other in value.iterfind("{*}translation")),
        value.getparent().findtext("{*}name"),
        " ".join(f"{'from' if end == 'low' else 'to'} {words}" for end, words in ends if words),
    )
    return next(filter(None, (" ".join((words or "").split()) for words in written)), "")


def _own_text(act: Element) -> str:
    plain = (text for text in act.iterfind("{*}text") if text.get("representation") != "B64")
    return " ".join(word for text in plain for word in "".join(text.itertext()).split())
