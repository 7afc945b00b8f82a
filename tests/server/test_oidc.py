"""Sign-in at an OpenID Connect provider on loopback."""

import pytest

from tests.mocks.issuer import CLIENT_ID, CLIENT_SECRET, MockProvider, new_key
from tests.ward import JOHN


@pytest.fixture
def provider():
    with MockProvider() as running:
        yield running


@pytest.fixture
def open_site(open_gateway, provider):
    def open_one(*settings, secret=CLIENT_SECRET):
        environ = {"MEDGATE_OIDC_CLIENT_SECRET": secret or ""}
        return open_gateway(environ, provider.sign_in_config(*settings))

    return open_one


def callback_for(client):
    return client.get(client.get("/signin/oidc").headers["location"]).headers["location"]


def landing(client, callback=None):
    return client.get(callback or callback_for(client)).headers["location"]


def user_of(client):
    return client.get("/api/session").json()["user"]


def test_roles_come_from_claims_and_bring_their_usual_purpose(open_site, provider):
    gateway = open_site('claims.role = "realm_access.roles"', 'name = "St Anne"').load(*JOHN)
    client = gateway.client
    assert client.get("/api/session").json()["provider"] == "St Anne"
    provider.claims = {"realm_access": {"roles": ["offline_access", "physician"]}}
    assert landing(client) == "/"
    assert (user_of(client)["name"], user_of(client)["purpose"]) == ("Alice Amadi", "treatment")
    assert "Smith" in client.post("/api/patients/search", json={"query": "smi"}).text
    assert gateway.audit()[0].action == "session.start.oidc"
    assert gateway.audit()[0].subject.startswith(f"jwt|{provider.url}|alice")
    assert client.post("/api/session/password", json={"current": "", "new": ""}).status_code == 403

    provider.claims = {"realm_access": {"roles": ["compliance"]}, "purpose": "treatment"}
    assert (landing(client), client.get("/api/portal/users").status_code) == ("/", 200)


@pytest.mark.parametrize("method", ["client_secret_post", "none"])
def test_the_client_proves_itself_as_the_provider_asks(open_site, provider, method):
    provider.metadata = {"token_endpoint_auth_methods_supported": [method]}
    provider.secret = None if method == "none" else CLIENT_SECRET
    assert landing(open_site(secret=provider.secret).client) == "/"


def test_a_token_that_is_not_for_this_sign_in_is_refused_and_audited(open_site, provider):
    gateway = open_site()
    faults = [
        *({"nonce": nonce} for nonce in ("another", None)),
        *({"aud": audience} for audience in ("another", [CLIENT_ID, "another"])),
        *({"azp": "another"}, {"iss": "https://another.example"}, {"exp": 1}),
    ]
    for provider.claims in faults:
        assert landing(gateway.client) == "/#/signin/refused", provider.claims
    provider.claims, provider.signing_key = {}, new_key("first")
    assert landing(gateway.client) == "/#/signin/refused"
    provider.claims, provider.signing_key = {"role": "janitor"}, None
    assert landing(gateway.client) == "/#/signin/no-role"
    assert user_of(gateway.client) is None
    assert [row.outcome for row in gateway.audit()] == ["deny"] * 9


def test_a_reply_works_once_and_only_in_the_browser_that_asked(open_site, browser, wait):
    gateway = open_site()
    mine, theirs = browser(gateway), browser(gateway)
    callback = callback_for(mine)
    assert landing(theirs, callback) == "/#/signin/refused"
    callback_for(theirs)
    assert landing(theirs, callback) == "/#/signin/refused"
    theirs.cookies = mine.cookies
    assert landing(mine, callback) == "/"
    assert (landing(theirs, callback), user_of(theirs)) == ("/#/signin/provider", None)

    assert landing(theirs, callback_for(theirs) + "&iss=another") == "/#/signin/refused"
    late = callback_for(theirs)
    wait(601)
    assert landing(theirs, late) == "/#/signin/refused"


def test_another_node_finishes_what_one_began(open_site, browser):
    first, second = browser(open_site()), browser(open_site())
    callback = callback_for(first)
    second.cookies = first.cookies
    # As a load balancer would, this keeps the address that the browser asked for.
    host = {"Host": first.base_url.netloc.decode()}
    reply = second.get(callback.removeprefix(str(first.base_url)), headers=host)
    assert reply.headers["location"] == "/"


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"issuer": "https://another.example"}, "not exactly"),
        ({"authorization_endpoint": "http://plain.example/authorize"}, "https://"),
        ({"jwks_uri": None}, "https://"),
    ],
)
def test_a_faulty_provider_is_never_used(open_site, provider, caplog, metadata, cause):
    provider.metadata = metadata
    assert open_site().client.get("/signin/oidc").headers["location"] == "/#/signin/provider"
    assert cause in caplog.text


def test_the_operator_is_told_of_a_wrong_secret(open_site, caplog):
    assert landing(open_site(secret="mistyped").client) == "/#/signin/provider"
    assert "invalid_client" in caplog.text and "mistyped" not in caplog.text
