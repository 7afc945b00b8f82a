"""Fetches all that one patient's chart is made from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from medgate.documents.attachments import attachments_of
from medgate.egress.failures import RefusedError, UpstreamError
from medgate.fhir.references import (
    DIRECTORY_TYPES,
    literal_key,
    normalise,
    patient_reference,
    references_in,
    subject_of,
)
from medgate.fhir.resource import Resource, encode, key_of
from medgate.fhir.wording import select, strings
from medgate.sources.bundles import Entry
from medgate.sources.fhir.capabilities import chart_types
from medgate.sources.fhir.server import Results, Server, query, unreadable_consents
from medgate.sources.together import together

MOST_LINKED = 20
MOST_RESOURCES = 100_000

_IDS_PER_SEARCH = 40
_Job = Callable[[], Results]


@dataclass
class Gathered:
    entries: dict[str, Entry] = field(default_factory=dict)
    bodies: dict[str, bytes] = field(default_factory=dict)
    """Each entry's resource as compact JSON."""
    patients: set[str] = field(default_factory=set)
    """The keys of the patient, and of those whom links make the same person."""
    bases: set[str] = field(default_factory=set)
    """The addresses that the server goes by."""
    is_partial: bool = False


def gather(server: Server, fhir_id: str, brief: bool = False) -> Gathered | None:
    """None if there is no such patient.

    `brief` asks for no more than the Patient and the Conditions. A patient who has a Consent or a
    link is fetched whole all the same, since what those mean depends on the rest.
    """
    gathering = _Gathering(server, f"Patient/{fhir_id}")
    if server.key_here(gathering.key) is None or not gathering.begin(brief):
        return None
    if not (brief and gathering.needs_no_more()):
        if brief:
            gathering.take(together(gathering.records(gathering.key)))
        gathering.follow_links()
        gathering.follow_references()
    return gathering.found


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
        return _refused(refusal)


