import gc
import weakref
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medgate.errors import InvalidInputError
from medgate.fhir.chart import Document
from medgate.fhir.extensions import BASE, source_page
from medgate.policy.categories import CATEGORIES, Labeller
from tests.charts import chart_of
from tests.policy.records import (
    ALCOHOL,
    ASTHMA,
    BILLING,
    DEPRESSION,
    ICD10,
    MARY,
    MODEL,
    PHYSICIAN,
    PRIOR_AUTH,
    RESEARCH,
    SCHEDULING,
    caller,
    coded,
    contents,
    denying,
    note,
    permitted,
    policy_of,
    record,
    to,
    written,
)

VETO = denying("mental-health")
CHART = chart_of(MARY, ASTHMA, DEPRESSION, note("n", "Asthma is stable."))
LOW = to("Condition/low")


def restricted(*resources):
    return permitted(chart_of(MARY, DEPRESSION, ASTHMA, *resources), PHYSICIAN, VETO).chart


def left_of(*resources):
    """The keys that are left of some resources, once Mary's depression is restricted."""
    return set(restricted(*resources).resources) - {"Patient/mary", "Condition/asthma"}


def test_the_split_view():
    def patient(who):
        return permitted(CHART, who).chart.patient

    assert patient(PHYSICIAN) == MARY
    assert patient(BILLING)["address"] == [{"state": "PA"}]
    assert patient(BILLING)["identifier"] == MARY["identifier"]
    assert "Alder" not in written(permitted(CHART, BILLING).chart)
    assert set(patient(SCHEDULING)) == {"resourceType", "id", "name", "telecom"}
    assert set(patient(PRIOR_AUTH)) == {
        "resourceType",
        "id",
        "identifier",
        "name",
        "gender",
        "birthDate",
    }
    levels = [permitted(CHART, who).deidentify for who in (PHYSICIAN, MODEL, RESEARCH)]
    assert levels == ["none", "tokens", "strict"]


def test_the_permit_says_what_was_done():
    permit = permitted(CHART, BILLING, VETO)
    assert permit.rules == ("billing-patient", "billing-records")
    assert permit.withheld == {
        "Condition": {"mental-health": 1},
        "DocumentReference": {"policy": 1},
    }
    assert {"Patient.address.line", "Patient.text"} <= set(permit.fields_removed)
    assert not permit.view.explain_counts
    assert permitted(
        CHART, BILLING, policy=policy_of({"effect": "allow", "explain": "counts"})
    ).view.explain_counts


def test_policy_denies_an_unlisted_pair_and_an_unreached_patient():
    assert permitted(CHART, caller("compliance", "treatment")).denied_by == "policy"
    assert permitted(CHART, replace(PHYSICIAN, patients=frozenset({"john"}))).chart is None
    assert permitted(CHART, replace(PHYSICIAN, patients=frozenset({"mary"}))).chart is CHART


def test_a_credentials_scopes_narrow_the_chart():
    scoped = replace(PHYSICIAN, resource_types=frozenset({"Patient"}))
    assert set(permitted(CHART, scoped).chart.resources) == {"Patient/mary"}
    assert (
        permitted(CHART, replace(SCHEDULING, resource_types=frozenset({"Condition"}))).chart is None
    )


def test_reference_material_is_for_any_role_that_reads_anything():
    library = replace(CHART, patient_id=None)
    assert permitted(library, SCHEDULING).chart is library
    assert permitted(library, caller("compliance", "treatment")).chart is None


def test_a_caller_with_nothing_restricted_pays_for_no_labelling():
    class Unused(Labeller):
        def chart(self, chart):
            raise AssertionError("labelled")

    assert permitted(CHART, MODEL, labeller=Unused()).chart is CHART


def test_results_are_shared_and_the_chart_is_neither_changed_nor_kept():
    chart = chart_of(MARY, DEPRESSION, note("n", "No fever. Has depression."))
    before = written(chart)
    assert permitted(chart, PHYSICIAN, VETO).chart is permitted(chart, MODEL, VETO).chart
    permitted(chart, BILLING, VETO)
    assert written(chart) == before
    plain = chart_of({"resourceType": "Patient", "id": "mary"}, ASTHMA)
    assert permitted(plain, PHYSICIAN, VETO).chart is plain
    alive = [weakref.ref(chart), weakref.ref(plain)]
    del chart, plain
    gc.collect()
    assert [reference() for reference in alive] == [None, None]


