"""Searches charts as they are given. Whatever is to be withheld must be gone from them already."""

from collections.abc import Collection, Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from medgate.extract import Extractor
from medgate.fhir.chart import Chart
from medgate.search.copies import Matches
from medgate.search.embedding import Embedder
from medgate.search.entity_graph import EntityGraph
from medgate.search.fusion import fuse
from medgate.search.graph_ranker import by_graph
from medgate.search.index import ChartIndex
from medgate.search.model import EVERYTHING, METHODS, Filters, Method, Results, Subgraph
from medgate.search.passages import notes_of, unread_in
from medgate.search.query import Query, read_query
from medgate.search.rankers import Pool, Scored, by_text, by_vector, in_sense, weights_of
from medgate.search.reader import Reader
from medgate.search.results import result_of

_EMBEDDED_ON_DEMAND = 500
"""The most passages of documents that still await their vectors, for which a search will wait."""
_ALIKE = 0.55


class Engine:
    """Threads may share one. With no arguments it ranks by text and graph."""

    def __init__(self, reader: Reader | None = None) -> None:
        self.reader = reader or Reader(Extractor())
        self._indexes: WeakKeyDictionary[Chart, ChartIndex] = WeakKeyDictionary()

    def index(self, chart: Chart) -> ChartIndex:
        if (index := self._indexes.get(chart)) is None:
            sections = {one.section for note in notes_of(chart) for one, _ in note.passages}
            index = self._indexes[chart] = ChartIndex(chart, self.reader.extractions(sections))
        return index

    def read(self, query: str) -> Query:
        return read_query(query, self.reader.extractor)

    def search(
        self,
        charts: Sequence[Chart],
        query: str,
        limit: int = 10,
        filters: Filters = EVERYTHING,
        methods: Collection[Method] = METHODS,
    ) -> Results:
        asked = self.read(query)
        told = partial(
            Results,
            charts_pending=any(chart.incomplete for chart in charts),
            unread=sum(map(unread_in, charts)),
        )
        if not (charts := [chart for chart in charts if notes_of(chart)]):
            return told([], vectors_pending=False)
        pool = Pool([self.index(chart) for chart in charts], filters)
        weights = weights_of(pool, asked.words)
        evidence = by_graph(pool, asked, weights)
        text, covered = by_text(pool, weights, evidence.synonyms if "graph" in methods else {})
        both: dict[Method, Scored] = {"text": text, "graph": evidence.scored}
        rankers = {method: scored for method, scored in both.items() if method in methods}
        ready = [False] * len(charts)
        if "vector" in methods and (embedder := self.reader.embedder()):
            ready, vector = self._embed(embedder, charts), embedder([asked.text])[0]
            hints = list(rankers.values())
            rankers["vector"], cosines = by_vector(pool, vector.astype(np.float32), ready, hints)
            if "text" in methods and all(ready):
                rankers["text"] = in_sense(text, cosines)
        stances = evidence.stances * ("graph" in methods)
        terms = {index: {*asked.words, *met} for index, met in evidence.concepts.items()}
        matches = Matches(terms, covered + evidence.scored.passages)
        hits = fuse(pool, matches, rankers, stances, limit) if rankers else []
        results = [
            result_of(charts[hit.chart], index, hit, evidence.concepts[index])
            for hit in hits
            for index in [pool.indexes[hit.chart]]
        ]
        return told(results, vectors_pending="vector" in methods and not all(ready))

    def graph(self, chart: Chart) -> EntityGraph:
        return EntityGraph(chart, self.index(chart))

    def related(self, chart: Chart, query: str, top_k: int = 10, max_depth: int = 2) -> Subgraph:
        """The entities that a query names or resembles, and those that they lead to."""
        asked, index, seeds = self.read(query), self.index(chart), {}
        names = [name for seed in asked.seeds for name in seed.names]
        if (embedder := self.reader.embedder()) and self._embed(embedder, [chart])[0]:
            written = sorted(
                {
                    (one.text.lower(), concept)
                    for concept, mentions in index.mentions.items()
                    for _, one in mentions
                    if one.type != "TEMPORAL"
                }
            )
            vectors = self.reader.vectors(embedder, [text for text, _ in written])
            cosines = vectors.astype(np.float32) @ embedder([asked.text])[0].astype(np.float32)
            alike = [at for at in np.argsort(cosines, kind="stable") if cosines[at] >= _ALIKE]
            seeds = {written[at][1]: min(float(cosines[at]), 1.0) for at in alike}
        seeds |= dict.fromkeys(sorted(one for name in names for one in index.kinds_of(name)), 1.0)
        return self.graph(chart).around(seeds, top_k, max_depth)

    def _embed(self, embedder: Embedder, charts: Sequence[Chart]) -> list[bool]:
        """Which charts have vectors. That depends on whole documents, never on what was cut."""
        waiting = [self._waiting(embedder, chart) for chart in charts]
        ready = [not count or sum(waiting) <= _EMBEDDED_ON_DEMAND for count in waiting]
        for chart, is_ready in zip(charts, ready, strict=True):
            if is_ready and (index := self.index(chart)).vectors is None:
                texts = [passage.embedded for passage in index.passages]
                vectors = self.reader.vectors(embedder, texts).astype(np.float32)
                vectors[[not passage.has_meaning for passage in index.passages]] = 0
                index.vectors = vectors
        return ready

    def _waiting(self, embedder: Embedder, chart: Chart) -> int:
        index, memory = self.index(chart), self.reader.memory
        if index.is_embedded or memory is None:
            return 0
        notes = {note.fact.key: note for note in index.notes}
        keys = memory.unembedded(embedder.name, chart.source, notes)
        index.is_embedded = not keys
        return len({passage for key in keys for passage, _ in notes[key].passages})
