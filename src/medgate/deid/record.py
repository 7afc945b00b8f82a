"""Collects the identifiers in a chart, wherever FHIR can put one."""

import re
from dataclasses import replace
from datetime import date
from typing import Any

from medgate.deid.cues import FACILITY_WORDS, RELATIONS, STAFF_TITLES, TITLES, cue
from medgate.deid.days import read_date
from medgate.deid.known import Person, Phrase, birth_date_phrases, phrases_for
from medgate.deid.span import PEOPLE, Kind
from medgate.deid.text import words_in
from medgate.deid.vocabulary import look_up
from medgate.fhir.chart import Chart
from medgate.fhir.dates import moment
from medgate.fhir.resource import Resource

_KIND_OF_TYPE: dict[str, Kind] = {
    "Patient": "PATIENT",
    **dict.fromkeys(["RelatedPerson", "Person", "FamilyMemberHistory"], "FAMILY"),
    **dict.fromkeys(["Practitioner", "PractitionerRole"], "PROVIDER"),
    **dict.fromkeys(["Organization", "Location", "HealthcareService"], "LOCATION"),
}
_STAFF_ELEMENTS = """actor agent asserter assessor attester authenticator author authorReference
    careManager collector enterer generalPractitioner individual informationSource member operator
    party performer practitioner prescriber provider recipient recorder referrer requester
    resultsInterpreter sender who"""
_PLACE_ELEMENTS = """custodian destination facility insurer location locationReference
    managingOrganization onBehalfOf organization origin payor serviceProvider assigner"""