def test_the_fingerprint_follows_the_restrictions_alone():
    def fingerprint(who, *consents):
        return permitted(CHART, who, *consents).fingerprint

    assert (
        fingerprint(PHYSICIAN)
        == fingerprint(MODEL)
        == fingerprint(MODEL, denying("hiv", purposes=["research"]))
    )
    assert fingerprint(PHYSICIAN, VETO) == fingerprint(MODEL, VETO)
    different = [(PHYSICIAN,), (PHYSICIAN, VETO), (PHYSICIAN, denying("hiv")), (BILLING,)]
    assert len({fingerprint(*arguments) for arguments in different}) == len(different)


def test_what_was_done_for_a_restricted_reason_goes():
    def chain(reason):
        return [
            record("Encounter/e", reasonReference=[reason]),
            record("MedicationRequest/m", "Gabapentin", reasonReference=[reason]),
            record("MedicationDispense/d", authorizingPrescription=[to("MedicationRequest/m")]),
            record("Procedure/p", "Venepuncture", encounter=to("Encounter/e")),
            record("Claim/c", item=[{"sequence": 1, "encounter": [to("Encounter/e")]}]),
            note("n", "Tearless today.", context={"encounter": [to("Encounter/e")]}),
        ]

    assert left_of(*chain(LOW)) == set()
    assert len(left_of(*chain(to("Condition/asthma")))) == 6


def test_an_unrelated_fact_from_a_restricted_visit_stays_without_the_visit():
    visit = record("Encounter/e", reasonReference=[LOW])
    pulse = record("Observation/o", "Pulse")
    inhaler = record("MedicationRequest/m", "Albuterol", reasonReference=[to("Condition/asthma")])
    chart = restricted(visit, *(one | {"encounter": to("Encounter/e")} for one in (pulse, inhaler)))
    assert chart.resources["Observation/o"] == pulse
    assert chart.resources["MedicationRequest/m"] == inhaler


def test_a_visit_for_two_reasons_loses_one():
    visit = record("Encounter/e", reasonCode=[{"text": "Cough"}])
    both = visit | {"reasonReference": [LOW], "diagnosis": [{"condition": to("Condition/asthma")}]}
    assert restricted(both).resources["Encounter/e"] == visit | {"diagnosis": both["diagnosis"]}


def test_staff_and_drugs_go_with_the_only_resource_that_names_them():
    doctor = {"resourceType": "Practitioner", "id": "d", "name": [{"family": "Lund"}]}
    drug = {"resourceType": "Medication", "id": "x", "code": {"text": "Sertraline"}}
    order = record(
        "MedicationRequest/m",
        medicationReference=to("Medication/x"),
        requester=to("Practitioner/d"),
    )
    assert left_of(doctor, drug, order) == set()
    other = record("Procedure/p", "Spirometry", recorder=to("Practitioner/d"))
    assert left_of(doctor, drug, order, other) == {"Procedure/p", "Practitioner/d"}


def test_contained_resources_are_labelled():
    def order(name):
        drug = {"resourceType": "Medication", "id": "x", "code": {"text": name}}
        return record("MedicationRequest/m", contained=[drug], medicationReference=to("#x"))

    assert left_of(order("Sertraline")) == set()
    assert restricted(order("Aspirin")).resources["MedicationRequest/m"] == order("Aspirin")


def test_our_own_extensions_restrict_what_carries_them():
    def node(label):
        return record("Basic/b", extension=[{"url": BASE + "node", "valueString": label}])

    assert left_of(node("Panic disorder")) == set()
    assert left_of(node("Gout")) == {"Basic/b"}


