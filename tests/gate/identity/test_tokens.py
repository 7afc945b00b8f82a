import json
import subprocess
import sys
import time
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest
from joserfc.jwk import ECKey, OctKey, OKPKey, RSAKey

from medgate.errors import InvalidInputError, UnauthenticatedError
from medgate.gate.identity.signing_keys import FRESH_SECONDS, PAUSE_SECONDS
from tests.mocks.issuer import AUDIENCE, TRUSTED, MockIssuer, new_key
from tests.ward import MARY

pytestmark = pytest.mark.filterwarnings("ignore::joserfc.errors.SecurityWarning")


@pytest.fixture
def empty(open_gateway, issuer):
    return open_gateway(config=issuer.config())


def status(gateway, token):
    return gateway.get("/api/models", token).status_code


def refusal(gateway, token):
    response = gateway.get("/api/models", token)
    assert response.status_code == 401
    assert 'error="invalid_token"' in response.headers["www-authenticate"]
    return response.json()["detail"]


def unsigned(header, claims):
    parts = (urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in (header, claims))
    return b".".join([*parts, b""]).decode()


def test_a_token_opens_a_chart_and_is_named_in_the_audit_log(site, issuer):
    response = site.get("/api/graph", issuer.token(azp="ward-app"), patient_id="mary-20b8")
    assert "Asthma" in response.text
    row = site.audit()[-1]
    assert row.subject == f"jwt|{issuer.url}|alice|ward-app"
    assert (row.role, row.purpose, row.patients) == ("physician", "treatment", ["mary-20b8"])


def test_each_claim_is_checked(empty, issuer):
    now = int(time.time())
    for accepted, refused, cause in [
        ({"exp": now - 5}, {"exp": now - 120}, "expired"),
        ({}, {"exp": None}, "lacks the claim exp"),
        ({"exp": now + 60.5}, {"exp": "never"}, "invalid exp"),
        ({"nbf": now + 5}, {"nbf": now + 120}, "not valid yet"),
        ({"aud": ["x", AUDIENCE]}, {"aud": AUDIENCE + "/other"}, "another audience"),
        ({}, {"aud": None}, "lacks the claim aud"),
        ({}, {"iss": issuer.url + "/"}, "issuer"),
        ({}, {"iss": [issuer.url]}, "issuer"),
        ({}, {"sub": None}, "lacks the claim sub"),
        ({"sub": "é|x"}, {"sub": ""}, "invalid sub"),
        ({"role": ["offline", "physician"]}, {"role": ["billing", "physician"]}, "one role"),
        ({"role": "billing"}, {"role": "Physician"}, "one role"),
        ({}, {"role": None}, "one role"),
        ({}, {"role": {"name": "physician"}}, "must be text"),
        ({"purpose": "lunch treatment"}, {"purpose": "lunch"}, "purpose"),
        ({"tenant": "default"}, {"tenant": "north"}, "one tenant"),
    ]:
        assert status(empty, issuer.token(**accepted)) == 200, accepted
        assert cause in refusal(empty, issuer.token(**refused)), refused


def test_only_the_issuers_asymmetric_keys_sign(empty, issuer):
    rsa = RSAKey.generate_key(2048, {"kid": "rsa"})
    edwards = OKPKey.generate_key("Ed25519", {"kid": "edwards"})
    larger = ECKey.generate_key("P-384", {"kid": "larger"})
    weak = RSAKey.generate_key(1024, {"kid": "weak"})
    shared = OctKey.generate_key(256, {"kid": "shared"})
    sealing = ECKey.generate_key("P-256", {"kid": "sealing"})
    issuer.keys = [rsa, edwards, larger, weak, *issuer.keys]
    published = issuer.key_set
    published["keys"] += [shared.as_dict(private=True), {"kty": "new"}, {"kty": "RSA"}, 7]
    published["keys"] += [sealing.as_dict(private=False) | {"use": "enc"}]
    issuer.respond = lambda _, responder: responder.send(published)

    for key, name in [(rsa, "RS256"), (rsa, "PS384"), (edwards, "EdDSA"), (larger, "ES384")]:
        assert status(empty, issuer.token(key, {"alg": name})) == 200
    assert status(empty, issuer.token(header={"kid": None})) == 200
    assert status(empty, issuer.token(header={"nonce": "n", "x5c": ["A" * 2000]})) == 200

    assert "asymmetric" in refusal(empty, issuer.token(shared, {"alg": "HS256"}))
    assert "asymmetric" in refusal(empty, unsigned({"alg": "none"}, {"iss": issuer.url}))
    head, _, signature = issuer.token(role="billing").split(".")
    stranger = new_key("first")
    for token in [
        issuer.token(stranger),
        issuer.token(stranger, {"kid": None, "jwk": stranger.as_dict(private=False)}),
        issuer.token(weak, {"alg": "RS256"}),
        issuer.token(sealing),
        issuer.token(rsa, {"alg": "RS256", "kid": "first"}),
        f"{head}.{issuer.token().split('.')[1]}.{signature}",
        issuer.token().rpartition(".")[0] + ".",
    ]:
        assert "not signed" in refusal(empty, token)


