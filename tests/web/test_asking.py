import re
import threading

from playwright.sync_api import expect

from tests.mocks.search import MockSearch
from tests.mocks.vendors import Call, Fail, Hang, Say
from tests.ward import EVERYONE, identifiers_in, lookup
from tests.web.clinician import (
    JOHN,
    MARY,
    ask,
    banner,
    highlighted,
    last_exchange,
    open_view,
    press,
)

COUNT_FRAMES = """
    window.frames_asked = 0;
    const ask = requestAnimationFrame;
    window.requestAnimationFrame = (draw) => (window.frames_asked++, ask(draw));
"""
IS_AT_REST = """async () => {
    const before = window.frames_asked;
    await new Promise((done) => setTimeout(done, 500));
    return window.frames_asked === before;
}"""


def citing_the_ana(request):
    reference = re.search(r"1:320.*?(\[REF_\d+\])", request.tool_results[-1])[1]
    return Say(f"[PATIENT_1] has an ANA of **1:320** {reference}, and a CRP of 77 {reference}.")


def picture_at_rest(page):
    assert any(page.evaluate(IS_AT_REST) for _ in range(40)), "the graph never stops drawing"
    return page.locator(".graph-scene").screenshot()


def test_ask_traversal_citation_and_highlighted_page(clinic, claude, visit):
    doctor = visit(clinic, viewport={"width": 1100, "height": 700}, reduced_motion="no-preference")
    page = doctor.page
    page.evaluate(f"() => {{ {COUNT_FRAMES} }}")
    page.get_by_role("link", name="John Smith").click()
    expect(banner(page)).to_contain_text(re.compile("21 Jun 1994.*8145550193.*None recorded"))
    page.locator(".graph-labels").wait_for()
    unlit = picture_at_rest(page)

    may_answer = threading.Event()
    claude.script(lookup("ANA"), lambda request: may_answer.wait(60) and citing_the_ana(request))
    ask(page, "Is John Smith's ANA raised?")
    expect(page.get_by_role("button", name="read for this answer")).to_be_visible()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    assert picture_at_rest(page) != unlit
    may_answer.set()

    answer = last_exchange(page)
    expect(answer.locator(".prose")).to_contain_text("John Smith has an ANA of 1:320")
    expect(answer.locator("mark")).to_have_text(["77"])
    expect(answer).to_contain_text("do not hold these numbers: 77")
    press(page, "List")
    records = page.get_by_role("region", name="Records in the graph")
    expect(records.get_by_role("button", name="ANA")).to_contain_text("Read")
    expect(records.get_by_role("button", name="Naproxen")).not_to_contain_text("Read")
    records.get_by_role("button", name="ANA").click()
    expect(page.get_by_role("region", name="Selected record")).to_contain_text("1:320")
    doctor.check_accessibility()

    answer.get_by_role("button", name="Source 1").first.click()
    assert highlighted(page) == "ANA 1:320 titer"
    expect(page.get_by_text("Page 2 of 2").first).to_be_visible()
    doctor.check_accessibility()
    press(page, "Previous page")
    expect(page.locator(".pdf-text")).to_contain_text("Ordered by")
    expect(page.locator(".pdf-text mark")).to_have_count(0)


