"""Answers one request from one chart."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache

from medgate.chat.gatekeeper.changes import at_visit, change_sections
from medgate.chat.gatekeeper.entries import TITLES, index_of
from medgate.chat.gatekeeper.evidence import evidence_sections
from medgate.chat.gatekeeper.finishing import finished
from medgate.chat.gatekeeper.nearest import nearest_sections
from medgate.chat.gatekeeper.note_evidence import nearest_notes
from medgate.chat.gatekeeper.overview import WHOLE_IN_OVERVIEW, overview_sections, standing_sections
from medgate.chat.gatekeeper.paging import page_of
from medgate.chat.gatekeeper.plan import Plan, plan_for
from medgate.chat.gatekeeper.question import MAX_SUBJECTS, Question, read_question
from medgate.chat.gatekeeper.references import reference_sections
from medgate.chat.gatekeeper.reply import (
    Piece,
    Reply,
    Row,
    Section,
    counted,
    fixed,
    without_repeats,
)
from medgate.chat.gatekeeper.request import Request
from medgate.chat.gatekeeper.rows import chained, plain_row
from medgate.chat.gatekeeper.standing import banner
from medgate.chat.gatekeeper.subjects import matching
from medgate.chat.gatekeeper.vocabulary import known
from medgate.chat.gatekeeper.whole_topics import topic_sections
from medgate.fhir.chart import Chart
from medgate.fhir.wording import said
from medgate.graph import TraversalPath, build_graph, get_traversal_path
from medgate.search.engine import Engine

_DEMOGRAPHICS = {"marital status": "maritalStatus", "language": "communication.language"}


def look_up(
    chart: Chart,
    library: Iterable[Chart],
    request: Request,
    today: date,
    engine: Engine | None = None,
) -> Reply:
    """Cited facts, with real names and dates: the caller de-identifies each piece not `fixed`."""
    index, engine = index_of(chart), engine or _plain_engine()
    patient = index.patient.fact if index.patient else None
    question = read_question(request, index.names, today, patient["birth_date"] if patient else "")
    plan = plan_for(chart, question, request.topics, today)
    sections = _sections(chart, question, plan, today, engine)
    sections += nearest_sections(chart, plan.doubts, sections, engine)
    sections += without_repeats(nearest_notes(chart, plan, engine), sections)
    if plan.is_adrift:
        sections += without_repeats(standing_sections(chart, today), sections)
    sections += reference_sections(chart, library, question, plan)
    rows = [*_opening(chart, plan, today), *page_of(sections, question.page)]
    if any(row.folds for row in rows):
        rows.append(Row((fixed('For the records behind a count, ask for "all" of that item.'),)))
    rows += _gaps(chart)
    lines = tuple(tuple(finished(chart, piece, today) for piece in row.line) for row in rows)
    node_ids = tuple(dict.fromkeys(node_id for row in rows for node_id in row.node_ids))
    return Reply(lines, node_ids, _traversal(chart, node_ids))


@cache
def _plain_engine() -> Engine:
    return Engine()


def _sections(
    chart: Chart, question: Question, plan: Plan, today: date, engine: Engine
) -> list[Section]:
    covered = WHOLE_IN_OVERVIEW if "overview" in plan.topics else ()
    sections = evidence_sections(chart, plan, {*plan.topics, *covered}, engine)
    if question.is_cut:
        sections.insert(0, Section(f"Only {MAX_SUBJECTS} of the things named were looked for."))
    if "changes" in plan.topics:
        sections += change_sections(chart, question.period, today)
    if "overview" in plan.topics:
        shown = {entry for found in plan.evidence for entry in (*found.main, *found.related)}
        overview = overview_sections(chart, shown, today)
        sections = without_repeats(sections, overview) + overview
    for topic, want in plan.topics.items():
        if topic in TITLES and (topic not in covered or want.any("all", "stopped")):
            sections += topic_sections(chart, topic, want, today)
    if "visits" in plan.topics and not plan.evidence:
        # The latest results already carry their dates, so only other topics are repeated.
        only = plan.topics.keys() - {"labs", "vitals", "notes"} if len(plan.topics) > 1 else ()
        sections += at_visit(chart, plan.topics["visits"], only, today)
    return sections


def _opening(chart: Chart, plan: Plan, today: date) -> list[Row]:
    """The patient in outline when that is asked for, and always a death."""
    patient, rows = index_of(chart).patient, []
    if "overview" in plan.topics or "demographics" in plan.topics:
        opening, who, freshness = banner(chart, today)
        who = who._replace(source=patient.source, fact=patient.fact) if patient else who
        rows.append(Row((opening, who, freshness), patient.node_ids if patient else ()))
    if patient and "demographics" in plan.topics:
        told = {name: said(chart.patient, path) for name, path in _DEMOGRAPHICS.items()}
        text = "; ".join(f"{name}: {value}" for name, value in told.items() if value)
        rows += chained([(patient, text)], "") if text else []
    if patient and (died := patient.fact["deceased"]):
        day = died if died[0].isdigit() else "no recorded date"
        when = Piece(f"on {day}", patient.source, fact=patient.fact)
        caution = fixed('. "Current" and "active" are as last recorded.')
        rows.append(Row((fixed("The patient died "), when, caution)))
        if "demographics" in plan.topics:
            rows += map(plain_row, matching(index_of(chart), (known("a record of death"),)))
    return rows


def _gaps(chart: Chart) -> list[Row]:
    """What is in the chart but could not be read, and what may not be in it yet."""
    entries = index_of(chart).entries
    attached = (chart.documents[key] for key in chart.documents.keys() & entries.keys())
    gaps = {
        "attachment": sum(bool(document.unread) for held in attached for document in held),
        "malformed record": sum(entry.fact.unreadable for entry in entries.values()),
    }
    unread = " and ".join(counted(count, noun) for noun, count in gaps.items() if count)
    notice = fixed(f"{unread} in this chart could not be read, and may hold more.")
    importing = fixed(
        "An import has not finished, or the source sent only part of this chart,"
        " so it may be incomplete."
    )
    return [Row((notice,))] * bool(unread) + [Row((importing,))] * chart.incomplete


def _traversal(chart: Chart, node_ids: Sequence[str]) -> TraversalPath:
    """From the patient, by way of each result's or procedure's visit. References stand apart."""
    graph, wanted = build_graph(chart), set(node_ids)
    through = ("RESULTED_IN", "PERFORMED")
    visits = [edge.source for edge in graph.edges if edge.type in through and edge.target in wanted]
    path = get_traversal_path(graph, [chart.patient_id or "", *visits, *node_ids])
    return path._replace(nodes=tuple(dict.fromkeys([*path.nodes, *node_ids])))