def test_a_claim_loses_its_restricted_lines_and_shows_no_gap():
    def claim(*codes):
        numbered = list(enumerate(codes, 1))
        diagnoses = [
            {"sequence": at, "diagnosisCodeableConcept": coded(code, ICD10)}
            for at, code in numbered
        ]
        lines = [{"sequence": at, "diagnosisSequence": [at]} for at, _ in numbered]
        return record("Claim/c", diagnosis=diagnoses, item=lines)

    total = {"total": {"value": 90}}
    assert restricted(claim("F32.9", "J45.9") | total).resources["Claim/c"] == claim("J45.9")
    assert restricted(claim("J45.9") | total).resources["Claim/c"] == claim("J45.9") | total
    assert left_of(claim("F32.9")) == set()


def test_a_question_goes_with_its_answer():
    def answered(*pairs):
        items = [
            {"linkId": text, "text": text, "answer": [{"valueString": said}]}
            for text, said in pairs
        ]
        return record("QuestionnaireResponse/q", item=items)

    form = answered(("Pain?", "No"), ("Medicines?", "Prozac"), ("Anxious?", "Yes"))
    assert restricted(form).resources["QuestionnaireResponse/q"] == answered(("Pain?", "No"))


def test_a_comment_loses_a_sentence_and_a_narrative_goes():
    gout = record("Condition/g", "Gout", note=[{"text": "Left toe."}])
    told = gout | {
        "note": [{"text": "Left toe. Worsens her depression."}, {"text": "Panic attack."}],
        "text": {"status": "generated", "div": "<div>Gout, seen by Ann</div>"},
        "extension": [source_page("DocumentReference/n", 1)],
    }
    source = note("n", "Left toe.", description="Psychiatry consult")
    assert restricted(told, source).resources["Condition/g"] == gout


def test_an_id_in_words_is_read():
    assert left_of(record("Observation/depression-score", "Total")) == set()


@pytest.mark.parametrize(
    "about",
    [
        note("n", "Sleeping better.", type={"text": "Psychiatry note"}),
        note("n", "Sleeping better.", meta={"security": [{"code": "PSY"}]}),
        note("n", "Psychiatry Progress Note\nSleeping better."),
        note("n", "Reason for visit: depression\nSleeping better."),
        note("n", "Has depression. Takes Prozac. Not suicidal. Feels anxious. Sleeping better."),
        note("n", "Has depression."),
    ],
)
def test_a_note_about_the_matter_goes_whole(about):
    assert left_of(about) == set()
    assert not restricted(about).documents


def test_under_a_restriction_a_pdf_loses_its_original_and_keeps_its_pages():
    def cut(*pages):
        document = Document("application/pdf", pages, original="bytes")
        chart = replace(CHART, documents={"DocumentReference/n": (document,)})
        return permitted(chart, PHYSICIAN, VETO).chart.documents["DocumentReference/n"][0]

    assert cut("Gout.", "Has depression.") == Document("application/pdf", ("Gout.", ""))
    assert cut("Gout.", "Asthma.") == Document("application/pdf", ("Gout.", "Asthma."))


def test_an_unreadable_attachment_goes_whenever_a_category_is_restricted():
    scan = {"attachment": {"contentType": "image/png", "data": "iVBORw0K"}}
    only, both = note("only", "") | {"content": [scan]}, note("both", "Gout.")
    both["content"].insert(0, scan)
    chart = restricted(only, both)
    assert [found.pages for found in chart.documents["DocumentReference/both"]] == [("Gout.",)]
    assert len(chart.resources["DocumentReference/both"]["content"]) == 1
    assert "DocumentReference/only" not in chart.resources
    assert "DocumentReference/only" in permitted(chart_of(MARY, only), PHYSICIAN).chart.resources


def test_a_patient_labelled_as_a_whole_looks_absent():
    chart = chart_of(MARY | {"meta": {"security": [{"code": "ETH"}]}}, ASTHMA)
    assert permitted(chart, BILLING).denied_by == "consent"
    assert permitted(chart, PHYSICIAN).chart is chart


def test_a_malformed_chart_is_refused_with_its_cause():
    broken = record("MedicationRequest/m", contained=["x"], medicationReference=to("#x"))
    chart = replace(CHART, resources={**CHART.resources, "MedicationRequest/m": broken})
    with pytest.raises(InvalidInputError, match="malformed"):
        permitted(chart, PHYSICIAN, VETO)


