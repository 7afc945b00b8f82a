"""Audit rows as FHIR R4 AuditEvents, in the patterns of IHE's Basic Audit Log Patterns (BALP)."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from medgate.audit.event import Event
from medgate.audit.log import Link
from medgate.audit.report import kind_of
from medgate.fhir.resource import Resource

_BALP = "https://profiles.ihe.net/ITI/BALP"
_HL7 = "http://terminology.hl7.org/CodeSystem"


def _dicom(code: str, display: str) -> Resource:
    system = "http://dicom.nema.org/resources/ontology/DCM"
    return {"system": system, "code": code, "display": display}


def _hl7(system: str, code: str) -> Resource:
    return {"system": f"{_HL7}/{system}", "code": code}


def _pattern(kind: Resource, action: str, subtype: Resource | None, profile: str = "") -> Resource:
    meta = {"profile": [f"{_BALP}/StructureDefinition/IHE.BasicAudit.{profile}"]}
    return {
        **({"meta": meta} if profile else {}),
        "type": kind,
        **({"subtype": [subtype]} if subtype else {}),
        "action": action,
    }


def _alert(subtype: Resource | None, profile: str = "") -> Resource:
    return _pattern(_dicom("110113", "Security Alert"), "E", subtype, profile)


def _decision(code: str) -> Resource:
    return {"system": f"{_BALP}/CodeSystem/AuthZsubType", "code": code}


_EXPORT = _dicom("110106", "Export")
_DISCLOSURE = _pattern(
    _EXPORT, "R", _hl7("iso-21089-lifecycle", "disclose"), "PrivacyDisclosure.Source"
)
_REFUSED_BY_CONSENT = _alert(_decision("AuthZ-Consent"), "AuthZconsent")
_REFUSED_BY_ROLE = _alert(_decision("AuthZ-Role"))
_OTHER_EXPORT, _OTHER_ALERT = _pattern(_EXPORT, "R", None), _alert(None)
_KEYS = _alert(_dicom("110137", "User security Attributes Changed"))
_CONSENTS = _alert(_dicom("110135", "Object Security Attributes Changed"))
_SIGN_IN, _SIGN_OUT = (
    _pattern(_dicom("110114", "User Authentication"), "E", subtype)
    for subtype in (_dicom("110122", "Login"), _dicom("110123", "Logout"))
)
_ADMINISTRATION = {
    **dict.fromkeys(
        ("audit.payload", "audit.browse", "audit.export", "audit.report", "audit.verify"),
        _pattern(_dicom("110101", "Audit Log Used"), "R", None),
    ),
    "break-glass": _alert(_dicom("110127", "Emergency Override Started")),
    "consent.add": _CONSENTS,
    "consent.replace": _CONSENTS,
    "consent.revoke": _CONSENTS,
    "key.create": _KEYS,
    "key.revoke": _KEYS,
    "policy.save": _alert(_dicom("110129", "Security Configuration")),
}

_SOURCE = {"coding": [_dicom("110153", "Source Role ID")]}
_RECIPIENT = {"coding": [_dicom("110152", "Destination Role ID")]}
_CLIENT = {"coding": [_dicom("110150", "Application")]}
_USER = {"coding": [_hl7("v3-ParticipationType", "IRCP")]}
_ORGANIZATION = {"coding": [_hl7("v3-RoleClass", "PROV")]}
_AUTHORIZER = {"coding": [_hl7("extra-security-role-type", "authserver")]}
_PATIENT = {"type": _hl7("audit-entity-type", "1"), "role": _hl7("object-role", "1")}
_DATA: Resource = {"type": _hl7("audit-entity-type", "2"), "role": _hl7("object-role", "3")}
_CONSENT: Resource = {"type": {"system": "http://hl7.org/fhir/resource-types", "code": "Consent"}}
_OBSERVER = {"display": "MedGate"}
_APPLICATION_SERVER = [_hl7("security-source-type", "4")]
# BALP requires the element, and the log keeps no client's address.
_ABSENT = "http://hl7.org/fhir/StructureDefinition/data-absent-reason"
_NO_ADDRESS = {"extension": [{"url": _ABSENT, "valueCode": "unknown"}]}
_OUTCOMES = {"allow": "0", "filter": "0", "deny": "4", "not-found": "4", "error": "8"}
_REASONS = {
    "treatment": "TREAT",
    "billing": "HPAYMT",
    "prior-auth": "COVAUTH",
    "research": "HRESCH",
    "patient-outreach": "HOPERAT",
    "operations": "HOPERAT",
    "medgate:portal": "HOPERAT",
}


def audit_events(link: Link, address: str) -> Iterator[Resource]:
    """One for each patient of the row, as BALP asks. `address` is this site's URL or host name."""
    event = link.event
    if len(event.patients) > 1:
        # These are totals for the row. In one patient's event they would tell of the others.
        event = replace(
            event, consents=[], withheld={}, fields_removed=[], fields_changed=[], glass_breaks=[]
        )
    pattern = _pattern_of(event)
    purposes = [_purpose(event.purpose, _REASONS.get(event.purpose))]
    if event.glass_breaks:
        purposes.append(_purpose("break-glass", "BTG"))
    shared = {
        **pattern,
        "recorded": event.time,
        "outcome": _OUTCOMES[event.outcome],
        "outcomeDesc": event.outcome,
        "purposeOfEvent": purposes,
        "agent": _agents(event, address, pattern),
        "source": {"site": event.tenant, "observer": _OBSERVER, "type": _APPLICATION_SERVER},
    }
    entities: list[Resource] = [
        _CONSENT | {"what": _known_as(consent)} for consent in event.consents
    ]
    details = {"detail": _details(event, link.mac)}
    if pattern is _REFUSED_BY_CONSENT:
        # That profile admits no entity for the data.
        entities[0] |= details
    else:
        entities.append(_DATA | {"what": _known_as(event.id), "name": event.action} | details)
    for position, patient_id in enumerate(event.patients or [""]):
        # A colon, which qualifies an id by its source, is not allowed in FHIR.
        reference = {"reference": f"Patient/{patient_id.replace(':', '.')}"}
        yield {
            "resourceType": "AuditEvent",
            "id": f"{event.id}.{position}" if position else event.id,
            **shared,
            "entity": [_PATIENT | {"what": reference}, *entities] if patient_id else entities,
        }


