"""Brings the stored indexes of a chart up to date. It may be cut off and run again at any point."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from medgate.extract import Extraction
from medgate.fhir.chart import Chart
from medgate.fhir.wording import strings
from medgate.search.embedding import Embedder
from medgate.search.index import ChartIndex
from medgate.search.passages import DOCUMENT_TYPES, Note, notes_of
from medgate.search.reader import Reader
from medgate.store.charts import StoredCharts
from medgate.store.index import LIBRARY, Stamped, StoredIndex, digest_of
from medgate.store.index_writer import ChartChangedError, ChartWriter, Derived

Advance = Callable[[float], None]
"""Told each share of a chart that is done."""

_BATCH_PASSAGES = 1000
_ADDRESSES = ("content.attachment.url", "presentedForm.url", "content.url")


@dataclass(frozen=True)
class Indexer:
    charts: StoredCharts
    index: StoredIndex
    reader: Reader

    def extract(self, stamped: Stamped, advance: Advance = lambda _: None) -> None:
        """Passages, entities and words. A document whose text is the same is left alone."""
        chart, writer = self._documents_of(stamped), ChartWriter(self.index, stamped)
        notes, stored = notes_of(chart), writer.documents()
        digests = {note.fact.key: self._digest(note) for note in notes}
        current = {key for key, one in stored.items() if one.digest == digests.get(key)}
        changed = [note for note in notes if note.fact.key not in current]
        with suppress(ChartChangedError):
            found: dict[str, Extraction] = {}
            for batch in _batches(changed):
                found |= (new := self.reader.extractions(_sections(batch)))
                writer.replace([self._derived(note, digests[note.fact.key], new) for note in batch])
                advance(len(batch) / len(changed))
            terms: dict[str, int] = {}
            if stamped.patient_id != LIBRARY:
                found |= self.reader.extractions(_sections(notes) - found.keys())
                terms = ChartIndex(chart, found).terms()
            leans = any(strings(one, at) for one in chart.resources.values() for at in _ADDRESSES)
            writer.finish(stored.keys() - digests.keys(), terms, leans)
        advance(0 if changed else 1)

    def embed(
        self, stamped: Stamped, embedder: Embedder, advance: Advance = lambda _: None
    ) -> None:
        """Each distinct passage and entity text once, whichever chart had it first."""
        writer, model = ChartWriter(self.index, stamped), embedder.name
        waiting = {key for key, one in writer.documents().items() if one.model != model}
        notes = notes_of(self._documents_of(stamped)) if waiting else []
        batches = list(_batches([note for note in notes if note.fact.key in waiting])) or [[]]
        with suppress(ChartChangedError):
            for batch in batches:
                texts = {passage.embedded for note in batch for passage, _ in note.passages}
                for found in self.reader.extractions(_sections(batch)).values():
                    texts |= {one.text.lower() for one in found.entities if one.type != "TEMPORAL"}
                missing = writer.without_vectors(model, texts)
                new = dict(zip(missing, map(bytes, embedder(missing)), strict=True))
                keys = [note.fact.key for note in batch]
                writer.add_vectors(model, keys, new, is_last=batch is batches[-1])
                advance(1 / len(batches))

    def _documents_of(self, stamped: Stamped) -> Chart:
        """The chart without its other resources, which are slow to read and hold no notes."""
        tenant, wanted = self.index.tenant, stamped.patient_id or None
        charts = (
            [self.charts.part(tenant, wanted, DOCUMENT_TYPES)]
            if wanted
            else self.charts.library(tenant)
        )
        for chart in charts:
            # The id of a record that was merged away gives its survivor's chart.
            if chart and (chart.source, chart.patient_id) == (stamped.source, wanted):
                kinds = tuple(f"{kind}/" for kind in DOCUMENT_TYPES)
                kept = {key: one for key, one in chart.resources.items() if key.startswith(kinds)}
                return replace(chart, resources=kept)
        return Chart(wanted, stamped.source, "", {})

    def _digest(self, note: Note) -> bytes:
        parts = [(passage.text, passage.context, *place) for passage, place in note.passages]
        return digest_of(repr(parts), self.index.recipe)

    def _derived(self, note: Note, digest: bytes, found: dict[str, Extraction]) -> Derived:
        sections = [
            (one.section, at, found[one.section]) for one, at in note.passages if not one.start
        ]
        return Derived(note.fact.key, digest, sections, {one.embedded for one, _ in note.passages})


def _sections(notes: Sequence[Note]) -> set[str]:
    return {passage.section for note in notes for passage, _ in note.passages}


def _batches(notes: Sequence[Note]) -> Iterator[list[Note]]:
    batch, size = [], 0
    for note in notes:
        batch.append(note)
        size += len(note.passages)
        if size >= _BATCH_PASSAGES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
