import re

from playwright.sync_api import expect

from tests.web.clinician import JOHN, banner, press

PASSWORD = "correct horse battery staple"


def sign_in(page, password):
    page.get_by_label("User name").fill("ada")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def test_signing_in_and_out_with_a_password(clinic, visit):
    officer = clinic.site.administrator()
    clinic.site.accounts.users.add(officer, "ada", PASSWORD, "physician", full_name="Ada Okafor")
    doctor = visit(clinic, role=None, at=f"{JOHN}/timeline")
    page = doctor.page
    doctor.expect_refusal(401)
    sign_in(page, "not the password")
    expect(page.get_by_role("alert")).to_be_visible()
    doctor.check_accessibility()

    sign_in(page, PASSWORD)
    expect(banner(page)).to_contain_text("John Smith")
    page.get_by_role("button", name="Ada Okafor").click()
    press(page, "Sign out")
    expect(page.get_by_text("You have signed out.")).to_be_visible()
    assert "john" not in (page.content() + page.url).lower()
    assert page.request.get("/api/models").status == 401


def test_an_idle_screen_warns_and_then_clears(clinic, visit):
    page = visit(clinic, at=f"{JOHN}/timeline").page
    expect(banner(page)).to_contain_text("John Smith")
    page.clock.install()
    page.reload()
    expect(banner(page)).to_contain_text("John Smith")
    page.clock.fast_forward("13:05")
    expect(page.get_by_role("dialog")).to_contain_text("you will be signed out in")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.clock.fast_forward("10:00")
    expect(banner(page)).to_contain_text("John Smith")

    page.clock.fast_forward("05:00")
    expect(page.get_by_text("after a time without activity")).to_be_visible()
    assert page.request.get("/api/models").status == 401


def test_the_first_screen_is_light(clinic, visit):
    doctor = visit(clinic)
    expect(doctor.page.get_by_role("link", name="John Smith")).to_be_visible()
    doctor.check_accessibility()
    sizes = doctor.page.evaluate(
        """performance.getEntriesByType("resource")
            .filter((file) => /\\.m?js$/.test(file.name)).map((file) => file.encodedBodySize)"""
    )
    assert 10_000 < sum(sizes) < 200_000
    assert not [url for url in doctor.requests if re.search("Stage|Viewer|pdf|portal", url)]


def test_only_the_bundle_is_served_and_only_its_assets_are_cached(gateway):
    page = gateway.client.get("/")
    assert page.headers["cache-control"] == "no-store"
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "'unsafe-" not in policy

    script = re.search(r'src="\.(/assets/[^"]+\.js)"', page.text)[1]
    packed = gateway.client.get(script)
    plain = gateway.client.get(script, headers={"Accept-Encoding": "identity"})
    assert packed.headers["content-encoding"] == "gzip" and "content-encoding" not in plain.headers
    assert packed.content == plain.content
    assert packed.headers["content-type"].startswith("text/javascript")
    assert "immutable" in packed.headers["cache-control"]
    for name in ("none.js", "..%2Findex.html", "..%2F..%2Fpages.py", "%00"):
        assert gateway.client.get(f"/assets/{name}").status_code == 404
