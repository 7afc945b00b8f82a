from concurrent.futures import ThreadPoolExecutor

from tests.mocks.fhir_server import FhirServer
from tests.records import patient
from tests.server.portal.desk import BILLING, JOHN, MARY, Desk
from tests.sources.servers import connect
from tests.ward import EVERYONE


def billing_sees(gateway, words):
    return (
        words in gateway.get("/api/graph", gateway.key("billing", "billing"), patient_id=MARY).text
    )


def test_a_change_is_previewed_saved_shown_in_history_and_rolled_back(desk):
    proposal = desk.edit_rule("billing-records", resourceType=["Claim", "Observation"])
    preview = desk.post("/rules/preview", **proposal)
    [change] = preview["changes"]
    [edit] = change["edits"]
    assert (change["name"], edit["added"]) == ("billing-records", ["Observation"])
    assert "Condition" in edit["removed"]
    assert {(one["role"], one["purpose"], *one["gained"]) for one in preview["effects"]} == {
        ("billing", "billing", "Observation")
    }
    assert billing_sees(desk.gateway, "Asthma")

    assert desk.post("/rules", **proposal)["version"] == 1
    assert not billing_sees(desk.gateway, "Asthma")
    desk.post("/rules", based_on=1, restore=0)
    assert billing_sees(desk.gateway, "Asthma")

    undone, done = desk.get("/rules/history")["versions"]
    assert (done["saved_by"], done["changes"]) == ("officer", [change])
    assert undone["changes"][0]["edits"][0]["removed"] == ["Observation"]
    assert desk.get("/rules/history", before=2)["versions"] == [done]
    assert desk.get("/rules/history", before=1)["versions"] == []


def test_mistakes_are_refused_or_warned_of(desk):
    misspelt = desk.edit_rule("billing-records", redactFields=["nots"])
    assert "unknown field path" in desk.post("/rules/preview", **misspelt)["warnings"][0]
    contradictory = desk.edit_rule("billing-records", effect="allow")
    assert "must be" in desk.post("/rules", 422, **contradictory)["detail"][0]["msg"]
    desk.post("/rules", 422, based_on=0)
    desk.post("/rules", 404, based_on=0, restore=7)

    reordered = desk.edit_rule("scheduling-staff", role="*", purpose="*", resourceType="*")
    reordered["policy"]["rules"].insert(0, reordered["policy"]["rules"].pop())
    preview = desk.post("/rules/preview", **reordered)
    assert [change["verb"] for change in preview["changes"]] == ["changed", "moved"]
    assert 'shadowed by "scheduling-staff"' in preview["warnings"][0]
    assert desk.get("/rules")["version"] == 0


def test_of_two_officers_who_edit_at_once_one_is_told(desk):
    other = Desk(desk.gateway, "other")
    proposals = [one.edit_rule("billing-records", description=one.key) for one in (desk, other)]

    def save(officer, proposal):
        return desk.gateway.post("/api/portal/rules", officer.key, **proposal).status_code

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(save, (desk, other), proposals)) == [200, 409]
    other.post("/rules/preview", 409, **proposals[1])
    other.post("/rules", 409, based_on=0, restore=0)
    assert desk.get("/rules")["version"] == 1


def test_a_new_category_is_tried_out_and_then_withheld(desk):
    include = {"system": "http://snomed.info/sct", "concept": [{"code": "195967001"}]}
    value_set = {"resourceType": "ValueSet", "compose": {"include": [include]}}
    mapping = desk.post("/rules/value-set", value_set=value_set)
    desk.post(
        "/rules", based_on=0, mappings={"categories": {"lungs": mapping | {"terms": ["asthma*"]}}}
    )
    assert desk.post("/rules/label", text="Asthmatic, on sertraline") == ["lungs", "mental-health"]
    assert desk.post("/rules/label", system=include["system"], code="195967001") == ["lungs"]
    assert desk.post("/rules/label", text="Gout") == []

    desk.consent(deny=["lungs"])
    assert not billing_sees(desk.gateway, "Asthma")
    assert "withheld whole" in desk.post("/rules/preview", based_on=1, restore=0)["warnings"][0]


def test_a_consent_is_replaced_once_and_keeps_its_history(desk):
    other = Desk(desk.gateway, "other")
    first = desk.consent(deny=["mental-health"], purposes=["billing"])
    assert not billing_sees(desk.gateway, "depress")

    change = {"patient_id": MARY, "replaces": first, "terms": {"deny": ["hiv"]}}
    desk.post("/consents", 400, **change | {"patient_id": JOHN})
    second = other.post("/consents", **change)["id"]
    desk.post("/consents", 409, **change)
    desk.post(f"/consents/{first}/revoke", 409)
    assert billing_sees(desk.gateway, "depress")

    new, old = desk.post("/consents/list", patient_id=MARY)["recorded"]
    assert (new["consent"]["id"], new["replaces"], new["revoked"]) == (second, first, None)
    assert (old["recorded"]["by"], old["revoked"]["by"]) == ("officer", "other")


def test_a_consent_that_would_restrict_nothing_is_refused(desk):
    desk.post("/consents", 422, patient_id=MARY, terms={})
    desk.post("/consents", 422, patient_id=MARY, terms={"deny": ["hiv"], "purpose": ["billing"]})
    desk.post("/consents", 400, patient_id=MARY, terms={"deny": ["aids"]})
    desk.post("/consents", 404, patient_id="nobody", terms={"deny": ["hiv"]})
    assert desk.post("/consents/list", patient_id=MARY)["recorded"] == []


def test_a_consent_in_the_chart_is_listed_by_what_it_does(desk):
    denial = {"type": "deny", "securityLabel": [{"code": "PSY"}], "purpose": [{"code": "HPAYMT"}]}
    about_mary = {"status": "active", "patient": {"reference": f"Patient/{MARY}"}}
    desk.gateway.load({"resourceType": "Consent", "id": "c", "provision": denial} | about_mary)
    [listed] = desk.post("/consents/list", patient_id=MARY)["in_chart"]
    [terms] = listed["terms"]
    assert (terms["purposes"], terms["categories"]) == (
        ["billing", "prior-auth"],
        ["mental-health"],
    )


def test_a_consent_of_a_record_that_was_merged_away_can_be_changed_from_the_survivor(desk):
    desk.gateway.load(patient("old", "Mary", "Okonkwo"))
    first = desk.consent("old", deny=["mental-health"])
    link = {"type": "replaced-by", "other": {"reference": f"Patient/{MARY}"}}
    desk.gateway.load(patient("old", "Mary", "Okonkwo", link=[link]))
    assert desk.post("/patients/identify", patient_id="old")["patient_id"] == MARY
    [listed] = desk.post("/consents/list", patient_id=MARY)["recorded"]
    assert not billing_sees(desk.gateway, "depress")
    filed_under = listed["consent"]["patientId"]
    desk.post("/consents", patient_id=filed_under, replaces=first, terms={"deny": ["hiv"]})
    assert billing_sees(desk.gateway, "depress")


def test_a_live_patient_is_found_and_their_consent_applies_under_either_id(gateway):
    with FhirServer(*EVERYONE) as server:
        desk = Desk(connect(gateway, server))
        [found] = desk.post("/patients/find", query="Okonkwo")["patients"]
        assert billing_sees(gateway, "depress")
        consent = desk.consent(f"ehr:{MARY}", deny=["mental-health"])
        assert not billing_sees(gateway, "depress")
        [standing] = desk.post("/compare", patient_id=found["patient_id"], viewers=[BILLING])[
            "standings"
        ]
        assert standing["reasons"][0]["id"] == consent
