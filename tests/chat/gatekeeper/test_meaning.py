"""What a record means, from import to the answer that the clinician reads."""

import pytest

from medgate.policy.rules import Policy, default_policy
from tests.chat.gatekeeper.sample import allergy, coded, ref
from tests.mocks.vendors import Say
from tests.records import about, bundle, condition, drug, note, patient
from tests.ward import lookup

STATED, DENIED = "Mentioned in notes", "Denied or ruled out"


@pytest.fixture
def ward(open_gateway, claude):
    return open_gateway(claude.environ).load(patient())


def answer(gateway, question):
    return gateway.ask(question, patient_id="p1").final["content"]


def headings_over(text, wanted):
    """The heading that each line with these words stands under."""
    heading, found = "", []
    for line in text.splitlines():
        if not line.startswith(("-", " ")):
            heading = line
        elif wanted in line:
            found.append(heading)
    return found


def test_each_mention_is_given_as_stated_denied_doubted_or_anothers(ward):
    cases = [
        ("CT was negative for embolism.", "any embolism?", DENIED),
        ("Leg is negative for DVT.", "DVT", DENIED),
        ("Denies nausea, though melena since Friday.", "melena", STATED),
        ("Denies nausea, though melena since Friday.", "nausea", DENIED),
        ("Aunt had ovarian cancer.", "ovarian cancer", "Said in notes of a relative"),
        ("Possible pneumonia at the left base.", "pneumonia", "Uncertain"),
    ]
    ward.load(note("n", "\n\n".join(dict.fromkeys(sentence for sentence, *_ in cases))))
    for sentence, question, heading in cases:
        [found] = headings_over(answer(ward, question), sentence)
        assert found.startswith(heading), question
    assert "Aunt had ovarian cancer" in answer(ward, "family history")
    assert "Not recorded under problems: cancer" in answer(ward, "does he have cancer")


def test_one_old_statement_comes_before_many_newer_denials(ward):
    denials = [
        note(f"n{day}", f"Denies chest pain on day {day}.", f"2025-03-{day}T10:00:00Z")
        for day in range(10, 25)
    ]
    ward.load(note("old", "Crushing chest pain on the stairs.", "2020-01-01T10:00:00Z"), *denials)
    text = answer(ward, "ever had chest pain?")
    assert text.index("Crushing") < text.index("Denies chest pain on day 24")
    assert text.count("Denies") == 2
    assert answer(ward, "chest pain in all notes").count("Denies") == 15


def test_what_a_drug_was_given_for_comes_from_the_note_that_says_so(ward):
    lists = [
        note(f"n{day}", f"Colchicine count is {day}.", f"2025-03-{day}T10:00:00Z")
        for day in range(10, 20)
    ]
    why = note("old", "Started colchicine for pericarditis.", "2020-01-01T10:00:00Z")
    ward.load(drug("d", "Colchicine 0.6 MG"), why, *lists)
    assert "pericarditis" not in answer(ward, "colchicine dose")
    text = answer(ward, "what was colchicine given for")
    assert headings_over(text, "pericarditis")[0].startswith("Notes that give a reason")


def test_allergies_none_recorded_none_known_and_in_conflict(ward):
    assert "none recorded" in answer(ward, "allergies")
    ward.load(allergy("a", "No known allergies"))
    assert "Allergies: none known" in answer(ward, "allergies")
    ward.load(allergy("a", "Codeine"), note("n", "Allergies: No Known Allergies."))
    text = answer(ward, "allergies")
    assert "- Codeine" in text and "Conflict: a note denies allergies" in text


def test_a_stopped_drug_and_a_refuted_condition_always_have_their_status(ward):
    refuted = condition("c", "Lyme disease", verificationStatus=coded("refuted"))
    ward.load(drug("d", "Doxycycline", status="stopped"), refuted)
    for question in ("doxycycline, Lyme", "all meds and problems", "tick bite therapeutics"):
        lines = answer(ward, question).splitlines()
        for name, status in (("Doxycycline", "stopped"), ("Lyme", "refuted")):
            named = [line for line in lines if name in line]
            assert named and all(status in line for line in named), question


def test_a_death_is_always_said_and_age_stops_there(ward):
    ward.load(patient(deceasedDateTime="2011-01-01"))
    assert all("died on" in answer(ward, asked) for asked in ("meds", "whatsit", "age"))
    assert "age 49 at death" in answer(ward, "how old is he")


