"""Who is asking, as their credential says."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from medgate.errors import DeniedError

Destination = Literal["trusted", "external"]

_CONTEXT_HEADERS = ("x-fhir-server-url", "x-fhir-access-token")


@dataclass(frozen=True)
class Upstream:
    """The FHIR server that one request names, and the token that it brings for it."""

    server: str
    token: str = field(repr=False)


@dataclass(frozen=True)
class Caller:
    tenant: str
    subject: str
    role: str
    purposes: tuple[str, ...]
    """All that the credential allows. The first is the purpose of this call."""
    destination: Destination
    patients: frozenset[str] | None = None
    """The only patients that the credential reaches, or None for all."""
    resource_types: frozenset[str] | None = None
    """The only types that the credential's scopes cover, or None for all."""
    model: str | None = None
    """The model that is acting for the subject, if one is."""
    practitioner: str | None = None
    """The `Practitioner/id` that consents know the subject as, if its issuer vouches for one."""
    upstream: Upstream | None = None

    @property
    def purpose(self) -> str:
        return self.purposes[0]

    def reaches(self, patient_id: str) -> bool:
        return self.patients is None or patient_id in self.patients

    def covers(self, resource_type: str) -> bool:
        return self.resource_types is None or resource_type in self.resource_types

    def narrowed(self, role: str | None = None, purpose: str | None = None) -> Self:
        """Apply a request's own role and purpose, which can never widen the credential's."""
        if role not in (None, self.role) or purpose not in (None, *self.purposes):
            raise DeniedError("This credential does not allow that role or purpose.")
        return replace(self, purposes=(purpose,)) if purpose else self

    def reading_from(self, headers: Callable[[str], list[str]]) -> Self:
        """Apply a request's FHIR context. `headers` gives every value of the header of a name."""
        # Repeated headers are joined, so two servers name none rather than the first.
        server, token = (",".join(headers(name)).strip() for name in _CONTEXT_HEADERS)
        return replace(self, upstream=Upstream(server, token)) if server or token else self

    def through(self, model: str, destination: Destination) -> Self:
        """The caller that a model is, when it acts for this one."""
        stricter = "external" if self.destination == "external" else destination
        return replace(self, model=model, destination=stricter)
