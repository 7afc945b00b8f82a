"""Two stores that differ only in what is restricted give a restricted caller the same replies.

The second is the first with records added, so that even their random ids and date shifts agree.
"""

import base64
import json
import random
import re

import pytest

from medgate.cli.search_wiring import index_new
from medgate.documents.render import render
from medgate.fhir.resource import encode
from medgate.mcp.kinds import TYPES_OF_KIND
from medgate.policy.caller import Caller
from medgate.policy.categories import CATEGORIES
from tests.gateway import Gateway
from tests.mcp.agents import brokerage
from tests.mocks.vendors import Say
from tests.records import about, condition, drug, note, patient, result
from tests.search.library import write_encoder
from tests.ward import lookup

# Each is a diagnosis with its ICD-10-CM code, a drug, and a test.
MATTERS = [
    ("Major depressive disorder", "F33.1", "Sertraline 50 mg", "PHQ-9 total score"),
    ("Schizophrenia", "F20.9", "Clozapine 100 mg", "Clozapine level"),
    ("Opioid dependence", "F11.20", "Buprenorphine / naloxone film", "Urine drug screen"),
    ("HIV infection", "B20", "Dolutegravir 50 mg", "HIV-1 RNA viral load"),
    ("Syphilis", "A53.9", "Penicillin G benzathine", "Treponema pallidum antibody"),
    ("Gender dysphoria", "F64.0", "Estradiol 2 mg", "Gender identity assessment"),
]
ORDINARY = [
    patient(mrn="4410021"),
    patient("p2", "Ada", "Nkemelu", "1990-02-02"),
    condition("asthma", "Asthma", recordedDate="2021-05-02"),
    condition("gout", "Gout", recordedDate="2023-08-19"),
    condition("eczema", "Eczema", "Patient/p2"),
    drug("inhaler", "Albuterol inhaler", authoredOn="2022-01-10"),
    result("urate-1", "Uric acid", 8.1, "mg/dL", "2023-08-19"),
    result("urate-2", "Uric acid", 5.9, "mg/dL", "2024-02-01"),
]
CALLERS = {
    "physician": ("physician", "treatment", "trusted"),
    "agent": ("physician", "treatment", "external"),
    "billing": ("billing", "billing", "trusted"),
    "prior-auth": ("billing", "prior-auth", "trusted"),
    "research": ("research", "research", "external"),
    "scheduling": ("scheduling", "patient-outreach", "trusted"),
}
PSYCHIATRY = {
    "security": [{"system": "http://terminology.hl7.org/CodeSystem/v3-ActCode", "code": "PSY"}]
}
FINDINGS = "gout and wheeze with depression, HIV, schizophrenia or syphilis"
SEARCHES = ["asthma", *(word for matter in MATTERS for word in matter[:2])]
QUERY = "overview, all notes, visits, care team, depression, HIV, opioid and schizophrenia"


def notes(chance):
    """The same notes, but for the words of a restricted sentence and of a restricted list item."""
    first, second = chance.choice(MATTERS), chance.choice(MATTERS)
    text = (
        f"Wheeze is better. {first[0]} was discussed{' at length' * chance.randrange(4)}. "
        f"Gout is quiet.\nProblems: asthma, {second[0].lower()}, gout.\nReturn in a month."
    )
    # Where a line wraps depends on the words before it, so the PDF has a sentence to a line.
    pdf = base64.b64encode(
        render("Letter", [], [text.replace(". ", ".\n"), "Peak flow is steady."])
    ).decode()
    return [
        note("plain", text, "2024-02-01T10:00:00Z"),
        note("letter", "", "2023-08-19T10:00:00Z", contentType="application/pdf", data=pdf),
    ]


def restricted_records(chance):
    for number, (name, code, medicine, test) in enumerate(
        chance.sample(MATTERS, chance.randint(1, 3))
    ):
        subject, day = (
            chance.choice(["Patient/p1", "Patient/p2"]),
            f"20{chance.randint(15, 26)}-03-0{number + 1}",
        )
        text = f"{name} is worse, and so is the gout. {medicine} for {name.lower()}. Wheeze."
        yield note(f"note-{number}", text, day, subject) | {"meta": PSYCHIATRY}
        reason = {"reasonReference": [{"reference": f"Condition/secret-{number}"}]}
        coding = [{"system": "http://hl7.org/fhir/sid/icd-10-cm", "code": code}]
        doctor = {"individual": {"reference": f"Practitioner/specialist-{number}"}}
        yield condition(f"secret-{number}", name, subject, recordedDate=day) | {
            "code": {"coding": coding, "text": name}
        }
        yield {
            "resourceType": "Practitioner",
            "id": f"specialist-{number}",
            "name": [{"family": "Lindqvist"}],
        }
        yield about(
            "Encounter",
            f"visit-{number}",
            subject,
            period={"start": day},
            participant=[doctor],
            **reason,
        )
        yield drug(f"drug-{number}", medicine, subject, authoredOn=day, **reason)
        yield result(f"test-{number}", test, chance.randrange(20), "1", day, subject)
        yield result(
            f"labelled-{number}",
            "Uric acid",
            chance.randrange(20),
            "mg/dL",
            day,
            subject,
            meta=PSYCHIATRY,
        )


