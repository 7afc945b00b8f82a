"""Finds the entries and note passages for each thing that a request names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from rapidfuzz.distance import OSA

from medgate.chat.gatekeeper.entries import TITLES, Entry, Index, index_of
from medgate.chat.gatekeeper.notes import mentions
from medgate.chat.gatekeeper.question import Subject, is_weak, word_of
from medgate.chat.gatekeeper.rows import Want, is_current
from medgate.chat.gatekeeper.vocabulary import Concept
from medgate.fhir.chart import Chart

_MEASURED = ("labs", "vitals", "assessments", "social_history", "reports")
_WITH_DRUGS = ("medications", "allergies", "alerts", "procedures", "devices", "assessments", "labs")
# Where a concept of each topic is itself recorded. Anywhere else, it is only mentioned.
_FOUND_IN = {
    "labs": (*_MEASURED, "procedures", "orders"),
    "vitals": _MEASURED,
    "medications": _WITH_DRUGS,
    "visits": ("visits",),
}
_ONE_ILLNESS = timedelta(30)
_SHORTEST_CLIPPING = 4
_SHORTEST_MISSPELLING = 7


@dataclass(frozen=True)
class Evidence:
    """What one subject found."""

    subject: Subject
    known: Concept
    """Its part that is from the vocabulary or the chart, or a blank."""
    want: Want
    main: Sequence[Entry]
    """What was asked for."""
    asides: Sequence[Entry]
    """Entries of other topics that give it as a reason."""
    related: Sequence[Entry]
    """What a clinician would check with it, such as the A1c with diabetes."""
    lacking: Sequence[str]
    """The topics in which it was sought and is not recorded."""
    in_notes: bool
    """Whether notes are to be searched as well."""
    words: Sequence[str] = ()
    """Those of the clause that named it."""


def matching(index: Index, subject: Subject, topics: Collection[str] = TITLES) -> list[Entry]:
    """The entries that are named so, or that mention it in a reason or another detail."""
    return [
        entry
        for alike in index.by_text
        if alike[0].topic in topics
        and all(part.names(alike[0].about) or part.names(alike[0].details) for part in subject)
        for entry in alike
    ]


def places_of(concept: Concept) -> Collection[str]:
    return _FOUND_IN.get(concept.topic, TITLES) if concept.label else TITLES


def findable_parts(chart: Chart, subject: Subject) -> list[Subject]:
    """The subject if anything holds it whole, or else those of its parts that can be looked for."""
    index = index_of(chart)

    def is_found(wanted: Subject) -> bool:
        return bool(matching(index, wanted) or mentions(chart, [wanted]))

    if (len(subject) == 1 and subject[0].topic) or is_found(subject):
        return [subject]
    if exact := [part for part in subject if part.topic]:
        return [(part,) for part in exact]
    return [(part,) for part in subject if not is_weak(part) and is_found((part,))]


def evidence_for(chart: Chart, subject: Subject, topics: Sequence[str], want: Want) -> Evidence:
    """`topics` are those named with the subject, as in "medications for diabetes"."""
    index = index_of(chart)
    known = next((part for part in subject if part.topic), Concept())
    scope = [topic for topic in topics if topic in TITLES and topic != "notes"]
    scoped = matching(index, subject, scope)
    main, asides = _main_and_asides(index, subject, known, scoped)
    related = [
        entry
        for other in known.related
        if other.topic in scope or not (scope or (main and want.any("latest", "first")))
        for entry in matching(index, (other,), [other.topic])
        if entry.topic != "medications" or scope or is_current(entry.fact)
        if not (want.period and entry.fact.kind == "result") or want.period.holds(entry.fact.date)
    ]
    if want.any("symptoms"):
        began = {entry.fact.at for entry in main if entry.topic == "problems" and entry.fact.date}
        related += [
            entry
            for entry in index.of("problems")
            if any(abs(entry.fact.at - onset) <= _ONE_ILLNESS for onset in began)
        ]
    is_only_mentioned = known.label and not any(known.names(entry.about) for entry in main)
    has_one_home = known.topic in ("problems", "medications") or is_only_mentioned
    sought = scope or ([known.topic] if has_one_home else [])
    is_recorded = any(entry.topic in sought for entry in main)
    is_narrative = known.topic in ("problems", "social_history", "") and not scoped
    lacks_reason = want.any("why") and not all(entry.fact["reason"] for entry in main[:1])
    return Evidence(
        subject,
        known,
        want,
        main,
        asides,
        related,
        lacking=[] if is_recorded else sought,
        in_notes="notes" in topics or not main or is_narrative or lacks_reason,
    )


def _main_and_asides(
    index: Index, subject: Subject, known: Concept, scoped: list[Entry]
) -> tuple[list[Entry], list[Entry]]:
    found = matching(index, subject)
    is_a_test = bool(known.label) and known.topic in ("labs", "vitals")
    if is_a_test:
        # "Calcium carbonate" bears on calcium, but "naproxen sodium" not on sodium.
        found = [
            entry
            for entry in found
            if entry.topic != "medications" or any(map(entry.about.startswith, known.phrases()))
        ]
    places = places_of(known)
    fitting = [entry for entry in found if entry.topic in places]
    named = [entry for entry in fitting if all(part.names(entry.about) for part in subject)]
    at_home = [entry for entry in named if is_a_test and entry.topic == known.topic]
    # "Blood pressure at all visits" is about the readings, whatever else it matches.
    main = list(dict.fromkeys(scoped + at_home)) or named or fitting
    if scoped:
        found = [entry for entry in named if entry.topic == "problems"]
    elif at_home:
        found = [entry for entry in found if entry.topic in (*_MEASURED, "medications")]
    results = [index.entries[key] for entry in main + named for key in index.parts_of(entry)]
    asides = [entry for entry in found if entry.fact["conclusion"] or not index.parts_of(entry)]
    return main + results, asides


def respelled(index: Index, part: Concept) -> Concept:
    """A word that no entry holds also stands for the chart's words that it clips or misspells."""
    word = word_of(part)
    if len(word) < _SHORTEST_CLIPPING or is_weak(part) or matching(index, (part,)):
        return part
    is_long = len(word) >= _SHORTEST_MISSPELLING
    # "Cardioverted" for "cardioversion".
    root = word[: max(_SHORTEST_MISSPELLING, len(word) - 2)]
    near = [
        f" {other} "
        for other in index.words
        if other.startswith(root) or (is_long and OSA.distance(word, other, score_cutoff=1) <= 1)
    ]
    return replace(part, found_as=part.found_as + near)