# For a Reference that holds nothing but a display.
_KIND_OF_ELEMENT: dict[str, Kind] = {
    **dict.fromkeys(["subject", "patient", "beneficiary"], "PATIENT"),
    **dict.fromkeys(["subscriber", "policyHolder"], "FAMILY"),
    **dict.fromkeys(_STAFF_ELEMENTS.split(), "PROVIDER"),
    **dict.fromkeys(_PLACE_ELEMENTS.split(), "LOCATION"),
}
_STAFF_ROLES = cue("staff_roles")
_NEVER_IDENTIFYING = frozenset({"coding", "meta", "valueCoding", "valueQuantity", "category"})
_IDENTIFIERS = ("identifier", "Identifier", "requisition")
_NUMBERS = ("subscriberId", "serialNumber", "distinctIdentifier", "carrierHRF", "lotNumber")
_TYPE_IN_REFERENCE = re.compile(r"([A-Z][A-Za-z]+)(?:/[^/]+(?:/_history/.*)?$|\?)")
_UUID = re.compile(r"(?:urn:uuid:)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FILE_NAME = re.compile(r"[^/\\]+\.[A-Za-z]{3,4}$")


def identifiers_of(chart: Chart) -> tuple[list[Person], list[Phrase]]:
    collector = _Collector(chart)
    for resource in chart.resources.values():
        collector.walk(resource, "", resource)
    for documents in chart.documents.values():
        for resource in (one for document in documents for one in document.people):
            collector.walk(resource, "", resource)
    for display, kind, entity in collector.displays:
        collector.add_display(display, kind, entity)
    named = {word for person in collector.people for word in person.words}
    for name in dict.fromkeys(collector.tagged_names):
        person = Person.named(name, "PROVIDER" if words_in(name)[0] in STAFF_TITLES else "FAMILY")
        if not named.issuperset(person.words):
            collector.people.append(person)
    phrases = [phrase for value in collector.values for phrase in phrases_for(*value)]
    return collector.people, collector.birth_dates + phrases


def _texts(element: Resource, *names: str) -> list[str]:
    """The strings under these names, whether each is one or a list."""
    found = [element.get(name) for name in names]
    flat = [item for value in found for item in (value if isinstance(value, list) else [value])]
    return [item for item in flat if isinstance(item, str) and item.strip()]


class _Collector:
    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.patient = chart.patient
        self.patient_entity = f"patient:{chart.patient_id}"
        self.people: list[Person] = []
        self.tagged_names: list[str] = []
        self.birth_dates: list[Phrase] = []
        # Dictionaries, as sets that keep their order.
        self.values: dict[tuple[str, Kind], None] = {}
        self.displays: dict[tuple[str, Kind, str | None], None] = {}
        if chart.patient_id:
            self.add([chart.patient_id], "ID")

    def add(self, values: list[str], kind: Kind) -> None:
        for value in values:
            self.values[value, kind] = None

    def walk(self, element: Resource, name: str, owner: Resource) -> None:
        if "resourceType" in element:
            owner = element
            self.read_resource(element)
        else:
            self.read_element(element, name, owner)
        value: Any
        for key, value in element.items():
            if type(value) is str or key in _NEVER_IDENTIFYING:
                continue
            for child in value if type(value) is list else (value,):
                if type(child) is dict:
                    self.walk(child, key, owner)

    def read_resource(self, resource: Resource) -> None:
        if not resource.keys().isdisjoint(_NUMBERS):
            self.add(_texts(resource, *_NUMBERS), "ID")
        kind = _KIND_OF_TYPE.get(resource["resourceType"])
        if kind is None:
            return
        for name in _texts(resource, "name", "alias"):
            self.displays[name, kind, None] = None
        if kind == "PATIENT":
            self.add(_texts(resource, "id"), "ID")
        for written in _texts(resource, "birthDate", "bornDate"):
            if len(written) >= len("2000-01-01") and (born := moment(written)):
                self.birth_dates += birth_date_phrases(born.date())

    def read_element(self, element: Resource, name: str, owner: Resource) -> None:
        if "display" in element:
            self.read_reference(element, name, owner)
        elif name in ("name", "valueHumanName"):
            self.read_name(element, owner)
        elif name.endswith(_IDENTIFIERS):
            self.read_identifier(element, owner)
        elif name in ("telecom", "valueContactPoint", "contact") and "value" in element:
            self.add(_texts(element, "value"), "CONTACT")
        elif name.endswith(("address", "Address")):
            self.add(_texts(element, "text", "line", "city", "district", "postalCode"), "LOCATION")
        elif name == "extension":
            self.read_extension(element)
        elif name in ("attachment", "presentedForm", "content", "photo", "valueAttachment"):
            files = (_FILE_NAME.search(written) for written in _texts(element, "title", "url"))
            self.add([file[0] for file in files if file], "ID")
        elif name == "udiCarrier":
            self.add(_texts(element, *_NUMBERS), "ID")
        elif "authorString" in element:
            self.displays[str(element["authorString"]), "PROVIDER", None] = None

    def read_name(self, name: Resource, owner: Resource) -> None:
        kind = _KIND_OF_TYPE.get(owner["resourceType"], "PROVIDER")
        own_names = owner.get("name")
        is_own = isinstance(own_names, list) and any(name is own for own in own_names)
        if not is_own:
            kind = "FAMILY" if kind == "PATIENT" else "PROVIDER"
        # The Patient in a document's header has no id.
        is_patient = owner is self.patient or (kind == "PATIENT" and "id" not in owner)
        entity = self.patient_entity if is_own and is_patient else None
        gender = owner.get("gender") if is_own else None
        for written in [" ".join(_texts(name, "given", "family")), *_texts(name, "text")]:
            person = Person.named(written, kind if kind in PEOPLE else "PROVIDER", entity, gender)
            first = next((seen for seen in self.people if seen.entity == entity), person)
            self.people.append(replace(person, label=first.label or person.label))

    def read_identifier(self, identifier: Resource, owner: Resource) -> None:
        for value in _texts(identifier, "value"):
            if owner["resourceType"] == "Patient":
                is_mrn = "'MR'" in str(identifier.get("type", "'MR'"))
                self.add([value], "MRN" if is_mrn else "ID")
            # A chart has thousands of UUIDs, and a pattern finds them all.
            elif not _UUID.fullmatch(value) and any(map(str.isdigit, value)):
                self.add([value], "ID")

    def read_extension(self, extension: Resource) -> None:
        url = str(extension.get("url", ""))
        for value in _texts(extension, "valueString") if "valueString" in extension else ():
            if url.endswith(("mothersMaidenName", "-family", "-name")):
                self.displays[value, "FAMILY", None] = None
            elif url.endswith("birthPlace"):
                self.add([value], "LOCATION")
            elif url.endswith("/identifying-text"):
                self.read_tagged(value)

    def read_tagged(self, value: str) -> None:
        """Text that is said to identify, with nothing to say how."""
        words = [word for word in words_in(value) if word not in TITLES]
        if read_date(value, date.today()):
            self.add([value], "DATE")
        elif 0 < len(words) < 5 and all(look_up(word).is_name or len(word) == 1 for word in words):
            self.tagged_names.append(value)
        else:
            self.add([value], "ID")

    def read_reference(self, reference: Resource, name: str, owner: Resource) -> None:
        target = self.chart.resolve(reference, owner)
        written = _TYPE_IN_REFERENCE.search(reference.get("reference", ""))
        named = target["resourceType"] if target else written[1] if written else None
        kind = _KIND_OF_TYPE.get(named) if named else _KIND_OF_ELEMENT.get(name)
        if kind and isinstance(reference["display"], str):
            is_patient = kind == "PATIENT" and target is self.patient and target is not None
            entity = self.patient_entity if is_patient else None
            self.displays[reference["display"], kind, entity] = None

    def add_display(self, display: str, kind: Kind, entity: str | None) -> None:
        """A display may be a name, a role ("Attending nurse") or both."""
        words = words_in(display)
        is_facility = not FACILITY_WORDS.isdisjoint(set(words) - {"pa", "ward", "co"})
        if kind == "LOCATION" or (kind == "PROVIDER" and is_facility and words[0] not in TITLES):
            self.add([display], "LOCATION")
            return
        person = Person.named(display, kind, entity)
        if not re.search(r"[a-z]\d", display):
            is_named = any(map(_is_clearly_name, person.words)) or not TITLES.isdisjoint(words)
            names = [word for word in person.words if _could_be_name(word, is_named)]
            person = Person.named(" ".join(names), kind, entity)
        same = (seen for seen in self.people if seen.entity == person.entity)
        first = next(same, replace(person, label=display))
        self.people.append(replace(person, label=first.label, gender=first.gender))


def _is_clearly_name(word: str) -> bool:
    traits = look_up(word)
    return traits.given > 1 or (traits.is_name and not traits.is_everyday)


def _could_be_name(word: str, is_beside_name: bool) -> bool:
    traits = look_up(word)
    if word in _STAFF_ROLES or word in RELATIONS:
        return False
    is_listed = traits.is_name if is_beside_name else max(traits.given, traits.family) > 1
    return is_listed or not traits.is_everyday
