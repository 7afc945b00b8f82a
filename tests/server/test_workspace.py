"""Patient search, the banner, the timeline, trends, and the quotes that they carry."""

import base64

import pypdfium2
import pytest

from medgate.documents.render import render
from medgate.fhir.extensions import source_page
from medgate.server.routes import GraphView
from tests.mocks.fhir_server import FhirServer
from tests.records import about, note, patient, result
from tests.sources.servers import connect
from tests.ward import EVERYONE, identifiers_in

JOHN, MARY = "john-7f3c91", "mary-20b8"
VIEWS = ("banner", "timeline", "trends")


@pytest.fixture
def ward(gateway):
    return gateway.load(*EVERYONE)


def search(gateway, query, key=None, **more):
    return gateway.post("/api/patients/search", key, query=query, **more).json()


def found(gateway, query, key=None):
    return [one["patient_id"] for one in search(gateway, query, key)["patients"]]


def chart(gateway, view, patient_id="p1", key=None, **more):
    return gateway.get(f"/api/chart/{view}", key, patient_id=patient_id, **more).json()


def allergy(id, text, status="active", **more):
    clinical = {"coding": [{"code": status}]}
    own = {"patient": {"reference": "Patient/p1"}, "clinicalStatus": clinical}
    return {"resourceType": "AllergyIntolerance", "id": id, "code": {"text": text}, **own, **more}


def is_on_its_page(gateway, pdf, page, quote):
    document = pypdfium2.PdfDocument(gateway.get(f"/api/pdf/{pdf}").content)
    text = document[page - 1].get_textpage().get_text_bounded()
    return bool(quote) and "".join(quote.split()) in "".join(text.split())


def test_patients_are_found_as_one_types(ward):
    garcias = ["garcia-a1", "garcia-b2"]
    for queries, expected in (
        (["j", "SMI", "smith, jo", "81455", JOHN, "1994", "1994-6", "6/21/1994"], [JOHN]),
        (["21.06.1994", "June 21, 1994", "dob: 21 jun 1994"], [JOHN]),
        (["mary", "MRN 55120", "mrn-551", "055120"], [MARY]),
        (["garcí", "mari gar"], garcias),
        (["garcia 1991"], garcias[1:]),
        (["mar"], [*garcias, MARY]),
        ([""], [JOHN, *garcias, MARY]),
        (["7001 x", "john okon", "ottilie", "mith", "j\0x", "j%x"], []),
    ):
        for query in queries:
            assert found(ward, query) == expected, query
    listed = search(ward, "mar", limit=1)
    assert listed["more"] and listed["patients"][0].items() >= (
        {"namesake": True, "mrn": "700111", "birth_date": "1958-03-04"}.items()
    )
    assert not search(ward, "mary")["patients"][0]["namesake"]
    assert (ward.audit()[-1].action, ward.audit()[-1].patients) == ("find-patient", [MARY])
    assert "at most 10" in search(ward, "a b c d e f g h i j k")["detail"]


def test_one_patient_is_found_among_many_who_share_each_name(gateway):
    crowd = [patient(f"a{number}", "Annabel", "Quist") for number in range(250)]
    crowd += [patient(f"b{number}", "Rolf", "Leeson") for number in range(250)]
    gateway.load(*crowd, patient("z1", "Ann", "Lee"), patient("z2", "Rolf", "Quist"))
    assert (found(gateway, "ro qu"), found(gateway, "an le")) == (["z2"], ["z1"])
    assert found(gateway, "lee")[0] == "z1"
    assert found(gateway, "ann", gateway.key(patients=frozenset({"a249"}))) == ["a249"]


def test_search_finds_nobody_by_what_the_caller_may_not_see(ward):
    scheduler = ward.key("scheduling", "patient-outreach")
    assert [found(ward, text, scheduler) for text in ("smi", "1994", "8145")] == [[JOHN], [], []]
    assert found(ward, "smi", ward.key(tenant="north")) == []
    for key in (ward.key("research", "research"), ward.key(destination="external")):
        assert ward.post("/api/patients/search", key, query="smi").status_code == 403
    [one] = search(ward, "garcia", ward.key(patients=frozenset({"garcia-a1"})))["patients"]
    assert not one["namesake"]


