"""A chart at a glance, with a pointer to each part that is cut short."""

from collections.abc import Collection, Sequence
from datetime import date

from medgate.chat.gatekeeper.changes import past_visits
from medgate.chat.gatekeeper.entries import TITLES, Entry, Index, index_of
from medgate.chat.gatekeeper.reply import Piece, Row, Section, fixed, shortened
from medgate.chat.gatekeeper.results import is_abnormal, series_of, series_rows
from medgate.chat.gatekeeper.rows import Want, is_current
from medgate.chat.gatekeeper.subjects import matching
from medgate.chat.gatekeeper.topics import brief_rows, is_social, listing
from medgate.chat.gatekeeper.vocabulary import known
from medgate.chat.gatekeeper.whole_topics import topic_sections
from medgate.fhir.chart import Chart
from medgate.graph import build_graph, get_patient

WHOLE_IN_OVERVIEW = ("problems", "medications", "allergies", "family_history")

_CURRENT = Want(frozenset({"current"}))
_KEY_RESULTS = {
    "labs": ("hemoglobin A1c", "creatinine", "eGFR", "hemoglobin", "LDL", "INR", "viral load"),
    "vitals": ("blood pressure", "heart rate", "oxygen saturation", "weight", "BMI"),
}
_MOST_PROBLEMS = 25
_MOST_ABNORMAL = 10
_MOST_ROWS = 6


def overview_sections(chart: Chart, shown: Collection[Entry], today: date) -> list[Section]:
    """`shown` are entries that the reply already holds."""
    index = index_of(chart)
    sections = _summary(chart) + _problems(index)
    for topic in ("medications", "allergies"):
        sections += topic_sections(chart, topic, _CURRENT, today)
    directives = matching(index, (known("advance directives"),), ("orders", "notes", "alerts"))
    warnings = [entry for entry in index.of("alerts") + directives if is_current(entry.fact)]
    sections += _brief("Alerts and directives:", "alerts", list(dict.fromkeys(warnings)))
    sections += _results(index, shown)
    concluded = [entry for entry in index.of("reports") if entry.fact["conclusion"]]
    sections += _brief("Reports:", "reports", concluded, most=2)
    devices = [entry for entry in index.of("devices") if is_current(entry.fact)]
    sections += _brief("Devices:", "devices", devices)
    relatives = topic_sections(chart, "family_history", Want(), today)
    sections += relatives[:1] if index.of("family_history") else relatives
    return sections + listing("visits", past_visits(chart, today), Want(frozenset({"latest"})))


def standing_sections(chart: Chart, today: date) -> list[Section]:
    """What is current, for a request that was not understood."""
    index = index_of(chart)
    sections = _problems(index) + listing("medications", index.of("medications"), _CURRENT)
    sections += topic_sections(chart, "allergies", _CURRENT, today)[:1]
    sections += _brief("Vital signs, the latest of each:", "vitals", index.of("vitals"), most=10)
    sections += listing("visits", past_visits(chart, today), Want(frozenset({"latest"})))
    return [section._replace(is_vital=False, is_spare=True) for section in sections if section.rows]


def _brief(
    heading: str, topic: str, entries: Sequence[Entry], most: int = _MOST_ROWS
) -> list[Section]:
    section = Section(heading, brief_rows(topic, entries))
    return [shortened(section, most, TITLES[topic].lower())] if entries else []


def _summary(chart: Chart) -> list[Section]:
    """A patient imported from a graph file may come with one."""
    patient = get_patient(build_graph(chart), id=chart.patient_id or "")
    if patient is None or not patient.value("summary") or not patient.sources:
        return []
    line = (fixed("- "), Piece(str(patient.value("summary")), patient.sources[0]))
    return [Section("Summary on record:", [Row(line, (patient.id,))])]


def _problems(index: Index) -> list[Section]:
    problems = index.of("problems")
    if any(is_current(entry.fact) and not is_social(entry) for entry in problems):
        now, *rest = listing("problems", problems, _CURRENT)
        return [shortened(now, _MOST_PROBLEMS, "problems"), *rest]
    sections = listing("problems", problems, Want())
    return [shortened(section, _MOST_ROWS, "problems") for section in sections]


def _results(index: Index, shown: Collection[Entry]) -> list[Section]:
    series = series_of([entry for entry in index.of("labs", "vitals") if entry not in shown])
    flagged = [run for run in series if any(map(is_abnormal, run))]
    rows = [row for run in flagged for row in series_rows(run, Want(frozenset({"abnormal"})))]
    abnormal = shortened(Section("Abnormal results:", rows), _MOST_ABNORMAL, "abnormal results")
    sections = [abnormal] if rows else []
    others = [entry for run in series if not any(map(is_abnormal, run)) for entry in run]
    for topic, labels in _KEY_RESULTS.items():
        key = {entry for label in labels for entry in matching(index, (known(label),), [topic])}
        chosen = [entry for entry in others if entry in key or (not key and entry.topic == topic)]
        sections += _brief(f"Some {TITLES[topic].lower()}, the latest of each:", topic, chosen)
    return sections
