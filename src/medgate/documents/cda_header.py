"""What a C-CDA document says of itself: whom it names, and how confidential it is."""

from collections.abc import Iterator

from medgate.documents.cda_entries import date_of
from medgate.documents.layout import local_name
from medgate.documents.markup import Element
from medgate.fhir.resource import Resource

_ROLES = {
    "patientRole": "Patient",
    **dict.fromkeys(
        ["guardian", "relatedEntity", "associatedEntity", "birthplace", "relatedSubject"],
        "RelatedPerson",
    ),
    **dict.fromkeys(["assignedAuthor", "assignedEntity", "intendedRecipient"], "Practitioner"),
}
_ORGANISATIONS = """providerOrganization representedOrganization representedCustodianOrganization
    receivedOrganization scopingOrganization serviceProviderOrganization"""
_TYPES = _ROLES | dict.fromkeys(_ORGANISATIONS.split(), "Organization")
_GENDERS = {"F": "female", "M": "male"}


def labels_of(root: Element) -> tuple[str, ...]:
    """Its confidentiality codes and security observations, and those of any part of it."""
    coded = [*root.iter("{*}confidentialityCode")]
    coded += root.xpath("//*[local-name()='code'][starts-with(@code, 'SEC')]/../*[@code]")
    codes = (inner.get("code") for found in coded for inner in found.iter("{*}*"))
    return tuple(sorted(set(filter(None, codes))))


def patients_of(root: Element) -> list[Resource]:
    return [_party(role) for role in root.iterfind("{*}recordTarget/{*}patientRole")]


def people_of(root: Element) -> tuple[Resource, ...]:
    """The patient, their family, their clinicians and the places, each once, as FHIR."""
    found = map(_party, root.iter(*(f"{{*}}{name}" for name in _TYPES)))
    visits = root.iterfind("{*}componentOf/{*}encompassingEncounter")
    numbers = [number for holder in (root, *visits) for number in _identifiers(holder)]
    distinct = {repr(party): party for party in found}
    return (*distinct.values(), {"resourceType": "Encounter", "identifier": numbers})


def _party(role: Element) -> Resource:
    kind = _TYPES[role.tag.rpartition("}")[2]]
    # A role holds the numbers and addresses, and the person inside it holds the name.
    inner = [child for child in role.iterchildren("{*}*") if _is_person(child)]
    names, births, genders, addresses, telecoms = (
        [found for holder in (role, *inner) for found in holder.iterfind(f"{{*}}{name}")]
        for name in ("name", "birthTime", "administrativeGenderCode", "addr", "telecom")
    )
    contacts = (found.get("value", "").split(":", 1)[-1].strip() for found in telecoms)
    party = {
        "resourceType": kind,
        "identifier": list(_identifiers(role)),
        "alias" if kind == "Organization" else "name": [
            _text(name) if kind == "Organization" else _name(name) for name in names if _text(name)
        ],
        "birthDate": next((date_of(birth.get("value")) for birth in births), None),
        "gender": next((_GENDERS.get(gender.get("code")) for gender in genders), None),
        "address": [_address(address) for address in addresses],
        "telecom": [{"value": contact} for contact in contacts if contact],
    }
    return {name: value for name, value in party.items() if value}


def _is_person(element: Element) -> bool:
    name = local_name(element.tag)
    return name.endswith(("person", "patient", "subject", "place", "informationrecipient"))


def _identifiers(holder: Element) -> Iterator[Resource]:
    for found in holder.iterfind("{*}id[@extension]"):
        yield {"system": f"urn:oid:{found.get('root', '')}", "value": found.get("extension")}


def _name(name: Element) -> Resource:
    given, family = _parts(name, "given"), " ".join(_parts(name, "family"))
    return {"given": given, "family": family} if given or family else {"text": _text(name)}


def _address(address: Element) -> Resource:
    parts = {"city": "city", "district": "county", "postalCode": "postalCode"}
    written = {name: " ".join(_parts(address, part)) for name, part in parts.items()}
    return {"line": _parts(address, "streetAddressLine"), **written}


def _parts(element: Element, name: str) -> list[str]:
    return list(filter(None, map(_text, element.iterfind(f"{{*}}{name}"))))


def _text(element: Element) -> str:
    return " ".join(" ".join(element.itertext()).split())
