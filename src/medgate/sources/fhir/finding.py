"""Asks a server for the patients whom a question or a search may mean. The gate judges them."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from medgate.egress.failures import RefusedError
from medgate.egress.upstream import Form
from medgate.fhir.references import literal_key
from medgate.fhir.resource import Resource
from medgate.fhir.wording import strings
from medgate.sources.fhir.server import Server, escaped
from medgate.sources.interface import Inquiry
from medgate.sources.together import together

MOST_PER_SEARCH = 200

_MOST_PAGES = 10
_CODE = re.compile(r"(?:\S+\|)?[A-Za-z]?\d[\w.-]*")
_LABEL = re.compile(r"(?i)^mrn[\W_]*")


def patients_for(server: Server, inquiry: Inquiry) -> list[Resource]:
    narrowing = {"birthdate": inquiry.born[0]} if inquiry.is_one_person and inquiry.born else {}
    numbers = {form for number in inquiry.numbers for form in _forms(number)}
    jobs = [partial(_named, server, words, narrowing) for words in inquiry.names]
    jobs += [partial(_patients, server, {"identifier": escaped(one)}) for one in sorted(numbers)]
    jobs += [partial(_with_id, server, number) for number in inquiry.numbers]
    if not (narrowing and inquiry.names):
        jobs += [partial(_patients, server, {"birthdate": day}) for day in inquiry.born]
    return list({one["id"]: one for one in chain.from_iterable(together(jobs))}.values())


def ids_with(server: Server, condition: str) -> list[str]:
    """The ids of the first patients who have a Condition with these words or this code."""
    parameter = "code" if _CODE.fullmatch(condition) else "code:text"
    found = _matches(server, "Condition", {parameter: escaped(condition)})
    keys = (literal_key(one) or "" for each in found for one in strings(each, "subject.reference"))
    return sorted({key.partition("/")[2] for key in keys if key.startswith("Patient/")})


def _named(server: Server, words: tuple[str, ...], narrowing: Form) -> list[Resource]:
    """`name` matches the start of any part of a name, and the order of words is not known."""
    ends = list(dict.fromkeys(map(escaped, (words[0], words[-1]))))
    if (both := _patients(server, {"name": ends, **narrowing})) or len(ends) == 1:
        return both
    # One of the two may be a nickname, misspelt, or not the start of its part.
    return [found for word in ends for found in _patients(server, {"name": word, **narrowing})]


def _forms(number: str) -> set[str]:
    bare = _LABEL.sub("", number)
    return {number} if "|" in number or not bare else {number, bare, f"MRN-{bare}", f"MRN{bare}"}


def _with_id(server: Server, number: str) -> list[Resource]:
    try:
        entry = server.read(f"Patient/{number}")
    except RefusedError as refusal:
        if refusal.status == 401:
            raise
        return []
    return [entry.resource] if entry else []


def _patients(server: Server, parameters: Form) -> list[Resource]:
    return _matches(server, "Patient", parameters)


def _matches(server: Server, kind: str, parameters: Form) -> list[Resource]:
    def found() -> Iterator[Resource]:
        form = {**parameters, "_count": str(MOST_PER_SEARCH)}
        for page in islice(server.posted(kind, form), _MOST_PAGES):
            yield from (one.resource for one in page.entries)

    return list(islice((one for one in found() if one["resourceType"] == kind), MOST_PER_SEARCH))