def filtered(*resources, **rule):
    policy = policy_of({"effect": "filter"} | rule, {"effect": "allow"})
    return permitted(chart_of(MARY, *resources), PHYSICIAN, policy=policy)


def test_deny_if_category_needs_no_consent():
    permit = filtered(ASTHMA, DEPRESSION, ALCOHOL, denyIfCategory=["mental-health"])
    assert {found["id"] for found in permit.chart.of_type("Condition")} == {"asthma", "drink"}


def test_stars_hide_a_name_wherever_it_is_repeated():
    named = ASTHMA | {"subject": to("Patient/mary", "Mary Okonkwo")}
    permit = filtered(named, resourceType="Patient", maskFields={"Patient.name": "stars"})
    assert permit.chart.patient["name"] == [{"family": "***", "given": ["***"]}]
    assert permit.fields_changed == ("Patient.name",)
    assert "Okonkwo" not in written(permit.chart)


def test_a_path_covers_every_spelling_of_a_choice():
    permit = filtered(ASTHMA, resourceType="Condition", redactFields=["onset[x]"])
    assert "2020" not in written(permit.chart)


@pytest.mark.parametrize(
    ("rule", "has_text"),
    [
        ({"redactFields": ["content.attachment.data"]}, False),
        ({"allowFields": ["status"]}, False),
        ({"allowFields": ["content"]}, True),
        ({"redactFields": ["author"]}, True),
    ],
)
def test_a_documents_text_follows_the_rule_on_its_attachment(rule, has_text):
    assert bool(filtered(note("n", "Gout."), **rule).chart.documents) == has_text


def test_a_denied_type_does_not_pass_as_a_contained_resource_or_a_display():
    drug = {
        "resourceType": "MedicationRequest",
        "id": "x",
        "medicationCodeableConcept": {"text": "Aspirin"},
    }
    claim = record("Claim/c", contained=[drug], prescription=to("#x", "Aspirin"))
    claim["originalPrescription"] = to("MedicationRequest/old", "Aspirin")
    chart = chart_of(MARY, claim, record("MedicationRequest/old", "Aspirin"))
    assert "Aspirin" not in written(permitted(chart, BILLING).chart)
    assert written(permitted(chart, PRIOR_AUTH).chart).count("Aspirin") == 4


SECRETS = [
    [DEPRESSION],
    [ALCOHOL, record("Procedure/detox", "Infusion", reasonReference=[to("Condition/drink")])],
    [
        record(
            "Encounter/visit",
            type=[{"text": "Prenatal visit"}],
            serviceProvider=to("Organization/o"),
        )
    ],
    [record("Observation/load", "HIV viral load", performer=[to("Practitioner/d")])],
    [note("secret", "Calmer.", type={"text": "Psychotherapy note"})],
]
WORDS = ["depression", "HIV infection", "severe alcohol dependence (disorder)", "normal pregnancy"]


def charts_with_secrets():
    def build(secrets, item, sentence):
        return chart_of(
            MARY,
            ASTHMA
            | {
                "encounter": to("Encounter/visit"),
                "evidence": [{"detail": [to("Observation/load")]}],
            },
            record("List/problems", entry=[{"item": LOW}, {"item": to("Condition/asthma")}]),
            record("Encounter/checkup", reasonCode=[{"text": "Cough"}], reasonReference=[LOW]),
            note("n", f"History of gout, {item}, asthma. We spoke of {sentence}. No fever."),
            {"resourceType": "Practitioner", "id": "d"},
            {"resourceType": "Organization", "id": "o", "name": "Mercy"},
            *(resource for index in sorted(secrets) for resource in SECRETS[index]),
        )

    words = st.sampled_from(WORDS)
    return st.builds(build, st.sets(st.integers(0, len(SECRETS) - 1)), words, words)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(charts_with_secrets(), charts_with_secrets())
def test_restricted_content_makes_no_difference(first, second):
    for who in (PHYSICIAN, BILLING, RESEARCH):
        one, other = (
            permitted(chart, who, denying(*CATEGORIES)).chart for chart in (first, second)
        )
        assert written(one) == written(other)
        assert "Condition/asthma" in contents(one)[0]
