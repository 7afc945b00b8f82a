"""Live calls and sync, against a FHIR server that we did not write."""

import json

import pytest
from joserfc.jwk import ECKey, RSAKey

from medgate.errors import MedGateError, NotFoundError
from tests import ward
from tests.mcp.agents import BILLING, brokerage, names
from tests.mocks.sekmet import ADMINISTRATOR, running_sekmet
from tests.records import condition, drug, patient, result
from tests.sources.servers import chart, connect, note_in_binary, opt_out, prescription, sync

JOHN, MARY = "john-7f3c91", "mary-20b8"
KEYS = {"rsa": RSAKey.generate_key(2048), "ec": ECKey.generate_key("P-384", auto_kid=True)}
SECRET = "s3cret with+odd:signs"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    clients = [
        *(
            {"client_id": name, "jwks": {"keys": [key.as_dict(private=False)]}}
            for name, key in KEYS.items()
        ),
        {"client_id": "shared", "client_secret": SECRET},
        {"client_id": "narrow", "client_secret": SECRET, "scopes": "system/Patient.read"},
    ]
    with running_sekmet(tmp_path_factory.mktemp("sekmet"), clients) as running:
        running.put(*ward.EVERYONE, *prescription("m1", "Digoxin", f"Patient/{MARY}"))
        running.put(*note_in_binary("n1", "Kept in a Binary.", f"Patient/{MARY}"))
        yield running


def with_token(gateway, server, *options):
    return connect(gateway, server, "--token-file=-", *options, stdin=ADMINISTRATOR)


@pytest.mark.parametrize(
    ("options", "secret"),
    [
        (["--token-file=-"], ADMINISTRATOR),
        (["--client-id=shared", "--secret-file=-"], SECRET),
        (["--client-id=rsa", "--private-key-file=-"], KEYS["rsa"].as_pem(private=True)),
        (["--client-id=ec", "--private-key-file=-"], json.dumps(KEYS["ec"].as_dict(private=True))),
    ],
    ids=["bearer", "client credentials", "SMART with PEM", "SMART with a JWK"],
)
def test_each_way_of_signing_in_reads_a_chart(gateway, server, options, secret):
    found = chart(connect(gateway, server, *options, stdin=secret), MARY)
    assert found.documents["DocumentReference/n1"][0].pages == ("Kept in a Binary.",)
    assert "Medication/m1-drug" in found.resources and not found.incomplete


def test_wrong_credentials_are_refused_and_narrow_ones_release_nothing(gateway, server):
    stranger = RSAKey.generate_key(2048).as_pem(private=True)
    with pytest.raises(MedGateError, match="invalid_client"):
        connect(gateway, server, "--client-id=rsa", "--private-key-file=-", stdin=stranger)
    connect(gateway, server, "--client-id=narrow", "--secret-file=-", stdin=SECRET)
    with pytest.raises(MedGateError, match="Consents could not be read"):
        chart(gateway, MARY)


def test_the_broker_and_the_chat_work_live_under_the_callers_token(gateway, server):
    connect(gateway, server)
    headers = {"X-FHIR-Server-URL": server.base, "X-FHIR-Access-Token": ADMINISTRATOR}
    server.put(patient("shy"), condition("shy-1", subject="Patient/shy"), opt_out("shy"))
    with brokerage(gateway) as broker:
        doctor = broker.agent(headers=headers)
        assert doctor.find(firstName="Maria", lastName="Garcia") == ["garcia-a1", "garcia-b2"]
        assert doctor.find(identifier="urn:mrn|8145550193") == [JOHN]
        assert doctor.find(birthDate="1970-02-11") == [MARY]
        assert doctor.find(condition="gout") == ["garcia-a1"]
        assert "Asthma" in names(doctor.data("GetPatientConditions", patientId=MARY))
        biller = broker.agent(headers=headers, **BILLING)
        assert biller.data("GetPatientSummary", patientId=MARY)
        assert biller.refusal("GetPatientSummary", patientId="shy")["error"] == "not-found"
        assert "401" in broker.agent().refusal("GetPatientSummary", patientId=MARY)["message"]
    with_token(gateway, server, "--replace")
    assert "1:320" in gateway.ask("What was John Smith's ANA?").final["content"]


@pytest.mark.parametrize("first_load", [[], ["--no-export"]], ids=["export", "paging"])
def test_a_sync_follows_the_server(gateway, server, first_load, monkeypatch):
    monkeypatch.setattr("medgate.sources.fhir.server.PAGE_SIZE", "7")
    own = f"synced-{len(first_load)}"
    subject = f"Patient/{own}"
    results = [result(f"{own}-{day}", "INR", 2, "", "2025-01-01", subject) for day in range(20)]
    server.put(patient(own), drug(own, "Warfarin 10 mg", subject), *results)
    sync(with_token(gateway, server, "--sync", *first_load))
    assert len(chart(gateway, own).resources) == 22
    assert chart(gateway, MARY).documents["DocumentReference/n1"][0].pages == ("Kept in a Binary.",)

    server.put(drug(own, "Warfarin 1 mg", subject))
    server.delete(f"Observation/{own}-0")
    report = sync(gateway)
    assert (report["added"], report["updated"], report["deleted"]) == (0, 1, 1)
    now = chart(gateway, own)
    assert "Warfarin 1 mg" in str(now.resources) and len(now.resources) == 21 and not now.incomplete

    server.delete(subject)
    sync(gateway)
    with pytest.raises(NotFoundError):
        chart(gateway, own)
