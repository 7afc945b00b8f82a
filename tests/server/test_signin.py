"""Local accounts, sessions, and what keeps other sites' pages out."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest
from sqlalchemy import event
from starlette.testclient import TestClient
from typer.testing import CliRunner

from medgate.cli.main import app
from medgate.gate.accounts import accounts, passwords
from medgate.server.app import create_app
from medgate.server.services import Persona
from medgate.store.accounts import Allowance

PASSWORD = "correct horse café"


def add(gateway, name="ada", role="physician", tenant="default"):
    officer = replace(gateway.site.administrator(), tenant=tenant)
    gateway.site.accounts.users.add(officer, name, PASSWORD, role, full_name="Ada Okafor")
    return gateway


def sign_in(client, name="ada", password=PASSWORD, **headers):
    return client.post("/api/session", json={"name": name, "password": password}, headers=headers)


def signed_in(client, name="ada"):
    assert sign_in(client, name).status_code == 200
    return client


def works(client):
    return client.get("/api/models").status_code == 200


def test_a_user_signs_in_and_out_and_each_step_is_audited(gateway):
    client = add(gateway).client
    assert client.get("/api/session").json()["user"] is None
    assert sign_in(client, password="not the password").status_code == 401
    response = sign_in(client, " Ada ", "correct horse cafe\u0301")
    user = response.json()["user"]
    assert (user["name"], user["purpose"], user["workspace"], user["portal"]) == (
        ("Ada Okafor", "treatment", True, False)
    )
    assert "HttpOnly" in response.headers["set-cookie"] and works(client)
    copied = {"Cookie": f"medgate_session={client.cookies['medgate_session']}"}
    assert client.delete("/api/session").json()["user"] is None
    assert client.get("/api/models", headers=copied).status_code == 401
    assert [(row.action, row.outcome, row.account or row.subject) for row in gateway.audit()] == [
        ("user.create", "allow", "user|ada"),
        ("session.start.password", "deny", "user|ada"),
        ("session.start.password", "allow", "user|ada"),
        ("session.end", "allow", "user|ada"),
    ]


def test_no_reply_tells_whether_a_name_exists(gateway, monkeypatch):
    add(add(gateway), "gone").site.accounts.users.edit(
        gateway.site.administrator(), "gone", disabled=True
    )
    checked, verify = [], passwords.matches
    monkeypatch.setattr(passwords, "matches", lambda *given: checked.append(1) or verify(*given))
    tries = [("ada", "wrong"), ("gone", PASSWORD), ("hunter2", PASSWORD), ("x\0/y\0", "")]
    for name, password in tries:
        replies = [sign_in(gateway.client, name, password) for _ in range(6)]
        assert [reply.status_code for reply in replies] == [401] * 5 + [429]
        assert replies[0].json() == {"detail": "The name or the password is wrong."}
    assert len(checked) == 20
    assert "hunter2" not in repr(gateway.audit())


def test_guesses_are_counted_across_nodes_even_when_made_at_once(open_gateway, browser, wait):
    nodes = [add(open_gateway()), open_gateway()]
    clients = [browser(nodes[number % 2]) for number in range(12)]
    with ThreadPoolExecutor(12) as pool:
        statuses = list(pool.map(lambda one: sign_in(one, password="guess").status_code, clients))
    assert sorted(statuses) == [401] * 5 + [429] * 7
    refused = sign_in(clients[0])
    assert refused.status_code == 429
    wait(int(refused.headers["retry-after"]))
    assert works(signed_in(clients[1]))


def test_one_address_cannot_try_many_names_but_may_sign_many_in(gateway, monkeypatch):
    monkeypatch.setattr(accounts, "FOR_AN_ADDRESS", Allowance(3, 600))
    add(gateway)
    assert [sign_in(gateway.client).status_code for _ in range(7)] == [200] * 7
    assert [sign_in(gateway.client, name).status_code for name in "bcde"] == [401, 401, 401, 429]
    assert sign_in(gateway.client, **{"X-Forwarded-For": "192.0.2.7"}).status_code == 200


def test_a_new_password_ends_the_other_sessions(gateway, browser):
    add(add(gateway), "bob")
    here, there, bob = (signed_in(browser(gateway), name) for name in ("ada", "ada", "bob"))

    def change(current, new):
        return here.post("/api/session/password", json={"current": current, "new": new})

    assert "wrong" in change("not it", "a much better one").json()["detail"]
    assert "12 to" in change(PASSWORD, "short").json()["detail"]
    assert change(PASSWORD, "ada" * 5).status_code == 400 and works(there)
    assert change(PASSWORD, "a much better one").status_code == 200
    assert (works(here), works(there), works(bob)) == (True, False, True)
    assert sign_in(there).status_code == 401
    assert sign_in(there, password="a much better one").status_code == 200


def test_a_user_who_is_disabled_during_the_check_gets_no_session(gateway, monkeypatch):
    users, verify = add(gateway).site.accounts.users, passwords.matches

    def disable_meanwhile(*given):
        users.edit(gateway.site.administrator(), "ada", disabled=True)
        return verify(*given)

    monkeypatch.setattr(passwords, "matches", disable_meanwhile)
    assert sign_in(gateway.client).status_code == 401


def test_an_officer_manages_users_and_nobody_else_does(gateway, browser):
    officer = signed_in(browser(add(gateway, "olu", "compliance")), "olu")
    new = {"name": "Ada", "password": PASSWORD, "role": "physician"}
    assert officer.post("/api/portal/users", json=new).json()["purposes"] == ["treatment"]
    for bad in ({}, {"name": "a b"}, {"name": "b", "role": "x"}, {"name": "b", "purposes": ["x"]}):
        assert officer.post("/api/portal/users", json=new | bad).status_code == 400
    ada = signed_in(browser(gateway))
    assert ada.get("/api/portal/users").status_code == 403
    assert "argon2" not in officer.get("/api/portal/users").text

    edited = officer.patch("/api/portal/users/ada", json={"role": "billing"}).json()
    assert (edited["purposes"], works(ada), works(signed_in(ada))) == (["billing"], False, True)
    officer.patch("/api/portal/users/ada", json={"disabled": True})
    assert (works(ada), sign_in(ada).status_code) == (False, 401)
    assert officer.patch("/api/portal/users/olu", json={"disabled": True}).status_code == 400
    assert officer.patch("/api/portal/users/nobody", json={}).status_code == 404


def test_tenants_have_their_own_users(gateway):
    add(gateway, tenant="north")
    assert sign_in(gateway.client).status_code == 401
    assert sign_in(gateway.client, "north/ada").json()["user"]["tenant"] == "north"
    assert gateway.site.accounts.users.all(gateway.site.administrator()) == []


def test_the_command_takes_a_password_from_standard_input(gateway):
    added = gateway.run("user", "add", "ada", "--role", "physician", stdin=f"\ufeff{PASSWORD}\r\n")
    assert added.returncode == 0, added.stderr
    assert works(signed_in(gateway.client))
    user = partial(
        CliRunner().invoke, app, env=gateway.environ | {"MEDGATE_HOME": str(gateway.home)}
    )
    assert user(["user", "disable", "ada"]).exit_code == 0
    assert not works(gateway.client)
    assert json.loads(user(["user", "list"]).stdout)["disabled"] is True


def test_use_on_any_node_keeps_a_session_until_its_longest_life(open_gateway, browser, wait):
    config = "[sign_in]\nsession_hours = 1"
    first, second = add(open_gateway(config=config)), open_gateway(config=config)
    busy, idle, elsewhere = signed_in(browser(first)), signed_in(browser(first)), browser(second)
    elsewhere.cookies = busy.cookies
    for client in (elsewhere, busy, elsewhere, busy):
        wait(14 * 60)
        assert works(client)
    assert not works(idle)
    wait(5 * 60)
    assert not works(busy)


def test_a_busy_session_is_seldom_written(gateway, wait):
    client, written = signed_in(add(gateway).client), []

    @event.listens_for(gateway.site.database.engine, "before_cursor_execute")
    def count(_connection, _cursor, statement, *_):
        written.extend([statement] * statement.startswith("UPDATE"))

    for _ in range(20):
        wait(2)
        assert works(client)
    assert len(written) == 1


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://10.0.0.5:8000", "Host": "10.0.0.5:8000"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_only_our_own_pages_can_use_or_begin_a_session(gateway, headers, status):
    client = signed_in(add(gateway).client)
    headers = headers | {"Cookie": f"medgate_session={client.cookies['medgate_session']}"}
    assert client.post("/api/patients/search", json={}, headers=headers).status_code == status
    assert client.delete("/api/session", headers=headers).status_code == status
    assert sign_in(client, **headers).status_code == status


def test_a_browser_needs_a_known_host_and_a_program_with_a_key_does_not(open_gateway):
    config = 'public_url = "https://gate.example/x"\n[sign_in]\nhosts = ["Ward.lan"]'
    gateway = add(open_gateway(config=config))
    for host in ("localhost:1", "10.1.2.3", "[::1]:80", "GATE.example.", "ward.lan:8000"):
        assert sign_in(gateway.client, Host=host).status_code == 200, host
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example:80"):
        for more in ({}, {"Authorization": "Bearer x"}):
            assert "public_url" in sign_in(gateway.client, Host=host, **more).json()["detail"]
            assert gateway.client.get("/", headers={"Host": host} | more).status_code == 403
        headers = {"Host": host} | gateway.headers()
        assert gateway.client.get("/api/models", headers=headers).status_code == 200
        assert gateway.client.get("/healthz", headers={"Host": host}).status_code == 200


def test_a_link_lands_a_browser_in_the_app(gateway, browser):
    link = {"token": gateway.site.credentials.issue("link", gateway.site.physician, 60)}
    first, second = browser(gateway), browser(gateway)
    landings = [
        client.get("/signin", params=link, headers={"Accept": "text/html"}).headers["location"]
        for client in (first, first, second)
    ]
    assert (landings, works(first), works(second)) == (["/", "/", "/#/signin/link"], True, False)


def test_only_the_demo_switches_persona_and_only_for_a_session(gateway):
    site, choice = add(gateway).site, {"persona": "officer"}
    assert signed_in(gateway.client).post("/api/session/persona", json=choice).status_code == 404
    officer = Persona("O", site.administrator(purpose="medgate:portal"))
    services = replace(site.services, personas={"officer": officer})
    demo = TestClient(create_app(services), base_url="http://localhost")
    assert demo.post("/api/session/persona", json=choice).status_code == 401
    with_key = demo.post("/api/session/persona", json=choice, headers=gateway.headers())
    assert with_key.status_code == 403
    user = signed_in(demo).post("/api/session/persona", json=choice).json()["user"]
    assert (user["persona"], user["portal"], user["workspace"]) == ("officer", True, False)


def test_patient_data_is_never_stored_and_never_run(clinic):
    for response in (clinic.post("/api/query", message="John Smith"), clinic.get("/api/graph")):
        assert response.headers["cache-control"] == "no-store"
        assert "default-src 'none'" in response.headers["content-security-policy"]
