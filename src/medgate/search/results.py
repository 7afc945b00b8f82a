"""Writes out what was found, with its citations."""

from collections.abc import Collection

from medgate.extract import Entity
from medgate.fhir.chart import Chart
from medgate.fhir.facts import facts_of
from medgate.fhir.resource import key_of
from medgate.graph.sources import document_source, record_source, title_of
from medgate.search.fusion import Hit
from medgate.search.index import ChartIndex, Edge, Statement
from medgate.search.model import Citation, Link, Mention, Metadata, Quote, Result
from medgate.search.passages import Note, Passage

LONGEST_CONTENT = 20_000
_MOST_COPIES = 100


def result_of(chart: Chart, index: ChartIndex, hit: Hit, matched: Collection[str]) -> Result:
    note, passage = index.notes[hit.note], index.passages[hit.passage]
    found = index.entities[hit.passage]
    first = next((one.start for one in found if one.concept in matched), passage.start)
    cited = citation_of(chart, index, hit.passage, first, hit.note)
    content = _content(chart, note)
    patient = (
        facts_of(chart).get(key_of(chart.patient)) if chart.patient_id and chart.patient else None
    )
    return Result(
        document_id=cited.document_id,
        content=content[:LONGEST_CONTENT],
        content_truncated=len(content) > LONGEST_CONTENT,
        vector_score=round(hit.scores.get("vector", 0.0), 4),
        text_score=round(hit.scores.get("text", 0.0), 4),
        graph_score=round(hit.scores.get("graph", 0.0), 4),
        rrf_score=hit.rrf_score,
        source_methods=hit.methods,
        passage=Quote(passage.text, cited.pdf, cited.page, cited.title),
        entities=[_mention(index, passage, one, one.concept in matched) for one in found],
        relationships=[
            link_of(index, edge, stated, cited)
            for edge, stated in index.statements[hit.passage].items()
            if is_shown(edge)
        ],
        copies=[_id_of(index.notes[one]) for one in hit.copies[:_MOST_COPIES]],
        metadata=Metadata(
            patient_id=chart.patient_id,
            patient_name=patient.name if patient else "",
            resource_type=note.fact.key.partition("/")[0],
            title=title_of(note.fact),
            date=note.fact.date,
            reference_material=chart.patient_id is None,
        ),
    )


def citation_of(
    chart: Chart, index: ChartIndex, passage: int, offset: int, note: int | None = None
) -> Citation:
    """The page that holds an offset into a passage's section, by default in the newest note."""
    holder = index.notes[index.holders[passage][0] if note is None else note]
    wanted = index.passages[passage]
    attachment, page, start = next(place for one, place in holder.passages if one == wanted)
    if attachment is None:
        return Citation(_id_of(holder), *record_source(chart, holder.fact))
    source = document_source(chart, holder.fact, attachment, page, start + offset)
    return Citation(_id_of(holder), *source)


def is_shown(edge: Edge) -> bool:
    """A relationship that holds both ways is given once."""
    return edge.type != "CO_OCCURS_WITH" or edge.source < edge.target


def link_of(index: ChartIndex, edge: Edge, stated: Statement, cited: Citation) -> Link:
    source, kind, target = edge
    confidence, context = stated.relationship.confidence, stated.relationship.context
    source_id, target_id = index.entity_id(source), index.entity_id(target)
    return Link(source_id, source, kind, target_id, target, confidence, context, cited)


def _id_of(note: Note) -> str:
    return note.fact.key.partition("/")[2]


def _content(chart: Chart, note: Note) -> str:
    documents = chart.documents.get(note.fact.key, ())
    pages = [page for document in documents for page in document.pages]
    prose = {one.section: None for one, place in note.passages if place.attachment is None}
    return "\n\n".join(pages or prose)


def _mention(index: ChartIndex, passage: Passage, entity: Entity, matched: bool) -> Mention:
    _, start, end, _ = passage
    return Mention(
        index.entity_id(entity.concept),
        entity.text[: end - entity.start],
        entity.type,
        entity.concept,
        entity.start - start,
        min(entity.end, end) - start,
        entity.confidence,
        entity.negated,
        entity.uncertain,
        entity.historical,
        entity.experiencer,
        matched,
    )
