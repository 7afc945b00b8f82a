"""Search of one chart, with no store and no encoder."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medgate.errors import InvalidInputError, NotFoundError
from medgate.fhir.chart import Chart, Document
from medgate.search.engine import Engine
from medgate.search.model import Filters
from medgate.search.passages import notes_of

ENGINE = Engine()


def chart_of(*texts, handle="a" * 32):
    """The first is the newest, and each has its place as its id."""
    keys = [f"DocumentReference/{number}" for number in range(len(texts))]
    resources = {
        key: {"resourceType": "DocumentReference", "id": str(at), "date": f"{2025 - at}-06-15"}
        for at, key in enumerate(keys)
    }
    documents = {
        key: (Document("text/plain", (text,)),) for key, text in zip(keys, texts, strict=True)
    }
    return Chart("p1", "files", handle, resources, documents)


def ranked(chart, query, **more):
    return [int(one.document_id) for one in ENGINE.search([chart], query, **more).results]


def test_notes_that_affirm_a_finding_beat_any_number_that_deny_it():
    denials = [f"Denies chest pain on day {day}." for day in range(40)]
    affirmed = "Walked to the shop as usual, and came home early on account of chest pain. " * 2
    chart = chart_of(*denials, "Her mother had chest pain.", affirmed)
    assert ranked(chart, "chest pain")[0] == 41
    assert ranked(chart, "Has the patient had chest pain?")[0] == 41
    assert ranked(chart, "denies chest pain")[0] < 40
    assert ranked(chart, "family history of chest pain")[0] == 40


def test_a_denial_is_the_answer_where_nothing_affirms():
    [result] = ENGINE.search([chart_of("Knee is fine.", "No fever.")], "fever").results
    assert [(one.text, one.negated, one.matched) for one in result.entities] == [
        ("fever", True, True)
    ]


def test_the_graph_finds_synonyms_and_what_a_relationship_leads_to():
    chart = chart_of("Heart attack in May.", "Refilled allopurinol.", "Allopurinol for gout.")
    assert ranked(chart, "MI") == [0]
    assert ranked(chart, "gout") == [2, 1]
    assert (ranked(chart, "MI", methods=["text"]), ranked(chart, "gout", methods=["text"])) == (
        [],
        [2],
    )


def test_scores_are_fused_by_reciprocal_rank():
    chart = chart_of("Refilled allopurinol.", "Allopurinol for gout.")
    first, second = ENGINE.search([chart], "gout").results
    assert (first.source_methods, first.rrf_score) == (["text", "graph"], pytest.approx(2 / 61))
    assert (second.source_methods, second.rrf_score) == (["graph"], pytest.approx(1 / 62))
    assert 0 < first.text_score <= 1 and second.text_score == 0 < second.graph_score < 1


def test_each_ranker_has_its_depth():
    chart = chart_of(*(f"Cough on day {day}." for day in range(50)))
    depths = [len(ranked(chart, "cough", limit=100, methods=[one])) for one in ("text", "graph")]
    assert depths == [30, 10]


@pytest.mark.parametrize("between", ["\n\n", " "])
def test_copied_text_is_one_result_and_leaves_room_for_the_rest(between):
    history = "Asthma since childhood, which is worse in the spring."
    copies = [f"Seen on day {day}.{between}{history}" for day in range(40)]
    chart = chart_of(*copies, "Admitted with severe asthma, and ventilated for two days.")
    results = {one.document_id: one for one in ENGINE.search([chart], "asthma").results}
    assert sorted(results) == ["0", "40"]
    assert results["0"].copies == list(map(str, range(1, 40)))
    assert ranked(chart, "childhood", filters=Filters(until="2020")) == [5]


def test_a_list_that_grows_is_one_result_until_what_it_says_of_the_query_changes():
    drugs = ["aspirin", "metformin", "lisinopril", "warfarin", "5 mg", "insulin", "digoxin", "iron"]
    lists = [f"Her drugs are now {', '.join(drugs[:count])}." for count in (8, 7, 6)]
    assert ranked(chart_of(*lists), "warfarin") == [0]
    changed = lists[0].replace("5 mg", "1 mg"), lists[0].replace("are now", "were stopped:")
    assert sorted(ranked(chart_of(*lists, *changed), "warfarin")) == [0, 3, 4]


def test_a_changed_dose_is_no_copy():
    told = "He takes warfarin {} mg each evening, with his meal."
    assert sorted(ranked(chart_of(told.format(1), told.format(10)), "warfarin")) == [0, 1]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"since": "2024"}, [0, 1]),
        ({"since": "2024-06-16"}, [0]),
        ({"since": "2024-06-15", "until": "2024-06"}, [1]),
        ({"types": ["DiagnosticReport"]}, []),
        ({"types": ["DocumentReference"]}, [0, 1, 2]),
    ],
)
def test_filters(filters, expected):
    chart = chart_of("Cough A.", "Cough B.", "Cough C.")
    assert sorted(ranked(chart, "cough", filters=Filters(**filters))) == expected


@pytest.mark.parametrize("query", ["Sjogren", "hemorrhage", "beta blockers", "tumors"])
def test_spelling_does_not_matter(query):
    chart = chart_of("Well.", "Sjögren's. Haemorrhages, a tumour. On a β-blocker.")
    assert ranked(chart, query, methods=["text"]) == [1]


def test_a_heading_governs_all_the_passages_of_its_section():
    filler = "The record was gone over at some length with the whole household. " * 15
    chart = chart_of(f"Family history:\n{filler}Colon cancer.")
    [result] = ENGINE.search([chart], "colon cancer").results
    [cancer] = [one for one in result.entities if one.concept == "colon cancer"] or [None]
    assert "Family history" not in result.passage.text and cancer.experiencer == "family"
    assert result.passage.text[cancer.start : cancer.end] == cancer.text == "Colon cancer"


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(
        st.sampled_from(["Cough. ", "PLAN:\n", "\n\n", "\r\n", "x" * 700, "é ", "no fever " * 40])
    )
)
def test_passages_hold_every_word_once_in_order_and_stay_short(parts):
    text = "".join(parts)
    passages = [one for note in notes_of(chart_of(text)) for one in note.passages]
    assert "".join("".join(one.text for one, _ in passages).split()) == "".join(text.split())
    for passage, place in passages:
        assert text[place.offset + passage.start :].startswith(passage.text)
        assert len(passage.text) <= 1200


@pytest.mark.parametrize("query", ["", "  ", "a" * 2001])
def test_a_query_past_its_limits_is_refused(query):
    with pytest.raises(InvalidInputError, match="2,000"):
        ranked(chart_of("Cough."), query)


@pytest.mark.parametrize("query", ["the", '"', "* OR NEAR(", "\ud800", "\x00"])
def test_a_query_is_only_text(query):
    assert ranked(chart_of("Cough.", "The. To."), query) == []


STORY = ("Metformin for diabetes.", "Fatigue due to diabetes.", "No rash. Aspirin for headache.")


def ids_in(graph):
    return {one.concept: one.entity_id for one in graph.whole().entities}


def concepts(subgraph):
    return [one.concept for one in subgraph.entities]


def test_traversal_keeps_to_its_depth_and_types():
    graph = ENGINE.graph(chart_of(*STORY))
    start = ids_in(graph)["metformin"]
    assert [one.depth for one in graph.traverse(start).entities] == [0, 1, 2]
    assert len(graph.traverse(start, max_depth=1).entities) == 2
    assert [one.type for one in graph.traverse(start, ["TREATS"]).relationships] == ["TREATS"]


def test_a_path_is_in_order_and_each_step_is_cited():
    graph = ENGINE.graph(chart_of(*STORY))
    ids = ids_in(graph)
    path = graph.path(ids["fatigue"], ids["metformin"])
    assert concepts(path)[::2] == ["fatigue", "metformin"]
    assert [(one.type, one.context, one.citation.document_id) for one in path.relationships] == [
        ("CAUSES", "Fatigue due to diabetes", "1"),
        ("TREATS", "Metformin for diabetes", "0"),
    ]
    assert concepts(graph.path(ids["fatigue"], ids["metformin"], max_depth=1)) == []
    assert concepts(graph.path(ids["fatigue"], ids["aspirin"])) == []


def test_related_concepts_start_from_any_name():
    related = ENGINE.related(chart_of(*STORY), "tiredness", top_k=2)
    assert [(one.depth, one.type) for one in related.entities] == [(0, "SYMPTOM"), (1, "CONDITION")]


def test_a_denied_entity_says_so_and_has_no_relationship():
    graph = ENGINE.graph(chart_of(*STORY))
    [rash] = graph.traverse(ids_in(graph)["rash"]).entities
    assert (rash.affirmed, rash.denied) == (0, 1)
    assert concepts(graph.whole(["Medication"])) == ["aspirin", "metformin"]


def test_an_entity_of_one_chart_is_unknown_in_another():
    theirs = ids_in(ENGINE.graph(chart_of(*STORY, handle="b" * 32)))["metformin"]
    with pytest.raises(NotFoundError):
        ENGINE.graph(chart_of(*STORY)).traverse(theirs)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("shortness of breath", [0]),
        ("PE", [1]),
        ("blood thinners", [2]),
        ("hepatitis A", [4, 3]),
        ("chest pain", [7, 5, 6]),
    ],
)
def test_a_thing_is_found_under_its_other_names(query, expected):
    chart = chart_of(
        "Denies SOB.",
        "CT shows a pulmonary embolism.",
        "Started Eliquis.",
        "Hepatitis B.",
        "Had hepatitis A as a student.",
        "No chest pain.",
        "The chest is clear.",
        "Since Monday he has had a dull pain in his chest.",
    )
    assert ranked(chart, query) == expected


def test_a_word_finds_its_longer_and_shorter_forms_after_itself():
    chart = chart_of("Cardiomyopathic changes.", "Cardiomyopathy.", "Cardiology.")
    assert ranked(chart, "cardiomyo", methods=["text"]) == [1, 0]
    assert ranked(chart, "cardiomyopathy", methods=["text"]) == [1, 0]


def test_affirming_under_a_synonym_beats_denying_in_the_words_asked():
    affirmed = [f"Heart attack number {number}." for number in range(12)]
    assert ranked(chart_of("No MI.", *affirmed), "MI", limit=20)[-1] == 0


ROUTINE = "The patient was seen in the clinic today together with her daughter. "
FILM = "A chest X-ray was obtained and reviewed with the radiologist. "
ASTHMA = "Asthma since childhood, and her asthma is worse in the spring. "


@pytest.mark.parametrize(
    ("newer", "older", "query", "shown"),
    [
        (ROUTINE + "No heart attack.", ROUTINE + "Heart attack in May.", "MI", "in May"),
        (FILM + "Clear.", FILM + "New 3 cm mass.", "chest x-ray", "mass"),
        (
            f"Day 2. {ASTHMA}",
            f"Day 1. {ASTHMA}\n\n{ROUTINE * 3}She was ventilated for asthma.",
            "asthma",
            "ventilated",
        ),
    ],
    ids=["a synonym differs", "the result follows", "another passage is new"],
)
def test_copied_text_hides_no_note_that_says_more(newer, older, query, shown):
    results = ENGINE.search([chart_of(newer, older)], query).results
    assert sorted(one.document_id for one in results) == ["0", "1"]
    assert not any(one.copies for one in results)
    assert any(shown in one.passage.text for one in results)


def test_the_graph_abstains_from_a_statement_that_only_touches_on_entities():
    others = [f"Entry {number}." for number in range(9)]
    chart = chart_of("Gout and asthma.", "Interleukin signalling.", *others)
    claim = "interleukin signalling in gout and asthma"
    assert ranked(chart, claim, methods=["graph"]) == []
    assert ranked(chart, "signalling in gout and asthma", methods=["graph"]) == [0]


def test_one_long_paragraph_is_read_under_its_title():
    def contexts(*parts):
        [note] = notes_of(chart_of("\n\n".join(parts)))
        return {passage.context for passage, _ in note.passages} - {""}

    assert contexts("Knee arthroscopy", ROUTINE * 20) == {"Knee arthroscopy"}
    assert not contexts("2024-03-04", ROUTINE * 20)
    assert not contexts("Knee arthroscopy", ASTHMA, ROUTINE * 20)


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        (["CT"], [0]),
        (["letters", "documentreference"], [0, 1]),
        (["Letters"], [1]),
        (["http://loinc.org|24627-2"], [0]),
        ([" "], []),
    ],
)
def test_a_type_is_matched_by_whole_words(types, expected):
    chart = chart_of("Cough A.", "Cough B.")
    scan, letter = chart.resources.values()
    scan["type"] = {"text": "Chest CT", "coding": [{"code": "24627-2"}]}
    letter["type"] = {"text": "Doctor's letter"}
    assert sorted(ranked(chart, "cough", filters=Filters(types=types))) == expected
