import csv
import json

import pytest
from playwright.sync_api import expect

from tests.mcp.agents import BILLING, brokerage, names
from tests.server.portal.desk import MARY, Desk
from tests.stores import tamper
from tests.ward import EVERYONE

MARKUP = '<img src="http://127.0.0.1:9/x.png">'


@pytest.fixture
def ward(gateway):
    return gateway.load(*EVERYONE)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def tick(dialog, group, *labels):
    for label in labels:
        dialog.get_by_role("group", name=group).get_by_label(label, exact=True).check()


def put_in_force(dialog):
    press(dialog, "Put in force")
    expect(dialog).to_have_count(0)


def rule_in_force(gateway, rule_id):
    return next(
        one for one in gateway.site.rulebooks.current("default").policy.rules if one.id == rule_id
    )


def test_a_consent_changes_the_next_mcp_reply_and_is_named_side_by_side(ward, visit):
    officer = visit(ward, "compliance")
    page, dialog = officer.page, officer.page.get_by_role("dialog")
    with brokerage(ward) as agents:
        billing = agents.agent(**BILLING)

        def conditions():
            return set(names(billing.data("GetPatientConditions", patientId=MARY)))

        assert conditions() == {"Asthma", "Major depressive disorder"}
        page.get_by_role("searchbox").fill("okonkwo")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Mary Okonkwo").click()
        page.get_by_role("tab", name="Consents").click()
        press(page, "Record a consent")
        tick(dialog, "Withhold", "Mental health")
        press(dialog, "Put in force")
        expect(dialog.get_by_role("alert")).to_have_text("Choose the purposes that this is for.")
        tick(dialog, "For these purposes", "Billing")
        officer.check_accessibility()
        put_in_force(dialog)
        expect(page.get_by_role("article")).to_contain_text("In force")
        assert conditions() == {"Asthma"}

        page.get_by_role("tab", name="Side by side").click()
        press(page, "Condition")
        row = page.get_by_role("row", name="Major depressive disorder")
        physician, biller, *_ = (row.get_by_role("cell").nth(column) for column in range(4))
        expect(physician).to_have_text("Released")
        expect(biller).to_contain_text("Withheld")
        officer.check_accessibility()
        press(row, "Major depressive disorder")
        expect(dialog.get_by_role("row", name="Clinical status")).to_contain_text("active")
        officer.check_accessibility()
        page.keyboard.press("Escape")

        biller.get_by_role("link", name="A consent").click()
        expect(page.get_by_role("article")).to_contain_text(
            "Withhold mental health records for billing."
        )
        officer.check_accessibility()
        press(page, "Revoke")
        press(dialog, "Revoke")
        expect(page.get_by_role("article")).to_contain_text("Revoked by a-compliance")
        assert conditions() == {"Asthma", "Major depressive disorder"}


def test_a_rule_is_edited_beside_another_officer_and_rolled_back(ward, visit):
    officer, other = visit(ward, "compliance", "policy", color_scheme="dark"), Desk(ward, "other")
    page, dialog = officer.page, officer.page.get_by_role("dialog")
    before = rule_in_force(ward, "billing-records")
    expect(page.get_by_role("region", name="Rules")).to_be_visible()
    officer.check_accessibility()
    press(page, "Edit billing-records")
    press(dialog, "Remove Condition")
    dialog.get_by_label("Fields to remove").fill("nots")
    officer.check_accessibility()
    press(dialog, "Review the change")
    expect(dialog).to_contain_text('names an unknown field path, "nots"')
    press(dialog, "Back")
    press(dialog, "Remove nots")
    press(dialog, "Review the change")
    expect(dialog.get_by_role("row", name="for billing, trusted")).to_contain_text("Condition")

    theirs = {"description": MARKUP, "resourceType": [*before.resource_types, "Goal"]}
    other.post("/rules", **other.edit_rule("billing-records", **theirs))
    officer.expect_refusal(409)
    press(dialog, "Put in force")
    expect(dialog).to_contain_text("other put version 1 in force")
    assert "Condition" in rule_in_force(ward, "billing-records").resource_types
    officer.check_accessibility()
    put_in_force(dialog)
    both = rule_in_force(ward, "billing-records")
    assert {*both.resource_types} ^ {*before.resource_types} == {"Condition", "Goal"}
    expect(page.get_by_text(MARKUP)).to_be_visible()

    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("region", name="Version 2").locator("del")).to_have_text("Condition")
    officer.check_accessibility()
    press(page.get_by_role("region", name="The default"), "Roll back to this")
    put_in_force(dialog)
    expect(page.get_by_role("region", name="Version 3")).to_contain_text("In force")
    assert rule_in_force(ward, "billing-records") == before


