import re

import pytest

from medgate.store.connections import Connected
from tests.records import patient
from tests.server.portal.desk import FOUR, MARY, Desk


def portal_routes(gateway):
    paths = gateway.client.get("/openapi.json").json()["paths"]
    return [
        (method, re.sub(r"\{\w+\}", "1", path))
        for path, methods in paths.items()
        if path.startswith("/api/portal/")
        for method in methods
    ]


def test_every_route_is_for_an_unrestricted_trusted_officer_alone(desk):
    gateway, routes = desk.gateway, portal_routes(desk.gateway)
    others = [
        gateway.key("physician"),
        gateway.key("compliance", destination="external"),
        gateway.key("compliance", patients=frozenset({MARY})),
        gateway.key("compliance", resource_types=frozenset({"Patient"})),
    ]
    assert len(routes) > 20
    for method, path in routes:

        def status(headers, method=method, path=path):
            return gateway.client.request(method, path, headers=headers, json={}).status_code

        assert status({}) == 401, path
        assert {status(gateway.headers(key)) for key in others} == {403}, path
        assert status(gateway.headers(desk.key)) in (200, 204, 400, 404, 422), path
    refusals = [row for row in gateway.audit() if (row.action, row.outcome) == ("portal", "deny")]
    assert len(refusals) == len(routes) * len(others)


def test_an_officer_reaches_nothing_of_another_tenant(desk):
    gateway, stranger = desk.gateway, Desk(desk.gateway, tenant="elsewhere")
    consent_id = desk.consent(deny=["hiv"])
    access_id = gateway.post("/api/break-glass", patient_id=MARY, reason="Found down").json()["id"]
    desk.post("/rules", **desk.edit_rule("billing-records", description="Ours"))
    key_id = desk.get("/keys")[-1]["id"]

    assert stranger.post("/patients/find", query="Okonkwo")["patients"] == []
    assert stranger.post("/audit/search", patient_id=MARY)["rows"] == []
    assert stranger.get("/emergencies") == []
    assert stranger.get("/rules")["version"] == 0
    assert key_id not in [key["id"] for key in stranger.get("/keys")]
    for path in ("/consents/list", "/disclosures", "/disclosures/csv"):
        stranger.post(path, 404, patient_id=MARY)
    stranger.post("/compare", 404, patient_id=MARY, viewers=FOUR)
    for path in (
        f"/consents/{consent_id}/revoke",
        f"/emergencies/{access_id}/review",
        f"/keys/{key_id}/revoke",
    ):
        stranger.post(path, 404)
        desk.post(path, 204)


def test_whatever_shows_a_patient_is_audited_first(desk, monkeypatch):
    gateway, of_mary = desk.gateway, {"patient_id": MARY}
    desk.consent(deny=["hiv"])
    gateway.post("/api/break-glass", patient_id=MARY, reason="Found down")
    compared = of_mary | {"viewers": FOUR}
    looks = [
        (desk.post, "/patients/find", {"query": "Okonkwo"}),
        (desk.post, "/patients/identify", of_mary),
        (desk.post, "/consents/list", of_mary),
        (desk.post, "/compare", compared),
        (desk.post, "/compare/records", compared | {"resource_type": "Condition"}),
        (desk.post, "/compare/fields", compared | {"key": "Condition/asthma-1"}),
        (desk.post, "/audit/search", {}),
        (desk.post, "/disclosures", of_mary),
        (desk.post, "/disclosures/csv", of_mary),
        (desk.get, "/emergencies", {}),
    ]
    for send, path, body in looks:
        before = len(gateway.audit())
        send(path, **body)
        [row] = gateway.audit()[before:]
        assert (row.subject, row.role, row.patients) == ("officer", "compliance", [MARY]), path

    monkeypatch.setattr(gateway.site.audit, "record", lambda *_: 1 / 0)
    for send, path, body in looks:
        assert MARY not in str(send(path, 500, **body))


@pytest.mark.parametrize("query", ["okonkwo", "Okonkwo, Mary", "MRN-55120", "1970-02-11", MARY])
def test_an_officer_finds_a_patient_whom_consent_hides_from_everyone(desk, query):
    desk.consent(denyAll=True)
    assert desk.gateway.get("/api/graph", patient_id=MARY).status_code == 404
    [found] = desk.post("/patients/find", query=query)["patients"]
    assert (found["patient_id"], found["name"]) == (MARY, "Mary Okonkwo")


def test_the_role_itself_still_reads_no_chart(desk):
    assert desk.gateway.get("/api/graph", desk.key, patient_id=MARY).status_code == 403


def test_a_key_works_until_it_is_revoked(desk):
    wanted = {"role": "billing", "purposes": ["billing"], "destination": "trusted", "days": 30}
    secret = desk.post("/keys", subject="claims-agent", patients=[MARY], **wanted)["secret"]
    key = desk.get("/keys")[0]
    assert (key["subject"], key["patient_count"]) == ("claims-agent", 1)
    assert round((key["expires"] - key["created"]) / 86400) == 30
    assert secret not in str(desk.get("/keys"))
    assert desk.gateway.get("/api/graph", secret, patient_id=MARY).status_code == 200
    desk.post(f"/keys/{key['id']}/revoke", 204)
    assert desk.gateway.get("/api/graph", secret, patient_id=MARY).status_code == 401
    assert "Unknown role" in desk.post("/keys", 400, subject="", **wanted | {"role": "x"})["detail"]


def test_sources_are_listed_without_their_secrets(desk):
    site = desk.gateway.site
    desk.gateway.load(patient("p1"), source="old-clinic")
    source = Connected("ehr", "synced", "https://ehr.example/fhir", {"token": "hunter2"})
    site.oversight.connections.add("default", source)
    listed = desk.get("/sources")
    assert [(one["name"], one["state"], one["patients"]) for one in listed] == [
        ("files", "imported", 4),
        ("old-clinic", "imported", 1),
        ("ehr", "never-synced", None),
    ]
    assert "hunter2" not in str(listed)
    assert Desk(desk.gateway, tenant="elsewhere").get("/sources") == []
    assert desk.get("/sources/indexing") == vars(site.searcher.progress("default"))
