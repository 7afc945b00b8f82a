"""Picks the charts that a search of all patients reads.

The indexes hold withheld text, so they only propose. A chart is picked for what it says as the
caller may have it, and one that is hidden, or matched only by what is hidden, takes no one's place.
"""

from collections.abc import Iterator
from functools import lru_cache
from heapq import heappop, heappush
from itertools import islice
from typing import NamedTuple

from medgate.fhir.chart import Chart
from medgate.fhir.derived import per_chart
from medgate.gate.passage import Passage, Permitted
from medgate.search.engine import Engine
from medgate.search.model import Filters
from medgate.search.passages import notes_of
from medgate.search.query import Query
from medgate.sources.interface import ChartSource
from medgate.store.index import StoredIndex, digest_of
from medgate.store.index_candidates import Candidates, score_of

READ_WHOLE = 30
"""So many charts are all searched, with no shortlist. The same goes for those not yet indexed."""
_FEWEST_PICKED, _MOST_PICKED = 10, 30
_MOST_PROPOSED = 2000
_KEPT_OPEN = 100
_ROUNDING = 9


class Indexes(NamedTuple):
    """One tenant's."""

    stored: StoredIndex
    candidates: Candidates
    engine: Engine


class Opened(NamedTuple):
    permitted: Permitted
    chart: Chart
    """As the caller may have it."""
    notes: set[int]
    """The numbers of those that pass the filters."""


class Cohort:
    def __init__(
        self, charts: ChartSource, indexes: Indexes, passage: Passage, filters: Filters
    ) -> None:
        self._charts, self._indexes, self._caller = charts, indexes, passage.caller

        @lru_cache(_KEPT_OPEN)
        def open_chart(patient_id: str) -> Opened | None:
            whole = charts.chart(passage.caller.tenant, patient_id)
            if not whole or not (permitted := passage.permitted(whole)):
                return None
            notes = notes_of(chart := passage.shape(permitted))
            wanted = {number for number, note in enumerate(notes) if filters.allow(note.fact)}
            return Opened(permitted, chart, wanted) if wanted else None

        self._open = open_chart

    def pick(self, query: Query, limit: int) -> tuple[list[Opened], bool]:
        """Also says whether any had to be left out for not being indexed."""
        caller = self._caller
        everyone = self._charts.patient_ids(caller.tenant)
        own = everyone if caller.patients is None else sorted(caller.patients)
        ids, is_partial = list(islice(own, READ_WHOLE + 1)), False
        if len(ids) > READ_WHOLE:
            outdated = (one.patient_id for one in self._indexes.stored.outdated() if one.patient_id)
            waiting = list(islice(filter(caller.reaches, outdated), _MOST_PROPOSED))
            ids = list(islice(filter(self._open, waiting), READ_WHOLE + 1))
            is_partial = len(ids) > READ_WHOLE or len(waiting) == _MOST_PROPOSED
            most = min(max(limit, _FEWEST_PICKED), _MOST_PICKED)
            ids[READ_WHOLE:] = islice(self._by_terms(query), most)
            ids += islice(self._by_vector(query), most)
        # Two ids may lead to one merged chart.
        found = {str(one.chart.patient_id): one for one in map(self._open, ids) if one}
        return [found[patient_id] for patient_id in sorted(found)], is_partial

    def _by_terms(self, query: Query) -> Iterator[str]:
        """The best first. Withholding lowers a score, so a chart waits until none can beat it."""
        _, candidates, engine = self._indexes
        weights = candidates.weights(query.terms)
        proposed = (one for one in candidates.by_terms(weights) if self._caller.reaches(one[0]))
        judged: list[tuple[float, int, str]] = []
        for patient_id, number, bound in islice(proposed, _MOST_PROPOSED):
            while judged and judged[0][:2] < (-round(bound, _ROUNDING), number):
                yield heappop(judged)[2]
            if not (opened := self._open(patient_id)):
                continue
            index, wanted = engine.index(opened.chart), opened.notes
            counts = {
                term: sum(
                    not wanted.isdisjoint(index.holders[at]) for at in index.passages_with(term)
                )
                for term in weights
            }
            if score := score_of(weights, counts):
                heappush(judged, (-round(score, _ROUNDING), number, patient_id))
        yield from (patient_id for *_, patient_id in sorted(judged))

    def _by_vector(self, query: Query) -> Iterator[str]:
        """A stored vector counts only where its passage is released word for word."""
        _, candidates, engine = self._indexes
        if (embedder := engine.reader.embedder()) is None:
            return
        nearest = candidates.by_vector(embedder.name, bytes(embedder([query.text])[0]))
        proposed, picked = (one for one in nearest if self._caller.reaches(one[0])), set()
        for patient_id, digest in islice(proposed, _MOST_PROPOSED):
            opened = None if patient_id in picked else self._open(patient_id)
            if opened and any(digest in _digests(opened.chart)[note] for note in opened.notes):
                picked.add(patient_id)
                yield patient_id


@per_chart
def _digests(chart: Chart) -> list[set[bytes]]:
    digest = lru_cache(None)(lambda passage: digest_of(passage.embedded))
    return [
        {digest(passage) for passage, _ in note.passages if passage.has_meaning}
        for note in notes_of(chart)
    ]
