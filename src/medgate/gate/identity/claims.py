"""The caller that the claims of a verified JWT describe."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from medgate.errors import UnauthenticatedError
from medgate.gate.identity.scopes import grant_of, is_smart
from medgate.gate.identity.settings import IssuerSettings
from medgate.policy.caller import Caller, Destination

SUBJECT_PREFIX = "jwt|"

Claims = Mapping[str, Any]
NamesOf = Callable[[str], tuple[Sequence[str], Sequence[str]]]
"""A tenant's roles and purposes."""

_DESTINATIONS: tuple[Destination, ...] = ("trusted", "external")


def caller_of(
    claims: Claims,
    issuer: IssuerSettings,
    names_of: NamesOf,
    usual_purposes: Callable[[str, str], Sequence[str]] = lambda _tenant, _role: (),
) -> Caller:
    """`usual_purposes` hold where neither the token nor the issuer's defaults give any."""
    names, defaults = issuer.claims, issuer.defaults
    usual_tenants = [defaults.tenant] if defaults.tenant else issuer.tenants
    tenant = _one("tenant", _values(claims, names.tenant, usual_tenants), issuer.tenants)
    roles, purposes = names_of(tenant)
    role = _one("role", _values(claims, names.role, [defaults.role or ""]), roles)
    claimed = _words(_values(claims, names.purposes, defaults.purposes or ()))
    # A purpose that the policy does not know would slip past every consent that lists purposes.
    known = dict.fromkeys(one for one in claimed if one in purposes)
    if not (allowed := tuple(known if claimed else usual_purposes(tenant, role))):
        raise UnauthenticatedError("The token must name a purpose that this site accepts.")
    destinations = _values(claims, names.destination, [defaults.destination])
    trusted = _one("destination", destinations, _DESTINATIONS) == "trusted"

    scopes = _words([*_values(claims, "scope"), *_values(claims, "scp")])
    patients = _values(claims, names.patient)
    grant = grant_of(
        scopes if any(map(is_smart, scopes)) else _words(defaults.scopes or ()),
        patients[0].removeprefix("Patient/") if len(patients) == 1 else None,
    )
    return Caller(
        tenant,
        _subject(claims),
        role,
        allowed,
        "trusted" if trusted else "external",
        grant.patients,
        grant.resource_types,
        practitioner=_practitioner(claims, issuer.fhir_base),
    )


def _practitioner(claims: Claims, fhir_base: str | None) -> str | None:
    """On another server, the same id is another person."""
    user = " ".join(_values(claims, "fhirUser")).removeprefix(f"{fhir_base}/")
    return user if fhir_base and re.fullmatch(r"Practitioner/[A-Za-z0-9.-]{1,64}", user) else None


def _subject(claims: Claims) -> str:
    """Two applications that act for one user are two recipients, with pseudonyms of their own."""
    client = _values(claims, "client_id") or _values(claims, "azp")
    parts = (claims["iss"], claims["sub"], *client)
    return SUBJECT_PREFIX + "|".join(quote(part, safe=":/@") for part in parts)


def _values(claims: Claims, name: str, default: Sequence[str] = ()) -> Sequence[str]:
    """A claim as a list. Its name may hold dots, or they may lead into nested objects."""
    value: Any = claims if name else None
    for step in [name] if name in claims else name.split("."):
        value = value.get(step) if isinstance(value, Mapping) else None
    if value is None:
        return default
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(one, str) for one in values):
        raise UnauthenticatedError(f"The token's {name} claim must be text, or a list of texts.")
    return values


def _words(values: Sequence[str]) -> list[str]:
    return " ".join(values).split()


def _one(what: str, claimed: Sequence[str], accepted: Sequence[str]) -> str:
    """Values that mean nothing here are passed over: an issuer serves other systems too."""
    if len(known := set(claimed).intersection(accepted)) != 1:
        raise UnauthenticatedError(
            f"The token must name exactly one {what} that this site accepts."
        )
    return known.pop()