def test_a_drug_kept_from_the_model_is_listed_beside_the_answer(ward, claude):
    ward.load(drug("d", "Sertraline 50 MG"), drug("e", "Aspirin 81 MG"))
    policy = default_policy().model_dump(exclude_unset=True)
    rule = {"id": "cloud", "role": "physician", "destination": "external", "effect": "filter"}
    policy["rules"] = [rule | {"denyIfCategory": ["mental-health"]}, *policy["rules"]]
    ward.site.office.save_rules(ward.site.administrator(), Policy.model_validate(policy))
    claude.script(lookup("meds, happy pills"), Say("Aspirin."))
    final = ward.ask("What does he take?", "claude", patient_id="p1").final
    assert "Aspirin" in claude.requests[-1].text and "Sertraline" not in claude.requests[-1].text
    assert ["Sertraline" in line for line in final["withheld_from_model"]] == [True]


def test_only_the_corrected_dose_answers(ward):
    def dosed(dose):
        order = drug("d", "Warfarin", dosageInstruction=[{"text": f"{dose} at night"}])
        return order, note("n", f"Warfarin {dose} at night.")

    assert "10 mg" in answer(ward.load(*dosed("10 mg")), "warfarin in the notes")
    text = answer(ward.load(*dosed("1 mg")), "warfarin, and warfarin in the notes")
    assert text.count("1 mg at night") == 2 and "10 mg" not in text


def test_what_is_marked_as_entered_in_error_stops_answering(ward):
    records = drug("d", "Warfarin"), note("n", "Takes warfarin.")
    assert "Takes warfarin" in answer(ward.load(*records), "warfarin in the notes")
    ward.load(*(record | {"status": "entered-in-error"} for record in records))
    assert "Not recorded in this chart: warfarin" in answer(ward, "warfarin")
    assert "arfarin" not in answer(ward, "rat poison")


def test_a_fact_outlives_one_of_its_two_notes(ward):
    ward.load(note("a", "He has asthma.", "2024-01-01"), note("b", "He has asthma.", "2025-01-01"))
    assert "(and 1 earlier note)" in answer(ward, "asthma")
    deletion = {"request": {"method": "DELETE", "url": "DocumentReference/b"}}
    final = ward.load(bundle(deletion, type="transaction")).ask("asthma", patient_id="p1").final
    assert "He has asthma" in final["content"] and "earlier note" not in final["content"]
    assert ["2024" in citation["display"] for citation in final["citations"]] == [True]


def test_a_superseded_note_answers_until_another_replaces_it(ward):
    ward.load(note("old", "Cough is dry.") | {"status": "superseded"})
    assert "dry" in answer(ward, "cough")
    replaces = {"relatesTo": [{"code": "replaces", "target": ref("DocumentReference/old")}]}
    text = answer(ward.load(note("new", "Cough is wet.") | replaces), "cough")
    assert "wet" in text and "dry" not in text


@pytest.mark.parametrize(
    ("query", "is_refused"),
    [("did he catch corona", False), ("does mark brown have covid", True)],
)
def test_prose_that_looks_like_a_name_is_looked_up(ward, claude, query, is_refused):
    claude.script(lookup(query), Say("Noted."))
    ward.load(condition("c", "COVID-19")).ask("Please look.", "claude", patient_id="p1")
    assert ("- COVID-19" not in claude.requests[-1].text) == is_refused


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("Halloran", "Okonkwo"),
        ("Brown", "Green"),
        ("Imre Brown", "Tomas Green"),
        ("brown", "brown"),
        ("12 Meadow Orchard Lane", "14 River Bridge Lane"),
    ],
)
def test_the_nearest_entries_do_not_tell_a_model_that_it_guessed_right(ward, claude, true, false):
    names = [{"given": ["Imre"], "family": family} for family in ("Halloran", "Brown")]
    known = patient(name=names, address=[{"line": ["12 Meadow Orchard Lane"]}])
    labels = "Skin graft", "Eye colour chart", "Grass pollen test", "Water therapy", "Bridge work"
    done = [about("Procedure", f"x{at}", code={"text": text}) for at, text in enumerate(labels)]
    replies = []
    for guess, person in ((true, known), (false, patient(family="Vance"))):
        ward.load(person, *done)
        claude.script(lookup(f"[PATIENT_1] {guess}"), Say("Noted."))
        events = ward.ask("Please look.", "claude", patient_id="p1")
        replies.append(events.of("gatekeeper_response")[0]["content"])
    assert replies[0] == replies[1] and "Possibly related" in replies[0]
