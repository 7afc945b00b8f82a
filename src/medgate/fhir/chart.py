"""One patient's record, in the one shape that every source gives and every view reads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from medgate.fhir.resource import Resource

HANDLE_PUBLIC_LENGTH = 16
# Begins the id of a stand-in Patient, who holds records whose real patient is not known.
UNASSIGNED = "unassigned-"


@dataclass(frozen=True)
class Document:
    """What one attachment says. Its `data` is cut from the resource and lives only here."""

    content_type: str
    pages: tuple[str, ...] = ()
    """The text of each page of a PDF. Any other text is one page."""
    unread: str | None = None
    """Why some or all of its text is missing, such as "it has no body"."""
    original: str | None = None
    """How the source finds the bytes. None if there are none, or if they may not leave."""
    labels: tuple[str, ...] = ()
    """The security labels that the document gives itself, such as a C-CDA's confidentiality."""
    people: tuple[Resource, ...] = field(default=(), compare=False, repr=False)
    """Those whom a C-CDA names outside its narrative, for the de-identifier alone."""

    @property
    def has_source_pdf(self) -> bool:
        is_scan = self.content_type.startswith("image/") and bool(self.pages)
        return self.original is not None and (is_scan or self.content_type == "application/pdf")


@dataclass(frozen=True, eq=False)
class Chart:
    """A patient's resources, with the staff, places and drugs that they refer to.

    Charts are cached and shared: never change one, or a resource in it. They hash by identity, so
    results derived from one can be kept in a `WeakKeyDictionary`.
    """

    patient_id: str | None
    """None for a source's reference material, which is about no patient."""
    source: str
    handle: str
    """32 random hex digits. The first `HANDLE_PUBLIC_LENGTH` stand for the chart in a URL."""
    resources: Mapping[str, Resource]
    """By `Type/id`. Every reference that could be resolved has that form, or is `#contained`."""
    documents: Mapping[str, tuple[Document, ...]] = field(default_factory=dict)
    """By the key of a DocumentReference, DiagnosticReport or Media: one for each attachment."""
    incomplete: bool = False
    """An import into its source is running or was cut off, so records may be missing."""

    @cached_property
    def patient(self) -> Resource | None:
        return next(self.of_type("Patient"), None)

    def of_type(self, *types: str) -> Iterator[Resource]:
        return (found for found in self.resources.values() if found["resourceType"] in types)

    def resolve(self, reference: Resource | None, within: Resource) -> Resource | None:
        """Follow a Reference element found in the resource `within`."""
        target = (reference or {}).get("reference", "")
        if not target.startswith("#"):
            return self.resources.get(target)
        contained = within.get("contained", ())
        return next((inner for inner in contained if inner.get("id") == target[1:]), None)
