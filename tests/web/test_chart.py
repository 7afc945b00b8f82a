import base64
import re
from io import BytesIO

from playwright.sync_api import expect
from reportlab.pdfgen.canvas import Canvas

from tests.mocks.vendors import Say
from tests.records import condition, note, patient, result
from tests.web.clinician import MARY, ask, banner, highlighted, last_exchange, open_view, press

NOWHERE = "http://127.0.0.1:9"
MARKUP = f'<img src="{NOWHERE}/a.png" onerror="document.title=1">'
RANGE = [{"low": {"value": 3.5, "unit": "mmol/L"}, "high": {"value": 5.1, "unit": "mmol/L"}}]


def allergy(text):
    subject = {"reference": "Patient/p1"}
    return {"resourceType": "AllergyIntolerance", "id": "a1", "patient": subject} | {
        "code": {"text": text}
    }


def potassium(year, value):
    return result(f"k{year}", "Potassium", value, "mmol/L", f"{year}-03-04", referenceRange=RANGE)


def letter_with_no_fonts(text):
    paper = BytesIO()
    canvas = Canvas(paper)
    canvas.drawString(72, 720, text)
    canvas.save()
    data = base64.b64encode(paper.getvalue()).decode()
    return note("letter", "", contentType="application/pdf", data=data)


def test_timeline_trends_and_notes_lead_to_their_pages(gateway, visit):
    gateway.load(
        patient(mrn="4410"),
        allergy("Penicillin"),
        condition(onsetDateTime="2019-05"),
        *(potassium(year, value) for year, value in ((2022, 4.1), (2023, 4.6), (2024, 5.8))),
        note("n1", "🙂 Seen today. Denies chest pain. Has a cough."),
        letter_with_no_fonts("The echocardiogram shows mitral regurgitation."),
    )
    doctor = visit(gateway, at="patient/p1/timeline", timezone_id="America/Los_Angeles")
    page = doctor.page
    expect(banner(page)).to_contain_text("Penicillin")
    timeline = page.get_by_role("tabpanel", name="Timeline")
    timeline.get_by_role("button", name="Lab results").click()
    expect(timeline.locator(".day > h3")).to_have_text(["4 Mar 2024", "4 Mar 2023", "4 Mar 2022"])
    doctor.check_accessibility()

    page.get_by_role("tab", name="Timeline").press("ArrowRight")
    trends = page.get_by_role("tabpanel", name="Trends")
    plot = trends.get_by_role("img", name="Potassium over time")
    expect(plot.locator("circle")).to_have_count(3)
    band = plot.locator(".band").bounding_box()
    heights = [dot.bounding_box()["y"] for dot in plot.locator("circle").all()]
    assert [band["y"] < y < band["y"] + band["height"] for y in heights] == [True, True, False]
    doctor.check_accessibility()
    press(trends, "4 Mar 2024")
    assert "Potassium: 5.8 mmol/L" in highlighted(page)
    press(page, "Close the document")
    expect(plot).to_be_visible()

    notes = open_view(page, "Notes")
    notes.get_by_role("searchbox").fill("chest pain")
    press(notes, "Search")
    expect(notes.locator("mark").first).to_have_text(re.compile("^chest pain ?negated$"))
    doctor.check_accessibility()
    notes.get_by_role("searchbox").fill("mitral regurgitation")
    press(notes, "Search")
    notes.get_by_role("article").filter(has_text="echocardiogram").get_by_role("button").click()
    assert highlighted(page) == "The echocardiogram shows mitral regurgitation."


def with_markup_rejoined(route):
    """The server splits tags and images with a space. The page must not rely on that."""
    reply = route.fetch()
    route.fulfill(response=reply, body=reply.text().replace("< ", "<").replace("! [", "!["))


def test_markup_in_records_and_replies_stays_text(open_gateway, claude, visit):
    gateway = open_gateway(claude.environ).load(
        patient(given="Imre", family=MARKUP),
        allergy(MARKUP),
        condition(text=f"Gout {MARKUP}"),
        result("r1", MARKUP, 3, MARKUP, "2024-03-04"),
        note("n1", f"Gout flared. {MARKUP}"),
    )
    doctor = visit(gateway, at="patient/p1", viewport={"width": 1000, "height": 600})
    page = doctor.page
    lines = [
        MARKUP,
        f"![scan]({NOWHERE}/b.png) [guideline]({NOWHERE}/c) <{NOWHERE}/d>",
        "[press](javascript:alert(1)) <script>document.title=1</script>",
        f"<style>@import url({NOWHERE}/e.css);</style> &lt;b&gt;",
        ">60 mL/min; 4.1 10*3/uL and 250 10*3/uL",
    ]
    claude.script(Say("\n\n".join([*lines, "| Test | Value |\n|:-:|--:|\n| K | high |"])))
    page.route("**/api/query", with_markup_rejoined)
    ask(page, f"Is this gout? {MARKUP}")
    expect(last_exchange(page)).to_contain_text("Cites no record")
    expect(page.locator(".prose > p")).to_have_text(lines)
    expect(page.locator(".prose td")).to_have_text(["K", "high"])

    page.locator(".graph-labels").wait_for()
    press(page, "List")
    page.get_by_role("button", name="Gout <img").click()
    expect(page.get_by_role("region", name="Selected record")).to_contain_text(MARKUP)
    expect(banner(page)).to_contain_text(MARKUP)
    for view in ("Timeline", "Trends"):
        expect(open_view(page, view)).to_contain_text(MARKUP)
    notes = open_view(page, "Notes")
    notes.get_by_role("searchbox").fill("gout")
    press(notes, "Search")
    expect(notes).to_contain_text(MARKUP)
    expect(page.locator("main :is(img, a, script, style)")).to_have_count(0)
    assert page.title() == "MedGate"


def test_a_closed_chart_opens_only_by_breaking_the_glass(clinic, visit):
    clinic.consent("mary-20b8", deny_all=True)
    doctor = visit(clinic, role=None)
    doctor.expect_refusal(404)
    doctor.open("physician", f"{MARY}/timeline")
    page = doctor.page
    page.reload()
    expect(page.get_by_text("This chart cannot be opened")).to_be_visible()
    expect(page.get_by_text("Okonkwo")).to_have_count(0)
    press(page, "Emergency access")
    page.get_by_label("Reason").fill("Unconscious on arrival")
    press(page, "Break the glass")
    expect(banner(page)).to_contain_text(re.compile("Mary Okonkwo.*Emergency access in force"))
    expect(page.get_by_role("tabpanel", name="Timeline")).to_contain_text("Asthma")
