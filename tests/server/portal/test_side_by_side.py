from medgate.policy.caller import Caller
from tests.records import condition
from tests.server.portal.desk import BILLING, FOUR, JOHN, MARY, PHYSICIAN, RESEARCH
from tests.ward import identifiers_in


def causes(cell):
    return cell["state"], *(reason["id"] or reason["says"] for reason in cell["reasons"])


def records(desk, kind, viewers=FOUR):
    page = desk.post("/compare/records", patient_id=MARY, viewers=viewers, resource_type=kind)
    return {row["name"]: [causes(cell) for cell in row["cells"]] for row in page["records"]}


def fields(desk, patient_id, key, viewers=FOUR):
    rows = desk.post("/compare/fields", patient_id=patient_id, viewers=viewers, key=key)
    return {row["name"]: row["cells"] for row in rows}


def test_each_difference_names_its_rule_or_consent(desk):
    desk.gateway.load(condition("alcohol-1", "Alcohol dependence", f"Patient/{MARY}"))
    consent = desk.consent(deny=["mental-health"], purposes=["billing", "research"])
    no_rule = ("withheld", "No rule allows it")
    not_opted_in = ("withheld", "No opt-in for substance-use")
    assert records(desk, "Condition") == {
        "Asthma": [("whole",), ("whole",), ("changed", "research-deidentify"), no_rule],
        "Major depressive disorder": [("whole",), *[("withheld", consent)] * 2, no_rule],
        "Alcohol dependence": [("whole",), not_opted_in, not_opted_in, no_rule],
    }
    whole, _, cut, _ = fields(desk, MARY, "DocumentReference/note-2")["documentText"]
    assert "depression" in whole["value"]
    assert (cut["value"].strip(), causes(cut)) == ("Wheeze is better.", ("changed", consent))


def test_the_counts_are_what_the_gate_releases(desk):
    desk.consent(deny=["mental-health"], purposes=["billing", "research"])
    types = desk.post("/compare", patient_id=MARY, viewers=FOUR)["types"]
    for column, viewer in enumerate(FOUR):
        caller = Caller(
            "default", "real", viewer["role"], (viewer["purpose"],), "trusted", frozenset({MARY})
        )
        [release] = desk.gateway.site.gate.export(caller)
        assert sorted(resource["resourceType"] for resource in release.value) == [
            row["resource_type"]
            for row in types
            for _ in range(row["records"] - row["tallies"][column]["withheld"])
        ]


def test_fields_show_the_values_that_leave(desk):
    shown = fields(desk, JOHN, f"Patient/{JOHN}")
    physician, billing, _, scheduling = shown["address"]
    assert physician["value"] == "42 Wexford Lane, Erie, PA, 16509"
    assert (billing["value"], causes(billing)) == ("PA, 16509", ("changed", "billing-patient"))
    assert causes(scheduling) == ("withheld", "scheduling-contact")
    assert [cell["value"] for cell in shown["birthDate"]] == [
        "1994-06-21",
        "1994-06-21",
        "1994",
        "",
    ]

    external = PHYSICIAN | {"destination": "external"}
    for key in (f"Patient/{JOHN}", "DocumentReference/note-1"):
        shown = fields(desk, JOHN, key, [RESEARCH, external])
        assert set(identifiers_in(str(shown))) <= {"1994", "2025", "2024"}


def test_what_no_viewer_gets_is_not_shown_to_the_officer_either(desk):
    consent = desk.consent(denyAll=True)
    standing, *_ = desk.post("/compare", patient_id=MARY, viewers=FOUR)["standings"]
    assert (standing["open"], standing["reasons"][0]["id"]) == (False, consent)
    assert list(records(desk, "Condition")) == [""]
    assert "depress" not in str(fields(desk, MARY, "Condition/depression-1"))


def test_a_rule_that_denies_is_named(desk):
    desk.post("/rules", **desk.edit_rule("billing-records", effect="deny", redactFields=[]))
    assert records(desk, "Condition", [PHYSICIAN, BILLING])["Asthma"][1] == (
        "withheld",
        "billing-records",
    )
    desk.post("/compare", 400, patient_id=MARY, viewers=[BILLING | {"role": "biling"}])