def test_the_banner_stops_age_at_death_and_says_what_was_not_read(gateway):
    dead = patient(born="1920-05-02", mrn="4410", deceasedDateTime="2015-05-01T03:00:00Z")
    undated = patient("p2", "Una", deceasedBoolean=True)
    gateway.load(dead, undated, note("n1", "", data=None, url="https://elsewhere.example/1"))
    banner = chart(gateway, "banner")
    told = [banner[name] for name in ("mrn", "birth_date", "age", "deceased", "death_date")]
    assert told == ["4410", "1920-05-02", 94, True, "2015-05-01"]
    assert [one["date"] for one in banner["unread"] if one["reason"]] == ["2025-03-04"]
    other = chart(gateway, "banner", "p2")
    assert (other["age"], other["deceased"], other["unread"]) == (None, True, [])


def test_silence_about_allergies_is_not_a_denial_and_a_denial_cancels_none(gateway):
    def allergies(key=None):
        banner = chart(gateway, "banner", key=key)
        return banner["allergy_state"], [one["name"] for one in banner["allergies"]]

    gateway.load(patient())
    assert allergies() == ("none-recorded", [])
    gateway.load(allergy("a1", "No known allergies"))
    assert allergies() == ("none-known", ["No known allergies"])
    gateway.load(allergy("a2", "Egg", "resolved"), allergy("a3", "Penicillin"))
    assert allergies() == ("recorded", ["Penicillin", "Egg"])
    assert allergies(gateway.key("billing", "billing")) == ("not-permitted", [])


def test_the_timeline_counts_and_pages_only_what_consent_leaves(ward):
    assert chart(ward, "timeline", MARY)["total"] == 5
    ward.consent(MARY, deny=["mental-health"])
    pages = [chart(ward, "timeline", MARY, offset=offset, limit=2) for offset in (0, 2)]
    names = [item["name"] for page in pages for item in page["items"]]
    assert (sorted(names), pages[0]["total"]) == (["Albuterol inhaler", "Asthma", "Note"], 3)
    labs = chart(ward, "timeline", JOHN, topic="labs")["items"]
    assert [(item["date"], item["detail"]) for item in labs] == (
        [("2025-10-15", "1:320"), ("2025-09-03", "45 mm/hr")]
    )


def test_each_view_is_audited_and_closed_to_others(ward):
    for view in VIEWS:
        assert "detail" not in chart(ward, view, JOHN)
        assert (ward.audit()[-1].action, ward.audit()[-1].patients) == (view, [JOHN])
        limited = ward.key(patients=frozenset({MARY}))
        assert chart(ward, view, JOHN, limited) == chart(ward, view, "nobody", limited)
    research = ward.key("research", "research")
    nodes = ward.get("/api/graph", research).json()["nodes"]
    for pseudonym in (node["id"] for node in nodes if node["type"] == "patient"):
        told = str([chart(ward, view, pseudonym, research) for view in VIEWS])
        assert "allergy_state" in told and {*identifiers_in(told)} <= {".pdf", "1994", "2025"}


