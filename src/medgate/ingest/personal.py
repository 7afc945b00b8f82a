"""Keeps a patient's note that has lost its subject from passing for reference material."""

import re
from collections.abc import Collection, Iterator

from medgate.fhir.identity import identifier_term, name_words, whole_name_term
from medgate.fhir.resource import Resource, decode, encode
from medgate.store.assembly import documents_of
from medgate.store.records import known_terms
from medgate.store.resolver import Shelf

# US Core's clinical notes, C-CDA's document types, and the commonest others.
_NOTE_CODES = """11488-4 18842-5 34117-2 28570-0 11506-3 18748-4 11502-2 11526-1 11504-8 34111-5
    34133-9 57133-1 18761-7 34109-9 34746-8 51847-2 51848-0 52521-2 34105-7 60591-5 42348-3"""
_NOTE_TYPES = frozenset(_NOTE_CODES.split())
_NOTE_TITLE = re.compile(r"(?i)\b(?:note|summary|report)\b")
_LABEL_END = r"(?:\s*(?:number|no\b|is\b))?[\s.:#=|-]{0,9}"
# MRN is also a protein complex, and studies speak of dates of birth: so a value must follow.
_NUMBER = (
    rf"(?:MRN|medical record|patient id|NHS (?=n)|SSN){_LABEL_END}[A-Z-]{{0,4}}\d[\d -]{{2}}\d"
)
_DAY, _MONTH = r"\d\d?[a-z]{0,2}", r"[A-Z]{3,9}\.?"
_DATE = rf"(?:\d+[-/.]\w+[-/.]\d|(?:{_DAY} {_MONTH}|{_MONTH} {_DAY}),? \d{{4}})"
_BIRTH = rf"(?:D\.?O\.?B|date of birth|birth ?date){_LABEL_END}{_DATE}"
_LABELLED = re.compile(rf"\b(?:{_NUMBER}|{_BIRTH})", re.IGNORECASE)
_CAPITALISED = r"[A-ZÀ-Þ][\w'’-]{0,40}"
_EPONYM = r" (?i:syndrome|disease|tear|sign|test)\b"
_NAMES = re.compile(rf"\b(?:{_CAPITALISED}\.?,? )+{_CAPITALISED}(?![\w'’-]|{_EPONYM})")
# Shorter numbers, round ones and those of citations would match some patient's by chance.
_IDENTIFIER = re.compile(r"(?<![\w/.-])(?<!PMID )(?<!PMID: )[A-Z-]{0,5}\d[\d-]{5,30}\d(?<!000)\b")


def personal_among(shelf: Shelf, keys: Collection[str]) -> list[str]:
    """`keys` are of DocumentReferences with no subject."""
    documents = documents_of(shelf, list(keys))
    personal, terms = [], {}
    for key, _, body in shelf.contents(keys):
        resource = decode(body)
        pages = (page for document in documents.get(key, ()) for page in document.pages)
        titles = (
            content.get("attachment", {}).get("title") for content in resource.get("content", ())
        )
        text = "\n".join(map(str, [resource.get("description"), *titles, *pages]))
        if _is_note(resource) or _LABELLED.search(text):
            personal.append(key)
        else:
            terms[key] = set(_terms(text))
    known = known_terms(shelf, set().union(*terms.values()))
    return personal + [key for key, own in terms.items() if own & known]


def _is_note(document: Resource) -> bool:
    if b'"code":"clinical-note"' in encode(document.get("category")):
        return True
    try:
        return any(
            coding.get("code") in _NOTE_TYPES or _NOTE_TITLE.search(coding.get("display", ""))
            for coding in document.get("type", {}).get("coding", ())
            if "loinc" in coding.get("system", "loinc")
        )
    except (AttributeError, TypeError):
        return True


def _terms(text: str) -> Iterator[str]:
    yield from map(identifier_term, _IDENTIFIER.findall(text))
    for run in _NAMES.findall(text):
        words = [word for word in name_words(run) if len(word) > 1]
        for length in (2, 3):
            starts = range(len(words) - length + 1)
            yield from (whole_name_term(words[start : start + length]) for start in starts)