def test_a_malformed_token_is_refused(empty, issuer):
    claims = {"iss": issuer.url}
    headers = [["alg"], "alg", 5, {}, {"alg": ["ES256"]}, {"alg": "ES256", "kid": {}}]
    headers += [{"alg": "ES256", "crit": ["new"], "new": 1}, {"alg": "ES256", "crit": [{}]}]
    tokens = [".", "a.b", "a.b.c", "a.b.c.d.e", unsigned({"alg": "ES256"}, [])]
    for token in tokens + [unsigned(header, claims) for header in headers]:
        assert "well-formed" in refusal(empty, token), token
    assert not issuer.requests
    with pytest.raises(UnauthenticatedError):
        empty.site.authenticator.caller(issuer.token() + "é\udc80")


def test_the_destination_is_external_unless_the_site_says_otherwise(open_gateway, issuer):
    def destination(name, *config, **claims):
        gateway = open_gateway(config=issuer.config(*config), name=name)
        return gateway.site.authenticator.caller(issuer.token(**claims)).destination

    assert destination("usual", destination="trusted") == "external"
    assert destination("fixed", TRUSTED) == "trusted"
    assert destination("claimed", 'claims.destination = "zone"', zone="trusted") == "trusted"
    assert destination("silent", 'claims.destination = "zone"') == "external"


def test_claims_can_be_renamed_nested_defaulted_and_fixed(open_gateway, issuer):
    config = issuer.config(
        'tenants = ["north", "south"]',
        'claims = {role = "realm.roles", tenant = "https://example.org/tenant", purposes = ""}',
        'defaults = {role = "scheduling", purposes = ["billing", "prior-auth"], tenant = "south"}',
    )
    caller_of = open_gateway(config=config).site.authenticator.caller
    claims = {"realm": {"roles": ["billing"]}, "https://example.org/tenant": "north"}
    caller = caller_of(issuer.token(**claims))
    assert (caller.tenant, caller.role) == ("north", "billing")
    assert caller.purposes == ("billing", "prior-auth")
    caller = caller_of(issuer.token())
    assert (caller.tenant, caller.role) == ("south", "scheduling")
    with pytest.raises(UnauthenticatedError, match="role"):
        caller_of(issuer.token(realm={"roles": ["visitor"]}))


def test_a_conversation_belongs_to_one_issuers_user_in_one_application(open_gateway, issuer):
    with MockIssuer() as other:
        gateway = open_gateway(config=issuer.config(TRUSTED) + other.config(TRUSTED))
        gateway.load(*MARY)
        follow_up = gateway.ask("Mary Okonkwo's drugs?", key=issuer.token(azp="app")).follow_up
        assert gateway.ask("And conditions?", key=issuer.token(azp="app"), **follow_up).final
        for key in [
            other.token(azp="app"),
            issuer.token(azp="other-app"),
            issuer.token(sub="alice|app"),
            gateway.key(subject="alice"),
        ]:
            error = gateway.ask("And conditions?", key=key, **follow_up).error
            assert "no such conversation" in error["content"]
        assert "subject" in refusal(gateway, gateway.key(subject=f"jwt|{issuer.url}|alice|app"))
        assert "not signed" in refusal(gateway, other.token(iss=issuer.url))


def test_keys_are_fetched_once_and_a_new_one_is_found_at_once(empty, issuer, clock):
    assert empty.client
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: status(empty, issuer.token()), range(16))) == {200}
    assert len(issuer.requests) == 1
    issuer.keys.append(new_key("second"))
    assert status(empty, issuer.token()) == 200
    assert len(issuer.requests) == 2


