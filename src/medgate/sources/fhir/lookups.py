"""Fetches what records refer to, in as few requests as the server allows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from medgate.documents.attachments import attachments_of
from medgate.egress.failures import RefusedError
from medgate.fhir.references import DIRECTORY_TYPES, literal_key
from medgate.fhir.resource import Resource, key_of
from medgate.fhir.wording import strings
from medgate.sources.fhir.server import Results, Server, escaped, query
from medgate.sources.together import together

Job = Callable[[], Results]

# Few enough for the URL to stay under the 2,048 characters that some servers allow.
_VALUES_PER_SEARCH = 16


def lookups(server: Server, references: Iterable[str]) -> Iterator[Job]:
    """For the references that are to staff, places, drugs and Binaries."""
    able, wanted = server.capabilities(), defaultdict(list)
    for name in sorted(references):
        kind, is_search, identifier = name.partition("?identifier=")
        if is_search and kind in DIRECTORY_TYPES and able.may_search(kind, "identifier"):
            wanted[kind, "identifier"].append(identifier)
        elif literal_key(name) == name and name.partition("/")[0] in DIRECTORY_TYPES:
            wanted[name.partition("/")[0], "_id"].append(name)
    for (kind, parameter), values in wanted.items():
        is_listed = kind != "Binary" and parameter in able.parameters.get(kind, ())
        size = _VALUES_PER_SEARCH if is_listed else 1
        look_up = _with_keys if parameter == "_id" else identified
        for start in range(0, len(values), size):
            yield partial(look_up, server, kind, values[start : start + size])


def identified(server: Server, kind: str, identifiers: list[str]) -> Results:
    """One page is enough, unless the server ignores the parameter, and then all would be."""
    try:
        page = next(server.pages(query(kind, identifier=",".join(map(escaped, identifiers)))))
    except RefusedError as refusal:
        if len(identifiers) == 1:
            return refused(refusal)
    else:
        if len(identifiers) == 1 or not page.next:
            values = {identifier.rpartition("|")[2] for identifier in identifiers}
            numbered = ((one, strings(one.resource, "identifier.value")) for one in page.entries)
            return Results([one for one, numbers in numbered if not values.isdisjoint(numbers)])
    return joined(partial(identified, server, kind, [one]) for one in identifiers)


def attachment_keys(server: Server, resource: Resource) -> Iterator[str]:
    """The Binaries on this server that hold a resource's attachments."""
    try:
        urls = [str(one.get("url")) for one in attachments_of(resource) if not one.get("data")]
    except (AttributeError, TypeError):
        return
    yield from (key for key in map(server.key_here, urls) if key and key.startswith("Binary/"))


def read_if_allowed(server: Server, key: str) -> Results:
    try:
        return Results([entry] if (entry := server.read(key)) else [])
    except RefusedError as refusal:
        return refused(refusal)


def joined(jobs: Iterable[Job]) -> Results:
    each = together(jobs)
    entries = [entry for results in each for entry in results.entries]
    return Results(entries, any(results.is_partial for results in each))


def refused(refusal: RefusedError) -> Results:
    if refusal.status == 401:
        raise refusal
    return Results(is_partial=True)


def _with_keys(server: Server, kind: str, keys: list[str]) -> Results:
    if len(keys) == 1:
        results = read_if_allowed(server, keys[0])
        # An attachment that cannot be read is counted as such in every answer.
        return Results(results.entries) if kind == "Binary" else results
    try:
        results = server.search(kind, _id=",".join(key.partition("/")[2] for key in keys))
    except RefusedError:
        return joined(partial(read_if_allowed, server, key) for key in keys)
    results.entries = [entry for entry in results.entries if key_of(entry.resource) in keys]
    return results