def test_a_category_a_role_and_its_rule_are_made_in_forms(ward, visit):
    officer = visit(ward, "compliance", "categories")
    page, dialog = officer.page, officer.page.get_by_role("dialog")
    include = {"system": "http://loinc.org", "concept": [{"code": "20150-9"}]}
    value_set = json.dumps({"resourceType": "ValueSet", "compose": {"include": [include]}})
    press(page, "Add a category")
    dialog.get_by_label("Name").fill("Lung disease")
    dialog.get_by_label("Words and phrases").fill("asthma*, wheeze")
    upload = {
        "name": "lungs.json",
        "mimeType": "application/json",
        "buffer": value_set.encode("utf-8-sig"),
    }
    dialog.locator("[type=file]").set_input_files(upload)
    expect(dialog.get_by_label("Whole codes")).to_have_value("20150-9")
    officer.check_accessibility()
    press(dialog, "Review the change")
    put_in_force(dialog)
    page.get_by_label("Phrase").fill("Asthmatic since childhood")
    expect(page.get_by_role("status").filter(has_text="Lung disease")).to_be_visible()
    officer.check_accessibility()

    page.get_by_role("link", name="Policy").click()
    press(page, "Edit these")
    dialog.get_by_label("Roles", exact=True).fill("Care manager")
    press(dialog, "Review the change")
    put_in_force(dialog)
    press(page, "Add a rule")
    dialog.get_by_label("Name", exact=True).fill("care")
    tick(dialog, "Roles", "Care manager")
    tick(dialog, "Purposes", "Treatment")
    dialog.get_by_label("Record types").fill("patient, condition")
    tick(dialog, "Withhold these categories", "Lung disease")
    dialog.get_by_label("Can find a patient").check()
    press(dialog, "Review the change")
    put_in_force(dialog)

    page.get_by_role("link", name="Keys").click()
    press(page, "Create a key")
    dialog.get_by_label("Holder").fill("care-agent")
    dialog.get_by_label("Role").select_option("care-manager")
    dialog.get_by_label("Destination").select_option("trusted")
    press(dialog, "Create")
    key = dialog.locator("pre").inner_text()
    press(dialog, "Done")
    graph = ward.get("/api/graph", key, patient_id=MARY).text
    assert "depressive" in graph
    assert "Asthma" not in graph
    officer.check_accessibility()
    press(page.get_by_role("row", name="care-agent"), "Revoke")
    press(dialog, "Revoke")
    expect(page.get_by_text("care-agent")).to_have_count(0)
    assert ward.get("/api/graph", key, patient_id=MARY).status_code == 401


def test_an_emergency_is_reviewed_found_in_the_log_and_exported(ward, visit):
    ward.post("/api/break-glass", patient_id=MARY, reason=f"Found down {MARKUP}")
    ward.get("/api/graph", patient_id=MARY)
    ward.get("/api/graph", ward.key("scheduling", "billing", subject="=cmd"), patient_id=MARY)
    officer = visit(ward, "compliance", "emergencies", viewport={"width": 820, "height": 1180})
    page = officer.page
    rows = page.get_by_role("region", name="Audit rows").locator("tbody tr")
    expect(page.get_by_role("blockquote")).to_contain_text(MARKUP)
    press(page, "What was read")
    expect(rows).to_have_count(2)
    officer.check_accessibility()
    press(page, "Mark as reviewed")
    expect(page.get_by_text("Nothing to review")).to_be_visible()

    page.get_by_role("link", name="Audit log").click()
    page.get_by_label("Result").select_option("refusal")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("=cmd")
    press(page, "Verify the log")
    expect(page.get_by_text("The log is whole")).to_be_visible()
    tamper(ward.site.database, "UPDATE audit_rows SET entry = replace(entry, '=cmd', 'nobody')")
    press(page, "Verify the log")
    expect(page.get_by_role("alert")).to_contain_text("row 3 was changed")
    officer.check_accessibility()
    press(page, "Open row 3")
    officer.check_accessibility()

    page.goto(f"/#/patients/{MARY}/disclosures")
    expect(page.get_by_role("region", name="Recipients")).to_contain_text("Emergency")
    officer.check_accessibility()
    with page.expect_download() as download:
        press(page, "Export as CSV")
    with download.value.path().open(encoding="utf-8-sig") as exported:
        disclosed = [row for row in csv.DictReader(exported) if row["kind"] == "disclosure"]
    assert [(row["subject"], row["emergency"]) for row in disclosed] == [("doctor", "True")]


def test_a_user_is_added_and_disabled_and_sources_are_shown(ward, visit):
    officer = visit(ward, "compliance", "users")
    page, dialog = officer.page, officer.page.get_by_role("dialog")
    press(page, "Add a user")
    dialog.get_by_label("User name").fill("ana")
    dialog.get_by_label("Role").select_option("billing")
    dialog.get_by_label("Password").fill("a long walk by the canal")
    officer.check_accessibility()
    press(dialog, "Add")
    press(page, "Edit ana")
    dialog.get_by_label("Disabled").check()
    press(dialog, "Save")
    expect(page.get_by_role("row", name="ana Billing")).to_contain_text("Disabled")
    officer.check_accessibility()

    page.get_by_role("link", name="Sources").click()
    expect(page.get_by_role("row", name="Imported files").get_by_role("cell").last).to_have_text(
        "4"
    )
    expect(page.get_by_role("progressbar")).to_have_count(2)
    officer.check_accessibility()
    page.get_by_role("link", name="Patients").click()
    expect(page.get_by_text("Find a patient")).to_be_visible()
    officer.check_accessibility()
