import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from medgate.errors import InvalidInputError
from medgate.extract import Extractor, ExtractSettings
from tests.shared_data import DATA, needs_data

EXTRACTOR = Extractor()
NOTE = "On 2023-01-15 she had chest pain. Asthma is stable on montelukast. An MRI showed the liver."


def found(text, extractor=EXTRACTOR):
    return {entity.text: entity for entity in extractor.extract(text).entities}


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_the_six_types_in_any_case(case):
    assert {words.lower(): entity.type for words, entity in found(case(NOTE)).items()} == {
        "2023-01-15": "TEMPORAL",
        "chest pain": "SYMPTOM",
        "chest": "BODY_PART",
        "asthma": "CONDITION",
        "montelukast": "MEDICATION",
        "mri": "PROCEDURE",
        "liver": "BODY_PART",
    }


@pytest.mark.parametrize(
    ("concept", "names"),
    [
        ("myocardial infarction", ["MI", "heart attack", "Myocardial Infarctions"]),
        ("dyspnea", ["SOB", "shortness of breath", "dyspnoea"]),
        ("headache", ["headaches"]),
        ("acetaminophen", ["Tylenol", "paracetamol"]),
        ("type 2 diabetes mellitus", ["T2DM", "type II diabetes"]),
        ("granulomatosis with polyangiitis", ["Wegener's granulomatosis"]),
    ],
)
def test_synonyms_share_a_concept(concept, names):
    assert {found(f"She has had {name} twice.")[name].concept for name in names} == {concept}


def test_an_abbreviation_means_what_the_text_defines():
    defined = EXTRACTOR.extract("She has mitral stenosis (MS). The MS is severe.").entities
    assert len({entity.concept for entity in defined if entity.text.endswith(("MS", "sis"))}) == 1
    assert found("She has MS.")["MS"].concept == "multiple sclerosis"


def test_ordinary_words_that_spell_abbreviations_and_headings_are_left():
    text = "ASSESSMENT\nShe told all of us that, as before, she is doing well on RA."
    assert found(text) == {}


def test_terms_in_no_list_are_found():
    entities = found("He underwent a zorbectomy and was started on velotuzumab.")
    assert [entity.type for entity in entities.values()] == ["PROCEDURE", "MEDICATION"]


def test_offsets_count_code_points_of_the_input():
    text = "😀 Zoe\u0308 has pneu\u00admonia\r\nand fever"
    assert list(found(text)) == ["pneu\u00admonia", "fever"]
    [entity] = EXTRACTOR.extract(text, [(len(text) - 5, len(text))]).entities
    assert entity.concept == "fever"


def test_a_long_note_reads_like_its_parts():
    entities = EXTRACTOR.extract("She denies fever. He takes aspirin.\n\n" * 700).entities
    assert [(each.text, each.negated) for each in entities] == [
        ("fever", True),
        ("aspirin", False),
    ] * 700


def test_targets_are_the_entities_in_the_order_given():
    text = "aspirin for a really quite unusually long and winding sort of headache"
    entities = EXTRACTOR.extract(text, [(12, len(text)), (0, 7), (0, 3)]).entities
    assert [entity.text for entity in entities] == [text[12:], "aspirin", "asp"]
    assert entities[1].type == "MEDICATION"
    assert EXTRACTOR.extract(text, []).entities == ()


@pytest.mark.parametrize("target", [(-1, 3), (3, 3), (4, 2), (0, 99), (5, 7)])
def test_a_target_that_is_no_words_of_the_text_is_refused(target):
    with pytest.raises(InvalidInputError, match="the target"):
        EXTRACTOR.extract("fever, cough", [target])


WORDS = (
    "no fever vs mother in and not for aspirin chest pain 3 days ago negative free"
    " , . : \n ( ) ? - é \u200b"
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*WORDS.split(" "), " ", " ", " "]) | st.text(max_size=3)),
    st.sampled_from(["", " "]),
)
def test_any_text_gives_entities_that_are_in_it(pieces, between):
    text = between.join(pieces)
    result = EXTRACTOR.extract(text)
    for entity in result.entities:
        assert entity.text == text[entity.start : entity.end] != ""
        assert 0 <= entity.confidence <= 1
    for edge in result.relationships:
        assert edge.source != edge.target
        assert not (result.entities[edge.source].negated or result.entities[edge.target].negated)


def test_a_site_adds_types_terms_and_patterns():
    types = {
        "DEVICE": {"terms": {"Insulin pump": ["CSII"]}},
        "VARIANT": {"patterns": [r"c\.\d+[ACGT]>[ACGT]"]},
        "CONDITION": {"terms": {"hypertension": ["the pressure"]}},
    }
    extractor = Extractor(ExtractSettings(entity_types=types))
    entities = found("No insulin pumps or csii. Has the pressure, and c.35G>A", extractor).values()
    assert [(entity.type, entity.concept, entity.negated) for entity in entities] == [
        ("DEVICE", "insulin pump", True),
        ("DEVICE", "insulin pump", True),
        ("CONDITION", "hypertension", False),
        ("VARIANT", "c.35g>a", False),
    ]


@pytest.mark.parametrize(
    "written",
    [
        {"entity_types": {"device": {}}},
        {"entity_types": {"DEVICE": {"patterns": ["("]}}},
        {"entity_types": {"DEVICE": {"terms": {"-": []}}}},
        {"relationship_types": {"USES": {"source": ["DEVICE"], "target": ["CONDITION"]}}},
    ],
)
def test_bad_settings_are_refused(written):
    with pytest.raises(ValidationError):
        ExtractSettings(**written)


def test_a_higher_least_confidence_keeps_fewer():
    sure = found(NOTE + " It looked mottled.", Extractor(ExtractSettings(min_confidence=0.85)))
    assert 0 < len(sure) < len(found(NOTE + " It looked mottled."))
    assert min(entity.confidence for entity in sure.values()) >= 0.85


@needs_data
def test_exact_spans_on_case_reports_that_were_not_trained_on():
    right = total = 0
    for line in (DATA / "nlp/maccrobat/dev.jsonl").read_text().splitlines():
        report = json.loads(line)
        gold = {
            (e["start"], e["end"], e["seed_type"]) for e in report["entities"] if e["seed_type"]
        }
        ours = {(e.start, e.end, e.type) for e in EXTRACTOR.extract(report["text"]).entities}
        right, total = right + len(gold & ours), total + len(gold) + len(ours)
    assert 2 * right / total >= 0.62


def test_a_titled_name_and_a_page_number_are_no_entities():
    text = "Seen by Dr. Sarah Rash and Mr Fever. Cough is better.\nPage 1 of 1"
    assert list(found(text)) == ["Cough"]
