"""`medgate source`: what it accepts, and what becomes of secrets."""

import base64

import pytest

from medgate.errors import MedGateError, NotFoundError
from tests.mocks.fhir_server import FhirServer
from tests.records import patient
from tests.sources.servers import chart, command, connect, status, sync


@pytest.fixture
def server():
    with FhirServer(patient()) as running:
        yield running


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_running_gateway_sees_a_new_source_whose_secret_is_sealed(
    gateway, server, tmp_path, encoding
):
    server.tokens = {"t0ken-9c1f": None}
    assert gateway.get("/api/graph", patient_id="p1").status_code == 404
    (tmp_path / "token").write_bytes("t0ken-9c1f\r\n".encode(encoding))
    connect(gateway, server, "--token-file", tmp_path / "token")
    assert gateway.get("/api/graph", patient_id="p1").status_code == 200
    stored = b"".join(path.read_bytes() for path in gateway.home.rglob("*") if path.is_file())
    assert b"t0ken" not in stored and "t0ken" not in str(status(gateway))
    assert (status(gateway)["address"], status(gateway)["state"]) == (server.base, "live")
    command(gateway, "source", "remove", "ehr")
    assert gateway.get("/api/graph", patient_id="p1").status_code == 404
    assert {"source.add", "source.remove"} <= {row.action for row in gateway.audit()}


def test_one_token_is_shared_and_is_renewed_when_the_server_rejects_it(gateway, server):
    granted = []

    def grant(path, parameters, responder):
        if path == "/token":
            granted.append(parameters)
            server.tokens = {f"token-{len(granted)}": None}
            responder.send({"access_token": f"token-{len(granted)}", "expires_in": 3600})
            return True
        return False

    server.fault = grant
    options = ("--client-id=a b", "--secret-file=-", f"--token-url={server.url}/token", "--scope=s")
    connect(gateway, server, *options, stdin="p:w")
    assert chart(gateway, "p1") and chart(gateway, "p1")
    assert granted == [{"grant_type": "client_credentials", "scope": "s"}] * 2
    server.tokens = {"revoked": None}
    assert chart(gateway, "p1") and len(granted) == 3
    asked = next(one for one in server.requests if one.path == "/token")
    assert base64.b64decode(asked.headers["Authorization"].removeprefix("Basic ")) == b"a+b:p%3Aw"


@pytest.mark.parametrize(
    ("options", "stdin", "cause"),
    [
        (["--fhir=http://ehr.invalid/fhir"], None, "in the clear"),
        (["--fhir=https://me:hunter2@ehr.invalid/fhir"], None, "no user name, password"),
        (["--token-file=hunter2"], None, "cannot be read"),
        (["--token-file=-"], "", "not be empty"),
        (["--token-file=-"], "hunter2\nhunter2", "on one line"),
        (["--secret-file=-"], "hunter2", "--client-id goes with"),
        (["--client-id=a", "--secret-file=-"], "hunter2", "Give --token-url"),
        (
            ["--client-id=a", "--private-key-file=-", "--token-url={}/token"],
            "hunter2",
            "not a private",
        ),
        (["--types=Conditions"], None, "not a type"),
        (["--fhir={}/elsewhere"], None, "no FHIR server"),
        (["--table=Rsrc"], None, "for the other of"),
        (["--sql=sqlite://"], None, "either"),
    ],
)
def test_bad_options_are_refused_by_cause_and_never_quoted(gateway, server, options, stdin, cause):
    with pytest.raises(MedGateError, match=cause) as refusal:
        connect(gateway, server, *(option.format(server.url) for option in options), stdin=stdin)
    assert "hunter2" not in str(refusal.value) and not command(gateway, "source", "list")


def test_another_version_of_fhir_is_refused(gateway, server):
    statement = {"resourceType": "CapabilityStatement", "fhirVersion": "3.0.2"}
    server.fault = lambda path, _, responder: not responder.send(statement)
    with pytest.raises(MedGateError, match="R4"):
        connect(gateway, server)


def test_a_server_with_no_capability_statement_is_read_live_and_synced(gateway, server):
    server.fail("metadata", 404)
    assert not chart(connect(gateway, server), "p1").incomplete
    assert sync(connect(gateway, server, "--sync", "--no-export", "--replace"))["added"] == 1


def test_an_erased_patients_id_does_not_lead_to_a_stranger_on_a_live_server(gateway, server):
    command(gateway.load(patient("p1", "Ada", "Okafor")), "patient", "delete", "p1")
    connect(gateway, server)
    for _ in range(2):
        with pytest.raises(NotFoundError):
            chart(gateway, "p1")
        assert chart(gateway, "ehr:p1").patient_id == "ehr:p1"


def test_a_name_never_passes_unnoticed_to_another_server(gateway, server):
    connect(gateway.load(patient("p9")), server)
    gateway.consent("p1", deny_all=True)
    command(gateway, "source", "remove", "ehr")
    with pytest.raises(MedGateError, match="no file can be imported"):
        gateway.load(patient(), source="ehr")
    with FhirServer(patient()) as other:
        with pytest.raises(MedGateError, match="--replace"):
            connect(gateway, other)
        with pytest.raises(MedGateError, match="Records are stored under that name"):
            connect(gateway, other, "--replace", name="files")
    with pytest.raises(NotFoundError):
        chart(connect(gateway, server), "p1")