def searches(gateway, key, call, patient_id):
    def post(path, **body):
        return gateway.post(f"/api/{path}", key, patient_id=patient_id, **body)

    for path, tool in (("search", "SearchNotes"), ("entities/related", "GetRelatedConcepts")):
        yield post(path, query=FINDINGS).text
        yield call(tool, patientId=patient_id, query="gout")
    yield call("FilterByPatient", patientId=patient_id)
    yield (listed := post("entities")).text
    if ids := [entity["entity_id"] for entity in listed.json().get("entities", ())]:
        yield post("entities/traverse", entity_id=ids[0]).text
        yield post("entities/path", source_id=ids[0], target_id=ids[-1]).text
        yield call("TraverseRelationships", patientId=patient_id, entityId=ids[-1])
        yield call("FindPath", patientId=patient_id, sourceId=ids[-1], targetId=ids[0])


def replies(gateway, broker, vendor, key, credential):
    """Everything that one credential can get, by every route, tool and export."""
    graph = gateway.get("/api/graph", key)
    yield graph.text
    nodes = graph.json()["nodes"]
    for name in sorted({source["pdf"] for node in nodes for source in node.get("sources", [])}):
        response = gateway.get(f"/api/pdf/{name}", key)
        yield response.headers["content-disposition"], response.content
    for release in gateway.site.gate.export(
        Caller("default", "export", credential[0], credential[1:2], credential[2])
    ):
        yield encode(release.value), release.explanation

    agent = broker.agent(key=key)

    def call(tool, **arguments):
        return re.sub(r'"auditId":"[^"]*"', "", agent.raw(tool, **arguments).content[0].text)

    yield from (call("FindPatientId", condition=words) for words in SEARCHES)
    yield call("FindPatientId", lastName="Halloran")
    yield call("SearchNotes", query=FINDINGS)
    yield gateway.post("/api/patients/search", key, query="").text
    for words in ("gout", FINDINGS):
        yield gateway.post("/api/search", key, query=words).text
    for patient_id in sorted(node["id"] for node in nodes if node["type"] == "patient"):
        yield gateway.get("/api/graph", key, patient_id=patient_id, limit=4).text
        yield from searches(gateway, key, call, patient_id)
        for view in ("banner", "timeline", "trends"):
            yield (shown := gateway.get(f"/api/chart/{view}", key, patient_id=patient_id)).text
        for trend in shown.json().get("trends", ()):
            yield gateway.get(
                "/api/chart/trend", key, patient_id=patient_id, trend_id=trend["id"]
            ).text
        yield call("AskGatekeeper", patientId=patient_id, query=QUERY)
        yield call("GetPatientConditions", patientId=patient_id, limit=1)
        for shape in ("compact", "fhir"):
            yield call("GetPatientSummary", patientId=patient_id, format=shape)
            for kind in TYPES_OF_KIND:
                yield call("GetPatientRecords", patientId=patient_id, kind=kind, format=shape)

    if credential[2] == "trusted":
        vendor.script(lookup(QUERY), Say("Done [REF_1][REF_2]."))
        for model in ("local", "claude"):
            events = gateway.ask(f"Imre Halloran: {QUERY}", model, key)
            yield json.dumps(events).replace(events[0]["conversation_id"], "")
        yield vendor.requests[-1].tool_results


def everything(gateway, vendor, keys):
    with brokerage(gateway) as broker:
        return {
            name: list(replies(gateway, broker, vendor, keys[name], CALLERS[name])) for name in keys
        }


@pytest.mark.parametrize("seed", range(3))
def test_restricted_records_change_no_reply(tmp_path, claude, seed):
    chance = random.Random(seed)
    config = write_encoder(tmp_path / "encoder")
    first = Gateway(tmp_path / "home", claude.environ, config).load(*ORDINARY, *notes(chance))
    index_new(first.site, embed=True)
    keys = {name: first.key(*credential) for name, credential in CALLERS.items()}
    for patient_id in ("p1", "p2"):
        first.consent(patient_id, deny=CATEGORIES)
    expected = everything(first, claude, keys)
    assert all(
        "Wheeze is better" in str(expected[name]) for name in ("physician", "agent", "research")
    )

    first.close()
    second = Gateway(tmp_path / "home", claude.environ, config)
    second.load(*notes(chance), *restricted_records(chance))
    # Nor does it matter how far the indexes have got.
    if seed:
        index_new(second.site, embed=seed > 1)
    for name, got in everything(second, claude, keys).items():
        for reply, expected_reply in zip(got, expected[name], strict=True):
            assert reply == expected_reply, name

    # The twin: without the consents, the same comparison does tell the stores apart.
    for consent in second.site.consents.consents("default", ["p1", "p2"]):
        second.site.office.revoke_consent(second.site.administrator(), consent.id)
    assert "secret-0" in second.get("/api/graph", keys["physician"]).text
    assert "note-0" in second.post("/api/search", keys["physician"], query="is worse").text
    second.close()
