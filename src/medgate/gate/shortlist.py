"""Picks the charts that a search of all patients will read.

The indexes hold withheld text, so they only propose. A chart is picked for what it says as the
caller may have it, and one that is hidden, or matched only by what is hidden, takes no one's place.
"""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import islice

from medgate.fhir.chart import Chart
from medgate.fhir.derived import per_chart
from medgate.search.engine import Engine
from medgate.search.passages import notes_of
from medgate.search.query import Query
from medgate.store.index import digest_of
from medgate.store.index_candidates import Candidates, score_of

Released = Callable[[str], Chart | None]
"""A patient's chart as the caller may have it, if it holds any document that is wanted."""

MOST_PROPOSED = 2000
_ROUNDING = 9


def by_terms(
    candidates: Candidates,
    engine: Engine,
    query: Query,
    reaches: Callable[[str], bool],
    released: Released,
) -> Iterator[str]:
    """The best first. Withholding lowers a score, so a chart waits until no other can beat it."""
    weights = candidates.weights(query.terms)
    proposed = (one for one in candidates.by_terms(weights) if reaches(one[0]))
    judged: list[tuple[float, int, str]] = []
    for patient_id, number, bound in islice(proposed, MOST_PROPOSED):
        while judged and judged[0][:2] < (-round(bound, _ROUNDING), number):
            yield heappop(judged)[2]
        if (chart := released(patient_id)) and (
            score := score_of(weights, engine.index(chart).terms)
        ):
            heappush(judged, (-round(score, _ROUNDING), number, patient_id))
    yield from (patient_id for *_, patient_id in sorted(judged))


def by_vector(
    candidates: Candidates,
    engine: Engine,
    query: Query,
    reaches: Callable[[str], bool],
    released: Released,
) -> Iterator[str]:
    """A stored vector counts only where its passage is released word for word."""
    if (embedder := engine.reader.embedder()) is None:
        return
    nearest = candidates.by_vector(embedder.name, bytes(embedder([query.text])[0]))
    picked = set()
    for patient_id, digest in islice((one for one in nearest if reaches(one[0])), MOST_PROPOSED):
        chart = None if patient_id in picked else released(patient_id)
        if chart and digest in _digests(chart):
            picked.add(patient_id)
            yield patient_id


@per_chart
def _digests(chart: Chart) -> set[bytes]:
    passages = {passage for note in notes_of(chart) for passage, _ in note.passages}
    return {digest_of(passage.embedded) for passage in passages}
