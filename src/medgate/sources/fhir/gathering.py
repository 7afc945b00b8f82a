"""Fetches all that one patient's chart is made from."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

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
from medgate.sources.fhir.lookups import Job, attachment_keys, identified, joined, lookups, refused
from medgate.sources.fhir.server import Results, Server, query, unreadable_consents
from medgate.sources.together import together

MOST_LINKED = 20
MOST_RESOURCES = 100_000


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

    def records(self, key: str) -> list[Job]:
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
            self.take(together(lookups(self._server, names)))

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

    def _person(self, key: str) -> list[Job]:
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
                found = identified(self._server, kind, [identifier])
                if found.is_partial:
                    raise unreadable_consents("A Patient whom a link names could not be looked up.")
                yield from (key_of(entry.resource) for entry in found.entries)

    def _everything(self, key: str) -> Results:
        try:
            return self._server.search(f"{key}/$everything")
        except RefusedError as refusal:
            if refusal.status == 401:
                raise
        return joined(self._by_type(key))

    def _by_type(self, key: str) -> list[Job]:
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
            return Results() if is_unknown_type else refused(refusal)


def _dated(condition: Resource) -> bool:
    """Any other takes the date of its visit."""
    return "onsetDateTime" in condition or "recordedDate" in condition


def _caught(job: Job) -> Callable[[], Results | UpstreamError]:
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