def test_a_trend_has_one_unit_and_each_point_its_range(gateway):
    def part(code, value, high):
        quantity = {"value": value, "unit": "mm[Hg]"}
        limits = [{"high": quantity | {"value": high}}]
        coded = {"coding": [{"code": code}]}
        return {"code": coded, "valueQuantity": quantity, "referenceRange": limits}

    pressure = about("Observation", "bp", code={"text": "BP"}, effectiveDateTime="2025-02-01")
    gateway.load(
        patient(),
        *(result(f"g{day}", "Glucose", 90, "mg/dL", f"2024-01-{day}") for day in range(10, 25)),
        result("g1", "Glucose", 180, "mg/dL", "2025-01-01", referenceRange=[{"text": "70-99"}]),
        result("g2", "Glucose", 5.1, "mmol/L", "2023-01-01"),
        result("g3", "Glucose", 900, "mg/dL", "2025-01-02") | {"status": "entered-in-error"},
        pressure | {"component": [part("8480-6", 150, 120), part("8462-4", 70, 80)]},
    )
    blood_pressure, glucose, molar = chart(gateway, "trends")["trends"]
    assert [(one["unit"], one["count"]) for one in (glucose, molar)] == [
        ("mg/dL", 16),
        ("mmol/L", 1),
    ]
    points = chart(gateway, "trend", trend_id=glucose["id"])["points"]
    assert (len(points), points[-12:], points[-1]["flag"]) == (16, glucose["points"], "high")
    figures = [*points[-1]["figures"], *blood_pressure["points"][0]["figures"]]
    assert [(one["line"], one["value"], one["low"], one["high"]) for one in figures] == (
        [("", 180, 70, 99), ("Systolic", 150, None, 120), ("Diastolic", 70, None, 80)]
    )
    nodes = gateway.get("/api/graph").json()["nodes"]
    abnormal = {node["id"] for node in nodes if node.get("abnormal")}
    assert abnormal == {trend["points"][-1]["node_id"] for trend in (glucose, blood_pressure)}
    assert gateway.get("/api/chart/trend", patient_id="p1", trend_id="x").status_code == 404


def test_items_and_nodes_lead_to_each_other_and_quote_their_pages(ward):
    graph = ward.get("/api/graph", patient_id=JOHN).json()
    assert GraphView.model_validate(graph).model_dump(exclude_unset=True) == graph
    nodes = {node["id"]: node for node in graph["nodes"]}
    for node in nodes.values():
        assert is_on_its_page(ward, node["source_pdf"], node["source_page"], node["quote"]), node
    for item in chart(ward, "timeline", JOHN, topic=["labs", "medications"])["items"]:
        node = nodes[item["node_id"]]
        assert (node["label"], node["quote"]) == (item["name"], item["quote"])


def test_a_citation_quotes_its_own_row_or_sentence(gateway):
    rows = "Collected 2025-01-09\nSodium urine 60 mmol/L\nSodium   128  mmol/L  LOW\nChloride 128"
    printed = base64.b64encode(render("Laboratory", [], ["Cover", rows])).decode()
    sentence = "She has had palpitations on climbing the stairs at her sister's house " * 2
    gateway.load(
        patient(),
        note("labs", "", contentType="application/pdf", data=printed),
        result("na", "Sodium", 128, "mmol/L", "2025-01-09")
        | {"extension": [source_page("DocumentReference/labs", 2)]},
        note("long", "Routine line.\n" * 70 + f"Sleep is fair. {sentence}today. Appetite is good."),
    )
    cited = {}
    for question in ("Sodium?", "Any palpitations in the notes?"):
        for one in gateway.ask(question, patient_id="p1").final["citations"]:
            assert is_on_its_page(gateway, one["pdf"], one["page"], one["quote"]), one
            cited[one["quote"]] = one["page"]
    assert cited.items() >= {"Sodium 128 mmol/L LOW": 2, f"{sentence}today": 2}.items()


def test_the_workspace_reads_a_live_server(gateway):
    with FhirServer(*EVERYONE) as server:
        connect(gateway, server)
        for query in ("Smi", "jo smith", "MRN 8145550193", "6/21/1994", "smi 1994"):
            assert found(gateway, query) == [JOHN], query
        assert found(gateway, "MRN-55120") == [MARY]
        assert chart(gateway, "banner", JOHN)["mrn"] == "8145550193"
        asked = gateway.ask("ESR?", patient_id=JOHN)
        [listed] = gateway.get("/api/conversations").json()["conversations"]
        [turn] = gateway.get(f"/api/conversations/{listed['id']}").json()["turns"]
        assert turn["events"][-1] == asked.final
