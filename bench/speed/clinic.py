"""Seeded charts. A patient's number decides the whole chart, so clinics of any size agree."""

import base64
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from itertools import accumulate
from random import Random
from uuid import UUID

from medgate.deid.vocabulary import _words
from medgate.demo.elements import concept, hl7, quantity
from medgate.demo.script import stories, terms

TIMED_PATIENTS = 100
"""The first patients, who are in every clinic. Calls are about them."""
TIMED_VISITS, OTHER_VISITS, LONG_VISITS = 20, 2, 1819
RESULTS_PER_VISIT, STAFF = 6, 40
LONG = -1
"""The number of the patient with the long chart."""

_LAST_DAY = datetime(2025, 12, 1, tzinfo=UTC)


@cache
def _names(trait):
    """By Zipf's law, so that the commonest surname is about one patient in fifty's."""
    words = _words()
    names = sorted(word for word in words if getattr(words[word], trait) > 1 and word.isalpha())
    names = [name for name in names if not words[name].is_everyday and len(name) > 2]
    Random(trait).shuffle(names)
    names.sort(key=lambda name: -getattr(words[name], trait))
    return names, list(accumulate(1 / (rank + 6) for rank in range(len(names))))


def _draw_name(draw):
    pools = map(_names, ("given", "family"))
    return tuple(draw.choices(names, cum_weights=weights)[0].title() for names, weights in pools)


@cache
def _timed_names():
    draw, names = Random("names"), {}
    while len(names) <= TIMED_PATIENTS:
        names[_draw_name(draw)] = None
    return list(names)


def name_of(number):
    """A timed patient shares a first name or a surname with many, but both with no one."""
    if number < TIMED_PATIENTS:
        return _timed_names()[number]
    draw = Random(f"name {number}")
    while (name := _draw_name(draw)) in _timed_names():
        pass
    return name


def id_of(number):
    return _uuid(Random(f"id {number}"))


def _uuid(draw):
    return str(UUID(int=draw.getrandbits(128), version=4))


@cache
def _sentences(part):
    prose = (getattr(visit, part) for visits in stories().values() for visit in visits)
    said = {one for text in prose for one in re.split(r"(?<=\.)\s+", " ".join(text.split()))}
    return sorted(one for one in said if len(one) > 20 and "{" not in one)


def note(draw, name, doctor, day):
    """Three sections, each unlike any other note's."""
    history, exam, plan = (
        " ".join(draw.sample(_sentences(part), 3)) for part in ("history", "exam", "plan")
    )
    return (
        f"HISTORY\n{name} was seen on {day:%m/%d/%Y}. {history}\n\n"
        f"EXAM\nPulse {draw.randint(55, 110)}, weight {draw.randint(45, 120)} kg. {exam}\n\n"
        f"PLAN\n{plan} Call Dr. {doctor} at 614-555-{draw.randint(100, 199):04}."
    )


def staff():
    for number in range(STAFF):
        given, family = _draw_name(Random(f"staff {number}"))
        name = {"given": [given], "family": family, "prefix": ["Dr."]}
        yield {"resourceType": "Practitioner", "id": f"staff-{number}", "name": [name]}


def chart(number):
    draw, (given, family) = Random(number if number >= 0 else "long"), name_of(number)
    patient = {
        "resourceType": "Patient",
        "id": id_of(number),
        "identifier": [
            {"type": hl7("v2-0203", "MR"), "system": "urn:mrn", "value": f"{4000100 + number * 37}"}
        ],
        "name": [{"given": [given], "family": family}],
        "telecom": [{"system": "phone", "value": f"740-555-{draw.randint(100, 199):04}"}],
        "gender": draw.choice(["female", "male"]),
        "birthDate": f"{_LAST_DAY - timedelta(draw.randint(8000, 31_000)):%Y-%m-%d}",
        "address": [{"line": [f"{draw.randint(1, 999)} Mill Road"], "city": "Dayton"}],
    }
    yield patient
    visits = OTHER_VISITS if number >= TIMED_PATIENTS else TIMED_VISITS
    for _ in range(LONG_VISITS if number == LONG else visits):
        subject = {"reference": f"Patient/{patient['id']}", "display": f"{given} {family}"}
        yield from _visit(draw, subject)


@cache
def _pools():
    known = terms()
    tests = [one for group in known.tests.values() for one in group.values() if one.high]
    return list(staff()), [*known.conditions.values()], [*known.drugs.values()], tests


def _visit(draw, subject):
    """Eleven resources: the visit, a diagnosis, a drug, six results, a claim and a note."""
    doctors, conditions, drugs, tests = _pools()
    doctor, diagnosis, drug = map(draw.choice, (doctors, conditions, drugs))
    day = _LAST_DAY - timedelta(draw.randrange(5000), hours=draw.randint(6, 16))
    when, by = day.isoformat(), {"reference": f"Practitioner/{doctor['id']}"}

    def new(kind, **elements):
        return {"resourceType": kind, "id": _uuid(draw), **elements}

    visit = new("Encounter", subject=subject, status="finished", period={"start": when})
    yield visit | {"class": {"code": "AMB"}, "participant": [{"individual": by}]}
    at = {"reference": f"Encounter/{visit['id']}"}
    here = {"subject": subject, "encounter": at}
    status = hl7("condition-clinical", draw.choice(["active", "resolved", "resolved"]))
    yield new("Condition", **here, code=concept(diagnosis), onsetDateTime=when) | {
        "clinicalStatus": status
    }
    yield new("MedicationRequest", **here, intent="order", authoredOn=when, requester=by) | {
        "status": draw.choice(["active", "stopped", "completed"]),
        "medicationCodeableConcept": concept(drug),
        "dosageInstruction": [{"text": drug.dose}],
    }
    for test in draw.sample(tests, RESULTS_PER_VISIT):
        value = round(test.high * Decimal(draw.randint(60, 115)) / 100, 2)
        yield new("Observation", **here, status="final", effectiveDateTime=when) | {
            "category": [hl7("observation-category", "laboratory")],
            "code": concept(test),
            "valueQuantity": quantity(value, test.unit),
            "referenceRange": [{"high": quantity(test.high, test.unit)}],
        }
    yield new("Claim", patient=subject, status="active", use="claim", created=when) | {
        "diagnosis": [{"sequence": 1, "diagnosisCodeableConcept": concept(diagnosis)}],
        "item": [{"sequence": 1, "productOrService": {"text": "Office visit"}, "encounter": [at]}],
        "total": {"value": draw.randint(80, 400), "currency": "USD"},
    }
    text = note(draw, subject["display"], doctor["name"][0]["family"], day)
    attachment = {"contentType": "text/plain", "data": base64.b64encode(text.encode()).decode()}
    yield new("DocumentReference", subject=subject, status="current", date=when, author=[by]) | {
        "type": concept(terms().documents["progress_note"]),
        "context": {"encounter": [at]},
        "content": [{"attachment": attachment}],
    }
