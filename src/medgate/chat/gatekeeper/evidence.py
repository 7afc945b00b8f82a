"""Sets out what a request's subjects found, and says plainly what they did not."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from medgate.chat.gatekeeper.entries import TITLES, Entry, index_of
from medgate.chat.gatekeeper.note_evidence import note_sections
from medgate.chat.gatekeeper.notes import is_only_text, mentions, whole_notes
from medgate.chat.gatekeeper.plan import Plan
from medgate.chat.gatekeeper.reply import Section, shortened
from medgate.chat.gatekeeper.rows import Want
from medgate.chat.gatekeeper.topics import brief_rows, listing
from medgate.fhir.chart import Chart
from medgate.search.engine import Engine

_SHORT_LISTS = ("allergies", "family_history", "devices")
_ASIDE_ROWS = 3


def evidence_sections(
    chart: Chart, plan: Plan, whole: Collection[str], engine: Engine
) -> list[Section]:
    """`whole` are the topics that the reply goes on to list in full."""
    sections = [Section(notice) for notice in _notices(chart, plan)]
    by_want: dict[Want, list[Entry]] = defaultdict(list)
    for found in plan.evidence:
        by_want[replace(found.want, by_name=True)] += found.main
    for want, entries in by_want.items():
        for topic, named in _by_topic(chart, entries).items():
            if topic != "notes" and (topic not in whole or topic not in _SHORT_LISTS):
                sections += listing(topic, named, want)
            if documents := [entry for entry in named if is_only_text(chart, entry)]:
                is_meant = plan.notes_asked_for or any(one.known.topic for one in plan.evidence)
                sections += whole_notes(chart, documents, want if is_meant else Want())
    shown = {entry for found in plan.evidence for entry in found.main}
    asides = {entry for found in plan.evidence for entry in found.asides} - shown
    for topic, entries in _by_topic(chart, asides).items():
        name = TITLES[topic].lower()
        section = Section(f"Mentioned under {name}:", brief_rows(topic, entries))
        sections.append(shortened(section, _ASIDE_ROWS, f"{name} for it"))
    related = {entry for found in plan.evidence for entry in found.related} - shown - asides
    for topic, entries in _by_topic(chart, related).items():
        if topic not in whole or topic not in ("problems", "medications"):
            sections.append(
                Section(f"Related {TITLES[topic].lower()}:", brief_rows(topic, entries))
            )
    return sections + note_sections(chart, plan, engine)


def _by_topic(chart: Chart, entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Topics in their usual order, each newest first."""
    by_topic = {topic: list[Entry]() for topic in TITLES}
    for entry in index_of(chart).in_order(entries):
        by_topic[entry.topic].append(entry)
    return {topic: found for topic, found in by_topic.items() if found}


def _notices(chart: Chart, plan: Plan) -> list[str]:
    """Never in the request's own words: de-identified, those would confirm a guessed name."""
    missing: dict[str, list[str]] = defaultdict(list)
    for found in plan.evidence:
        label = found.known.label or "what was asked for"
        if not (found.main or found.asides or mentions(chart, [found.subject])):
            missing["Not recorded in this chart"].append(label)
        elif found.lacking or not found.main:
            topics = " or ".join(TITLES[topic].lower() for topic in dict.fromkeys(found.lacking))
            where = f"Not recorded under {topics}" if topics else "Found only in notes"
            missing[where] += (
                [label] if found.known.label or (found.lacking and not found.main) else []
            )
    notices = [
        f"{where}: {', '.join(dict.fromkeys(labels))}."
        for where, labels in missing.items()
        if labels
    ]
    is_answered = bool(plan.evidence or plan.topics)
    words = [part for subject in plan.unmatched for part in subject if not part.topic]
    is_phrasing = is_answered and all(part.is_plain for part in words)
    if plan.unmatched and not is_phrasing and not plan.topics.keys() & {"overview", "references"}:
        part = "some of the request's words" if is_answered else "what was asked for"
        notices.append(f"Nothing in this chart matches {part}, at least by that name.")
    return notices
