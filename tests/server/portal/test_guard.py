import re

import pytest

from medgate.store.connections import Connected
from tests.records import patient
from tests.server.portal.desk import FOUR, MARY, Desk

PORTAL = "medgate:portal"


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
        gateway.key("physician", PORTAL),
        # A site could make this one before there was a portal.
        gateway.key("compliance", "operations"),
        gateway.key("compliance", PORTAL, "external"),
        gateway.key("compliance", PORTAL, patients=frozenset({MARY})),
        gateway.key("compliance", PORTAL, resource_types=frozenset({"Patient"})),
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
    rows = [(row.action, row.account) for row in desk.gateway.audit() if row.account]
    assert rows == [("key.create", key["id"]), ("key.revoke", key["id"])]


def test_a_key_for_the_portal_is_made_on_purpose_and_passes_for_no_person(desk):
    wanted = {"role": "compliance", "purposes": [PORTAL], "destination": "trusted", "days": 1}
    secret = desk.post("/keys", subject="reports", **wanted)["secret"]
    assert desk.gateway.get("/api/portal/keys", secret).status_code == 200
    for other in ({"role": "physician"}, {"purposes": ["treatment", PORTAL]}, {"patients": [MARY]}):
        assert PORTAL in desk.post("/keys", 400, subject="", **wanted | other)["detail"]
    assert "subject" in desk.post("/keys", 400, subject="user|okafor", **wanted)["detail"]

    rules = desk.get("/rules")
    rules["policy"]["purposes"].append(PORTAL)
    desk.post("/rules", 422, based_on=0, policy=rules["policy"])


def test_an_account_is_not_made_or_changed_by_halves(desk):
    new = {"name": "olu", "password": "correct horse battery", "role": "compliance"}
    desk.post("/users", 400, **new, purposes=["treatment"])
    assert desk.post("/users", **new)["purposes"] == [PORTAL]
    headers = desk.gateway.headers(desk.key)
    misspelt = desk.gateway.client.patch(
        "/api/portal/users/olu", headers=headers, json={"disable": 1}
    )
    assert misspelt.status_code == 422

    rules = desk.get("/rules")
    rules["policy"]["roles"].append("nurse")
    desk.post("/rules", based_on=0, policy=rules["policy"])
    nurse = new | {"name": "ada", "role": "nurse"}
    assert "name a purpose" in desk.post("/users", 400, **nurse)["detail"]
    desk.post("/users", **nurse, purposes=["treatment"])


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
