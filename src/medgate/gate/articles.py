"""Picks the reference material that a search reads."""

from dataclasses import replace

from medgate.fhir.chart import Chart
from medgate.gate.passage import Passage
from medgate.search.engine import Engine
from medgate.search.index import stems_of_concept
from medgate.search.model import MOST_RESULTS, Filters
from medgate.search.passages import notes_of
from medgate.search.words import stems

_SHAPED_WHOLE = 100


def articles(
    passage: Passage, library: Chart, engine: Engine, query: str, filters: Filters
) -> Chart:
    """A large library would take minutes to de-identify, so only its likeliest documents are.

    A word that turns out to be masked picks no more of them than one that the library lacks.
    """
    permitted = passage.withhold(library)
    if not permitted.permit.needs_shaping or len(notes_of(permitted.chart)) <= _SHAPED_WHOLE:
        return passage.shape(permitted)
    asked = engine.read(query)
    renamed = (one for one in asked.seeds if one.written != stems_of_concept(one.concept))
    synonyms = {word for seed in renamed for word in seed.written}

    def held(chart: Chart) -> set[str]:
        return {word for word in asked.words if engine.index(chart).words.occurrences(word).size}

    words = held(permitted.chart) | synonyms
    while True:
        text = " ".join(one for one in query.split() if words.issuperset(stems(one)))
        found = (
            engine.search([permitted.chart], text, MOST_RESULTS, filters).results if text else []
        )
        keys = sorted(f"{one.metadata.resource_type}/{one.document_id}" for one in found)
        resources = {key: library.resources[key] for key in keys}
        documents = {key: library.documents[key] for key in keys if key in library.documents}
        likeliest = passage.withhold(replace(library, resources=resources, documents=documents))
        shaped = passage.shape(likeliest)
        if not (masked := words & held(likeliest.chart) - held(shaped)):
            return shaped
        words -= masked