def test_a_follow_up_what_the_cloud_saw_and_the_conversation_reopened(open_gateway, claude, visit):
    with MockSearch() as web:
        config = f'[web_search]\nenabled = true\nwikipedia_url = "{web.settings.wikipedia_url}"\n'
        config += f'pubmed_url = "{web.settings.pubmed_url}"'
        clinic = open_gateway(claude.environ, config).load(*EVERYONE)
        doctor = visit(clinic, at=f"{JOHN}/cloud", color_scheme="dark")
        page, cloud = doctor.page, doctor.page.get_by_role("region", name="What was sent")
        claude.script(lookup("ANA"), citing_the_ana)
        ask(page, "Is John Smith's ANA raised?")
        expect(last_exchange(page)).to_contain_text("1 citation")
        claude.script(Call("web_search", {"query": "lupus criteria"}), Say("It may be lupus."))
        ask(page, "What could that mean?")
        expect(last_exchange(page)).to_contain_text("Cites no record")
    assert "has an ANA of" in claude.requests[-1].text
    expect(cloud).to_contain_text(re.compile("search engine.*lupus criteria.*web results"))

    def expect_bytes_of(requests):
        expect(cloud.locator("pre").last).to_have_text(requests[-1].body.decode())
        shown = [body for body in cloud.locator("pre").all_text_contents() if body.startswith("{")]
        assert shown == [request.body.decode() for request in requests]

    press(page, "Exact bytes")
    expect_bytes_of(claude.requests[2:])
    page.get_by_label("Which question").select_option(index=0)
    expect_bytes_of(claude.requests[:2])
    press(page, "Rounds")
    expect(cloud).to_contain_text("Is [PATIENT_1]'s ANA raised?")
    assert identifiers_in(cloud.inner_text()) == []
    doctor.check_accessibility()

    page.reload()
    page.get_by_role("button", name="Is John Smith's ANA raised?").click()
    expect(last_exchange(page)).to_contain_text("It may be lupus.")
    press(page, "Past")
    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.get_by_role("dialog")).to_contain_text("No past conversations")
    expect(page.locator(".exchange")).to_have_count(0)


def test_namesakes_are_chosen_by_the_clinician(clinic, claude, visit):
    doctor = visit(clinic, viewport={"width": 820, "height": 1100}, has_touch=True)
    page = doctor.page
    ask(page, "What is wrong with Maria Garcia?")
    choices = page.get_by_role("group", name="Choose the patient").get_by_role("button")
    expect(choices).to_have_count(2)
    assert not claude.requests
    doctor.check_accessibility()

    claude.script(lookup("problems"), lambda request: Say(request.tool_results[-1]))
    choices.filter(has_text="23 Nov 1991").tap()
    expect(last_exchange(page)).to_contain_text("Migraine")
    expect(page.locator(".exchange")).to_have_count(1)
    expect(banner(page)).to_contain_text("700222")

    page.keyboard.press("Control+k")
    page.keyboard.type("garcia")
    expect(page.get_by_role("option", name="Same name")).to_have_count(2)
    doctor.check_accessibility()
    page.keyboard.press("Enter")
    expect(page.get_by_role("option", name="Same name")).to_have_count(2)
    page.get_by_role("option", name="700111").tap()
    expect(banner(page)).to_contain_text("700111")
    expect(page.get_by_text("Migraine")).to_have_count(0)


def test_the_banner_follows_a_conversation_to_another_patient(clinic, visit):
    page = visit(clinic, at=f"{MARY}/cloud").page
    page.get_by_label("Model").select_option("local")
    press(page, "Medications and allergies")
    expect(last_exchange(page)).to_contain_text("Albuterol")
    ask(page, "And what does John Smith take?")
    expect(last_exchange(page)).to_contain_text("Naproxen")
    expect(banner(page)).to_contain_text("John Smith")
    expect(page.locator(".exchange").first).to_contain_text("About Mary Okonkwo")


def test_an_answer_is_stopped_fails_and_is_asked_again(clinic, claude, visit):
    page = visit(clinic, at=f"{JOHN}/cloud").page
    claude.script(Hang("So far, "), Fail(401), Say("All is well."))
    ask(page, "How is he?")
    expect(last_exchange(page)).to_contain_text("So far,")
    press(page, "Stop")
    expect(last_exchange(page)).to_contain_text("Stopped before the answer was complete")
    assert claude.disconnected.wait(20)

    press(page, "Ask again")
    expect(last_exchange(page).get_by_role("alert")).to_contain_text("401")
    press(page, "Ask again")
    expect(last_exchange(page)).to_contain_text("Cites no record")
    cloud = open_view(page, "What the cloud sees")
    press(cloud, "Exact bytes")
    expect(cloud.locator("pre")).to_have_text([claude.requests[-1].body.decode()])