class _Gathering:
    def __init__(self, server: Server, key: str) -> None:
        self._server, self._able, self.key = server, server.capabilities(), key
        self.found = Gathered(patients={key}, bases={server.url, self._able.base_url} - {""})
        self._linked: set[str] = set()

    def begin(self, brief: bool) -> bool:
        """Everything is asked for at once, so that most charts take one round trip."""
        wanted = self._server.settings.types
        records = self.records(self.key)
        if brief:
            is_wanted = not wanted or "Condition" in wanted
            records = [partial(self._of_type, "Condition", self.key)] * is_wanted
        patient, *others = together(map(_caught, [*self._person(self.key), *records]))
        # Of an unknown id a server may refuse the searches in any way.
        if isinstance(patient, Results) and not patient.entries:
            return False
        self.take(map(_or_raise, [patient, *others]))
        return True

    def needs_no_more(self) -> bool:
        resources = [entry.resource for entry in self.found.entries.values()]
        return not self._linked and all(
            one["resourceType"] == "Patient" or (one["resourceType"] == "Condition" and _dated(one))
            for one in resources
        )

    def records(self, key: str) -> list[_Job]:
        if self._able.has_everything and not self._server.settings.types:
            return [partial(self._everything, key)]
        return self._by_type(key)

    def follow_links(self) -> None:
        while unvisited := self._linked - self.found.patients:
            self.found.patients |= unvisited
            if len(self.found.patients) > MOST_LINKED:
                raise UpstreamError(f"Over {MOST_LINKED} Patients are linked to this one.")
            for key in sorted(unvisited):
                self.take(together([*self._person(key), *self.records(key)]))

    def follow_references(self) -> None:
        """Add the staff, places, drugs and attachments that the server left to be asked for."""
        found, asked, read = self.found, set[str](), set[str]()
        while new := found.entries.keys() - read:
            read |= new
            references = references_in(b"".join(found.bodies[key] for key in new))
            names = {self._server.key_here(one) or normalise(one) for one in references}
            for key in new:
                names.update(attachment_keys(self._server, found.entries[key].resource))
            names -= asked | found.entries.keys()
            asked |= names
            self.take(together(self._lookups(names)))

    def take(self, results: Iterable[Results]) -> None:
        found = self.found
        for result in results:
            found.is_partial |= result.is_partial
            for entry in filter(self._may_belong, result.entries):
                key = key_of(entry.resource)
                found.entries[key], found.bodies[key] = entry, encode(entry.resource)
                if entry.full_url and entry.full_url.endswith(f"/{key}"):
                    found.bases.add(entry.full_url.removesuffix(f"/{key}"))
        if len(found.entries) > MOST_RESOURCES:
            raise UpstreamError(f"The chart has over {MOST_RESOURCES:,} resources. Sync it.")

    def _may_belong(self, entry: Entry) -> bool:
        """A server may ignore a parameter, and `$everything` brings in whoever is referred to."""
        kind = entry.resource["resourceType"]
        if kind not in chart_types() and kind not in DIRECTORY_TYPES:
            return False
        try:
            subject = literal_key(subject_of(entry.resource) or "")
        except (AttributeError, TypeError):
            return True  # It is found to be malformed when the chart is put together.
        return subject is None or subject in self.found.patients

    def _person(self, key: str) -> list[_Job]:
        server = self._server

        def patient() -> Results:
            entry = server.read(key)
            if entry is None:
                return Results()
            self._linked.update(self._links(entry.resource), self._linked_by_number(entry.resource))
            return Results([entry])

        def consents() -> Results:
            return Results(server.consents(patient=key.partition("/")[2]))

        def linking() -> Results:
            """A link is written on one side only. A token for one patient may not search."""
            try:
                page = next(server.pages(query("Patient", link=key)))
            except RefusedError:
                return Results()
            others = (entry.resource for entry in page.entries)
            self._linked.update(key_of(one) for one in others if key in self._links(one))
            return Results()

        return [patient, consents, *[linking] * self._able.may_search("Patient", "link")]

    def _links(self, patient: Resource) -> set[str]:
        keys = map(self._server.key_here, strings(patient, "link.other.reference"))
        return {key for key in keys if key and key.startswith("Patient/")}

    def _linked_by_number(self, patient: Resource) -> Iterator[str]:
        for other in select(patient, "link.other"):
            try:
                kind, _, identifier = patient_reference(other).partition("?identifier=")
            except (AttributeError, TypeError):
                continue
            if kind == "Patient":
                found = self._identified(kind, identifier)
                if found.is_partial:
                    raise unreadable_consents("A Patient whom a link names could not be looked up.")
                yield from (key_of(entry.resource) for entry in found.entries)

    def _everything(self, key: str) -> Results:
        try:
            return self._server.search(f"{key}/$everything")
        except RefusedError as refusal:
            if refusal.status == 401:
                raise
        return _joined(self._by_type(key))

    def _by_type(self, key: str) -> list[_Job]:
        kinds = set(self._server.settings.types or chart_types()) - {"Patient", "Consent"}
        searchable = sorted(filter(self._able.by_patient, kinds))
        return [partial(self._of_type, kind, key) for kind in searchable]

    def _of_type(self, kind: str, key: str) -> Results:
        parameter = self._able.by_patient(kind) or "patient"
        value = key.partition("/")[2] if parameter == "patient" else key
        try:
            return self._server.search(kind, **{parameter: value})
        except RefusedError as refusal:
            is_unknown_type = refusal.status == 404 and not self._able.is_stated
            return Results() if is_unknown_type else _refused(refusal)

    def _lookups(self, names: Iterable[str]) -> Iterator[_Job]:
        by_type = defaultdict(list)
        for name in sorted(names):
            kind, is_search, identifier = name.partition("?identifier=")
            if is_search and kind in DIRECTORY_TYPES and self._able.may_search(kind, "identifier"):
                yield partial(self._identified, kind, identifier)
            elif literal_key(name) == name and name.partition("/")[0] in DIRECTORY_TYPES:
                by_type[name.partition("/")[0]].append(name)
        for kind, keys in by_type.items():
            size = _IDS_PER_SEARCH if "_id" in self._able.parameters.get(kind, ()) else 1
            size = 1 if kind == "Binary" else size
            for start in range(0, len(keys), size):
                yield partial(self._with_keys, kind, keys[start : start + size])

    def _identified(self, kind: str, identifier: str) -> Results:
        try:
            page = next(self._server.pages(query(kind, identifier=identifier)))
        except RefusedError as refusal:
            return _refused(refusal)
        value = identifier.rpartition("|")[2]
        return Results(
            [one for one in page.entries if value in strings(one.resource, "identifier.value")]
        )

    def _with_keys(self, kind: str, keys: list[str]) -> Results:
        if len(keys) == 1:
            results = read_if_allowed(self._server, keys[0])
            # An attachment that cannot be read is counted as such in every answer.
            return Results(results.entries) if kind == "Binary" else results
        try:
            results = self._server.search(kind, _id=",".join(key.partition("/")[2] for key in keys))
        except RefusedError:
            return _joined(partial(read_if_allowed, self._server, key) for key in keys)
        results.entries = [entry for entry in results.entries if key_of(entry.resource) in keys]
        return results


def _dated(condition: Resource) -> bool:
    """Any other takes the date of its visit."""
    return "onsetDateTime" in condition or "recordedDate" in condition


def _joined(jobs: Iterable[_Job]) -> Results:
    each = together(jobs)
    entries = [entry for results in each for entry in results.entries]
    return Results(entries, any(results.is_partial for results in each))


def _refused(refusal: RefusedError) -> Results:
    if refusal.status == 401:
        raise refusal
    return Results(is_partial=True)


def _caught(job: _Job) -> Callable[[], Results | UpstreamError]:
    def run() -> Results | UpstreamError:
        try:
            return job()
        except UpstreamError as error:
            return error

    return run


def _or_raise(outcome: Results | UpstreamError) -> Results:
    if isinstance(outcome, UpstreamError):
        raise outcome
    return outcome
