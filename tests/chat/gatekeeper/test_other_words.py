"""Requests in words that the gatekeeper's own lists lack."""

import numpy as np
import pytest

from medgate.chat.gatekeeper import Request, look_up
from medgate.chat.gatekeeper.other_names import corrected
from medgate.extract import Extractor
from medgate.graph.terms import terms
from medgate.search.engine import Engine
from medgate.search.reader import Reader
from tests.charts import chart_of
from tests.chat.gatekeeper.sample import RECORDS, TODAY, ask
from tests.records import about, condition, drug, note


@pytest.fixture(scope="module")
def chart():
    names = "Laryngoscopy with dilation", "Transjugular portosystemic shunt", "Epley move"
    done = [about("Procedure", f"x{at}", code={"text": name}) for at, name in enumerate(names)]
    others = drug("m", "Memantine 10 MG"), drug("h", "Humira"), condition("q", "Quinsy")
    walks = note("w", "He walks his spaniel in the hills. Appetite is fair.")
    return chart_of(*RECORDS, *done, *others, walks)


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("curent medicatons", "Medications, current:"),
        ("any alergies", "Allergies:\n- Sulfamethoxazole"),
        ("allergies/meds", "Allergies:\n- Sulfamethoxazole"),
        ("what problems does he live with", "Problems, current:"),
        ("blood presure", "Matching vital signs:\n- Blood pressure"),
        ("Namenda?", "Matching medications, current:\n- Memantine"),
        ("adalimumab", "Matching medications, current:\n- Humira"),
        ("peritonsillar abscess", "Matching problems, current:\n- Quinsy"),
        ("Give me a pre-visit summary.", "old.\nProblems, current:"),
    ],
)
def test_slips_brands_and_synonyms_are_understood(chart, query, wanted):
    text = ask(chart, query).text
    assert wanted in text and "Nothing in this chart" not in text


@pytest.mark.parametrize(
    "word", ["hydroxyurea", "prednicarbate", "hypermagnesemia", "dysphasia", "melanin", "Lipton"]
)
def test_a_real_word_is_never_corrected_into_another(word):
    assert [corrected(word)] == terms(word)


@pytest.mark.parametrize(
    ("query", "nearest"),
    [("larynx", "Laryngoscopy"), ("TPS", "Transjugular"), ("epl", "Epley")],
)
def test_an_unknown_word_gets_the_nearest_entries_first(chart, query, nearest):
    rows = [line for line in ask(chart, query).text.splitlines() if line.startswith("- ")]
    assert rows[0].startswith(f"- {nearest}")


def test_a_guess_is_never_passed_off_as_a_match(chart):
    notice, heading, *_ = ask(chart, "larynx").text.splitlines()
    assert notice.startswith("Nothing in this chart matches")
    assert heading == "Possibly related procedures:"


def test_an_embedding_model_ranks_entries_and_notes_when_there_is_one(chart):
    class Embedder:
        name = "two meanings"

        def __call__(self, texts):
            alike = ("canine", "spaniel", "pacemaker")
            meanings = [any(word in text.lower() for word in alike) for text in texts]
            return np.eye(384, dtype=np.float16)[np.array(meanings, int)]

    embedder = Embedder()
    engine = Engine(Reader(Extractor(), lambda: embedder))
    text = look_up(chart, (), Request(query="canine"), TODAY, engine).text
    assert text.splitlines()[2].startswith("- Pacemaker")
    assert "spaniel" in text and "Appetite" not in text
    assert "spaniel" not in ask(chart, "canine").text


def test_phrasing_beside_a_topic_adds_nothing(chart):
    assert ask(chart, "allergies, if convenient") == ask(chart, "allergies")
