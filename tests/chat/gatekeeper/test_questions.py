"""Questions as clinicians and models put them."""

from datetime import date

import pytest
from pydantic import ValidationError

from medgate.chat.gatekeeper import Request
from medgate.chat.gatekeeper.periods import Period, find_period
from medgate.errors import InvalidInputError
from tests.charts import chart_of
from tests.chat.gatekeeper.sample import RECORDS, TODAY, ask, reference


@pytest.fixture(scope="module")
def chart():
    return chart_of(*RECORDS)


@pytest.mark.parametrize(
    ("query", "present", "absent"),
    [
        ("latest A1c", ["6.1 % on 2025-10-15"], ["6.8", "13.9"]),
        ("Hgb?", ["13.9 g/dL"], ["A1c"]),
        ("first HbA1c", ["first: 5.40 % on 2023-02-01"], ["6.8"]),
        ("A1c trend", ["6.1", "6.8", "5.40"], []),
        ("last two A1c values", ["6.1", "6.8"], ["5.40"]),
        ("highest A1c", ["highest: 6.8 %"], []),
        ("A1c in the past 12 months", ["6.1", "6.8"], ["5.40"]),
        ("A1c before 2025", ["5.40"], ["6.1"]),
        ("A1c in 2019", ["none in that period", "6.1"], []),
        ("latest BP and lytes", ["128/82 mmHg", "139 mmol/L"], ["Warfarin"]),
        ("abnormal labs", ["ANA: 1:320 (high; range <1:40)", "no flag or range"], []),
        ("Is [PATIENT_1] on blood thinners?", ["Warfarin", "5 mg at night"], ["Naproxen"]),
        ("is he still on warfarin 10 mg", ["5 mg at night"], []),
        ("latest ana", ["1:320"], ["Warfarin"]),
        ("coumadin", ["Warfarin"], []),
        ("warfrain", ["Warfarin"], []),
        ("meds for afib", ["Warfarin"], ["Naproxen"]),
        ("current meds", ["Warfarin", "Naproxen", "1 not current"], ["Amoxicillin"]),
        ("any antibiotics ever?", ["Amoxicillin 500 MG: stopped"], []),
        ("problem list", ["Sinusitis: resolved", "Lyme disease: refuted"], []),
        ("Does he have Lyme disease?", ["none is current", "refuted"], []),
        ("allergic to penicillin?", ["Not recorded under allergies", "Sulfamethoxazole"], []),
        ("FHx of autoimmune disease", ["mother: Systemic lupus", "Aunt had ovarian"], []),
        ("imaging", ["MRI brain: conclusion: No mass or bleed."], []),
        ("surgical history", ["Appendectomy: on 2009", "Arthrocentesis"], []),
        ("last flu shot", ["Influenza: on 2024-10-02"], []),
        ("care plans, devices and referrals", ["clinic", "Pacemaker", "rheumatology"], []),
        ("who is his doctor", ["Dr. Odile Vasquez: 2 visits"], []),
        ("does he smoke", ["ten cigarettes"], []),
        ("chest pain in the notes", ["Denies: chest pain"], ["headaches"]),
        ("latest note", ["Dr. Vasquez saw him today."], ["cigarettes"]),
        ("what happened at the last visit", ["Joint pain", "Naproxen", "1:320"], ["Amoxicillin"]),
        (
            "what changed since the last visit",
            ["Naproxen", "6.1 % on 2025-10-15; 6.8 %", "ended:\n- Sinusitis"],
            ["Warfarin", "5.40"],
        ),
        ("medication list, including any discontinued", ["Warfarin", "Amoxicillin"], []),
        ("meds, excluding discontinued ones", ["Warfarin"], []),
        ("diagnoses (active/resolved)", ["Atrial fibrillation", "Sinusitis"], []),
        ("blood pressure at all visits", ["128/82"], []),
        ("amox before?", ["Amoxicillin"], ["Warfarin"]),
        ("sent to rheum?", ["Referral to rheumatology"], ["Warfarin"]),
        ("what did we d/c", ["Amoxicillin"], []),
        ("what's wrong with him", ["Atrial fibrillation"], []),
        ("his ticker", ["Atrial fibrillation"], []),
        ("his whatsit", ["Nothing in this chart matches", "Atrial fibrillation", "Sulfa"], []),
        ("is the A1c falling", ["5.40"], ["falls"]),
        ("is he hyponatremic", ["139 mmol/L"], ["Warfarin"]),
        ("earliest and latest A1c", ["5.40", "6.1"], ["6.8"]),
        ("A1c, oldest to newest", ["5.40", "6.8", "6.1"], []),
        ("Needed: - Diagnoses - Meds - Latest sodium", ["fibrillation", "Naproxen", "139"], []),
        ("procedures he had by telephone", ["Appendectomy"], []),
        ("anything that interacts with warfarin", ["Naproxen"], []),
        ("what must he avoid", ["Sulfamethoxazole"], []),
        ("meds, DOB 04/09/1994", ["Warfarin"], ["period"]),
    ],
)
def test_a_question_gets_its_facts_and_no_others(chart, query, present, absent):
    text = ask(chart, query).text
    assert [wanted for wanted in present if wanted not in text] == [], text
    assert [unwanted for unwanted in absent if unwanted in text] == [], text