def test_unknown_key_ids_refetch_at_a_bounded_rate(empty, issuer, clock):
    for number in range(20):
        assert status(empty, issuer.token(new_key(f"unknown-{number}"))) == 401
    assert len(issuer.requests) == 2
    issuer.keys.append(new_key("second"))
    assert status(empty, issuer.token()) == 401
    clock.now += PAUSE_SECONDS
    assert status(empty, issuer.token()) == 200


def test_a_withdrawn_key_stops_working_when_the_cache_ages(empty, issuer, clock):
    token = issuer.token()
    assert status(empty, token) == 200
    issuer.keys = [new_key("second")]
    clock.now += FRESH_SECONDS
    assert status(empty, token) == 401


def test_an_outage_fails_closed_and_ends(empty, issuer, clock):
    assert status(empty, issuer.token()) == 200
    issuer.status = 502
    assert status(empty, issuer.token(new_key("unknown"))) == 503
    assert status(empty, issuer.token()) == 200
    clock.now += FRESH_SECONDS
    for _ in range(5):
        response = empty.get("/api/models", issuer.token())
        assert response.status_code == 503
        assert f"the key set of {issuer.url} returned 502" in response.text
    assert len(issuer.requests) == 3
    assert status(empty, empty.key()) == 200
    issuer.status = 200
    clock.now += PAUSE_SECONDS
    assert status(empty, issuer.token()) == 200


def test_keys_from_a_file(open_gateway, issuer, clock):
    gateway = open_gateway(config=issuer.config(keys='jwks_file = "keys.json"'))
    for written, cause in [(None, "could not be read"), ("<p>", "JSON"), ("{}", "no usable")]:
        if written:
            (gateway.home / "keys.json").write_text(written)
        assert cause in gateway.get("/api/models", issuer.token()).json()["detail"]
        clock.now += PAUSE_SECONDS
    (gateway.home / "keys.json").write_text(json.dumps(issuer.key_set), "utf-8-sig")
    assert status(gateway, issuer.token()) == 200
    assert status(gateway, issuer.token(new_key("first"))) == 401
    assert not issuer.requests


def test_faults_in_an_issuers_settings_are_named(open_gateway, issuer):
    for config, cause in [
        (issuer.config(keys='jwks_url = "http://idp.example/keys"'), "https://"),
        (issuer.config('jwks_file = "keys.json"'), "either jwks_url or jwks_file"),
        (issuer.config('defaults.tenant = "north"'), "one of tenants"),
        (issuer.config('tenant = "north"'), "issuers.0.tenant"),
        (issuer.config() * 2, "twice"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            _ = open_gateway(config=config).site.settings


def test_a_key_does_not_load_the_jwt_library(empty):
    script = (
        "import sys, pathlib; from medgate.cli.wiring import Site;"
        "Site(pathlib.Path(sys.argv[1])).authenticator.caller(sys.argv[2]);"
        "sys.exit('joserfc' in sys.modules)"
    )
    command = [sys.executable, "-c", script, empty.home, empty.key()]
    assert subprocess.run(command, env=empty.environ).returncode == 0


@pytest.mark.parametrize("vouches", [True, False])
def test_a_consent_knows_a_practitioner_by_fhir_user(open_gateway, issuer, vouches):
    base = "https://ehr.example/fhir"
    actor = {"role": {"coding": [{"code": "PRCP"}]}, "reference": {"reference": "Practitioner/ex"}}
    consent = {
        "resourceType": "Consent",
        "id": "not-him",
        "status": "active",
        "scope": {"coding": [{"code": "patient-privacy"}]},
        "patient": {"reference": "Patient/mary-20b8"},
        "policyRule": {"coding": [{"code": "OPTIN"}]},
        "provision": {"provision": [{"type": "deny", "actor": [actor]}]},
    }
    gateway = open_gateway(config=issuer.config(TRUSTED, f'fhir_base = "{base}"' * vouches))
    gateway.load(*MARY, consent)
    for user, is_someone_else in [
        ("Practitioner/gp", True),
        (f"{base}/Practitioner/gp", True),
        (f"{base}/Practitioner/ex", False),
        ("https://other.example/Practitioner/gp", False),
        (None, False),
    ]:
        response = gateway.get("/api/graph", issuer.token(fhirUser=user), patient_id="mary-20b8")
        assert response.status_code == (200 if vouches and is_someone_else else 404), user