def _pattern_of(event: Event) -> Resource:
    if event.action.startswith(("session.start", "session.end")):
        return _SIGN_OUT if event.action == "session.end" else _SIGN_IN
    match kind_of(event):
        case "administration" if event.account:
            return _KEYS
        case "disclosure" | "transmission" if event.patients:
            return _DISCLOSURE
        case "refusal" if event.patients and event.consents:
            return _REFUSED_BY_CONSENT
        case "refusal":
            return _OTHER_ALERT if event.policy_version is None else _REFUSED_BY_ROLE
        case "administration":
            return _ADMINISTRATION.get(event.action, _OTHER_ALERT)
    return _OTHER_EXPORT


def _agents(event: Event, address: str, pattern: Resource) -> list[Resource]:
    holder = _known_as(event.subject)
    user = {"type": _USER, "role": [{"text": event.role}], "who": holder, "requestor": True}
    far_end = {
        "who": _known_as(event.model) if event.model else holder,
        "requestor": False,
        "network": _network(event.host) if event.host else _NO_ADDRESS,
    }
    medgate = {"who": _OBSERVER, "requestor": False}
    if pattern["action"] == "R":
        source = {"type": _SOURCE, **medgate, "network": _network(address)}
        return [source, {"type": _RECIPIENT, **far_end}, user]
    tenant = {"type": _ORGANIZATION, "who": _known_as(event.tenant), "requestor": False}
    return [{"type": _CLIENT, **far_end}, user, tenant, {"type": _AUTHORIZER, **medgate}]


def _details(event: Event, mac: str) -> list[Resource]:
    details: dict[str, Iterable[object]] = {
        "sequence": [event.sequence],
        "mac": [mac],
        "action": [event.action],
        "account": [event.account],
        "destination": [event.destination],
        "policy-version": [event.policy_version],
        "rule": event.rules,
        "withheld": [f"{what}: {count}" for what, count in event.withheld.items()],
        "field-removed": event.fields_removed,
        "field-changed": event.fields_changed,
        "glass-break": event.glass_breaks,
        "payload-mac": [event.payload_mac],
    }
    return [
        {"type": name, "valueString": str(value)}
        for name, values in details.items()
        for value in values
        if value is not None
    ]


def _purpose(text: str, code: str | None) -> Resource:
    return {"coding": [_hl7("v3-ActReason", code)], "text": text} if code else {"text": text}


def _known_as(name: str) -> Resource:
    return {"identifier": {"value": name}}


def _network(address: str) -> Resource:
    return {"address": address, "type": "5" if "://" in address else "1"}