@pytest.mark.parametrize("query", ["troponin", "Is he on digoxin?"])
def test_what_is_not_in_the_chart_gets_a_plain_no(chart, query):
    reply = ask(chart, query)
    assert reply.text.startswith("Not recorded in this chart")
    assert all(piece.fixed for line in reply.lines for piece in line)


def test_a_complaint_gets_an_overview_with_its_evidence_and_marked_references(chart):
    library = chart_of(
        reference("tension", "Tension headache", "A band-like headache. Tests are normal."),
        reference("sle", "Systemic lupus", "Headache and joint pain are common. ANA is positive."),
        reference("gout", "Gout", "A hot, swollen toe."),
    )
    reply = ask(chart, "Tell me about [PATIENT_1], he's been having headaches", [library])
    own, knowledge = reply.text.split("Reference knowledge")
    for wanted in ("age 31, male", "Recurring headaches", "Warfarin", "Hives", "1:320", "mother"):
        assert wanted in own
    assert knowledge.index("Systemic lupus") < knowledge.index("Tension headache")
    assert "Gout" not in reply.text
    assert "files/DocumentReference/sle" in reply.traversal.nodes


def test_each_value_of_a_trend_has_its_own_citation(chart):
    cited = [piece for line in ask(chart, "A1c trend").lines for piece in line if piece.source]
    assert [piece.source.title for piece in cited] == [
        f"Lab Report — {month}, p.1" for month in ("Oct 2025", "Mar 2025", "Feb 2023")
    ]
    assert len({piece.source.pdf for piece in cited}) == 3


def test_the_traversal_leads_from_the_patient_through_the_visit(chart):
    reply = ask(chart, "ANA")
    assert reply.node_ids == ("files/Observation/ana",)
    assert [(edge.source, edge.target) for edge in reply.traversal.edges] == [
        ("p1", "files/Encounter/oct"),
        ("files/Encounter/oct", "files/Observation/ana"),
    ]


def test_structured_arguments_add_topics_and_a_period(chart):
    text = ask(chart, "A1c", topics=["allergies"], days_back=30).text
    assert "6.1" in text and "Sulfamethoxazole" in text and "6.8" not in text


def test_arguments_are_read_as_small_models_write_them():
    request = Request.model_validate({"topics": "lipids", "page": None, "days_back": "30"})
    assert (request.query, request.topics, request.page, request.days_back) == (
        ", lipids",
        [],
        1,
        30,
    )
    with pytest.raises(ValidationError):
        Request.model_validate({})


def test_the_schema_is_flat_and_described():
    schema = Request.model_json_schema()
    assert "$defs" not in schema and schema["required"] == ["query"]
    assert all(
        "type" in field and "description" in field for field in schema["properties"].values()
    )


def test_an_endless_request_is_refused_and_a_long_one_is_cut(chart):
    with pytest.raises(InvalidInputError, match="200,000"):
        ask(chart, "a" * 200_001)
    text = ask(chart, ", ".join([*(f"word{number}x" for number in range(200)), "INR"])).text
    assert "Only 60" in text and "2.4" in text


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("past 6 months", "2025-05-01", "2025-11-01"),
        ("over the last two weeks", "2025-10-18", "2025-11-01"),
        ("last 48h", "2025-10-30", "2025-11-01"),
        ("last year", "2024-01-01", "2025-11-01"),
        ("this year", "2025-01-01", "2025-11-01"),
        ("in 2021", "2021-01-01", "2021-12-31"),
        ("between 2019 and 2021", "2019-01-01", "2021-12-31"),
        ("from Feb 2024 to 3/4/2025", "2024-02-01", "2025-03-04"),
        ("on October 15th, 2025", "2025-10-15", "2025-10-15"),
        ("on 15/10/2025", "2025-10-15", "2025-10-15"),
        ("in December", "2024-12-01", "2024-12-31"),
        ("since 2025-10-15T14:00", "2025-10-15", "9999-12-31"),
        ("before 2020", "0001-01-01", "2019-12-31"),
        ("past 99999 years", "0002-01-01", "2025-11-01"),
    ],
)
def test_periods(text, start, end):
    expected = Period(date.fromisoformat(start), date.fromisoformat(end))
    assert find_period(text, TODAY)[0] == expected


@pytest.mark.parametrize(
    "text", ["metformin 2000 mg", "he may have gout", "BP 120/80", "born 1994", "on 2025-13-45"]
)
def test_what_is_no_period(text):
    assert find_period(text, TODAY)[0] is None
