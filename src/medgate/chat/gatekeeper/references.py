"""Diseases that fit a complaint, kept apart from the patient's own facts."""

import re
from collections.abc import Iterable, Sequence

from medgate.chat.gatekeeper.entries import index_of
from medgate.chat.gatekeeper.notes import cite, is_printout
from medgate.chat.gatekeeper.other_names import names_no_one
from medgate.chat.gatekeeper.passages import passages_of
from medgate.chat.gatekeeper.plan import Plan
from medgate.chat.gatekeeper.question import Question
from medgate.chat.gatekeeper.reply import Piece, Row, Section, fixed
from medgate.chat.gatekeeper.results import is_abnormal, plain_name, series_of
from medgate.chat.gatekeeper.rows import is_current
from medgate.chat.gatekeeper.topics import is_social
from medgate.fhir.chart import Chart
from medgate.graph import DiseaseReference, build_graph
from medgate.graph.diseases import Fit, fitting_rare_diseases, fitting_references
from medgate.graph.findings import Finding, findings_in
from medgate.graph.phenotypes import phenotypes, telling_terms

_MOST_REFERENCES, _MOST_RARE, _MOST_PASSAGES = 3, 5, 2
_MOST_FINDINGS, _LONGEST_READ = 60, 20_000
_ENOUGH_FOR_RARE = 3
"""Unasked, a rare disease is named only if it has so many of the complaint's findings."""
_OWN = "Reference knowledge that may fit. These are not this patient's facts or diagnoses:"
_RARE = (
    "Reference knowledge: rare diseases with such findings, by Orphanet and the Human Phenotype"
    " Ontology. These are not this patient's facts or diagnoses, and common causes are likelier:"
)


def reference_sections(
    chart: Chart, library: Iterable[Chart], question: Question, plan: Plan
) -> list[Section]:
    """A disease must have a finding of the request. The more of the chart's it has, the higher."""
    is_asked = "references" in plan.topics
    has_subjects = any(clause.subjects for clause in question.clauses)
    if not is_asked and not ("overview" in plan.topics and has_subjects):
        return []
    recorded = _recorded(chart)
    asked = (
        _asked(question) if has_subjects else [one for one in recorded if one.term or one.concept]
    )
    shelves = {
        node.id: (node, shelf)
        for shelf in library
        for node in build_graph(shelf).nodes.values()
        if isinstance(node, DiseaseReference) and node.sources
    }
    fits = fitting_references([node for node, _ in shelves.values()], asked, recorded)
    own = [fit for fit in fits if _shared(fit, asked)][:_MOST_REFERENCES]
    rare = fitting_rare_diseases(asked, recorded, _MOST_RARE)
    rare = [fit for fit in rare if is_asked or _shared(fit, asked) >= _ENOUGH_FOR_RARE]
    sections = [
        Section(_OWN, [_own_row(fit, shelves[fit.disease.id][1]) for fit in own], is_asked),
        Section(_RARE, [_rare_row(fit) for fit in rare], is_asked),
    ]
    nothing = [Section("No reference matches.")] * is_asked
    return [section for section in sections if section.rows] or nothing


def _shared(fit: Fit, asked: Sequence[Finding]) -> int:
    return len({*fit.findings} & {*asked})


def _asked(question: Question) -> list[Finding]:
    """A loose word counts only if it names something, and could name no one."""
    telling = {word.lower() for clause in question.clauses for word in clause.telling}
    return [
        finding
        for finding in findings_in(question.text[:_LONGEST_READ])
        if finding.term
        or finding.concept
        or ((word := finding.words[0]) in telling and names_no_one(word))
    ][:_MOST_FINDINGS]


def _recorded(chart: Chart) -> list[Finding]:
    """Abnormal results, current problems, and what the latest note states."""
    index = index_of(chart)
    results = [run[0] for run in series_of(index.of("labs")) if is_abnormal(run[0])]
    problems = [one for one in index.of("problems") if is_current(one.fact) and not is_social(one)]
    names = [f"{one.fact['flag']} {plain_name(one.fact.name)}" for one in results]
    names += [re.sub(r" \(\w+\)$", "", one.fact.name) for one in problems]
    latest = [note.fact.key for note in index.of("notes") if not is_printout(note)][:1]
    pages = [page for key in latest for one in chart.documents.get(key, ()) for page in one.pages]
    noted = findings_in("\n\n".join(pages)[:_LONGEST_READ])
    found = findings_in(".\n\n".join(names)) + [one for one in noted if one.term or one.concept]
    return list({one.term or one.name: one for one in found}.values())[: 2 * _MOST_FINDINGS]


def _own_row(fit: Fit, shelf: Chart) -> Row:
    """With the sentences that hold the most of its findings."""
    node = fit.disease
    wanted = {*telling_terms(" ".join(f"{one.name} {' '.join(one.words)}" for one in fit.findings))}
    passages = passages_of(shelf).get(node.fact.key, []) if node.fact else []
    shares = {one: len(wanted & {*telling_terms(f"{one.heading} {one.text}")}) for one in passages}
    body = [one for one in passages if one.text != node.label]
    best = sorted(body, key=lambda one: -shares[one])[:_MOST_PASSAGES]
    line = [fixed("- "), Piece(node.label, None if best else node.sources[0])]
    for place, passage in enumerate(best):
        line += [fixed(" … " if place else ": "), cite(shelf, passage)]
    return Row(tuple(line), (node.id,))


def _rare_row(fit: Fit) -> Row:
    names = phenotypes().names
    has = ", ".join(names[one.term].lower() for one in fit.findings if one.term in names)
    ending = (fixed(": may have "), Piece(has)) if has else ()
    return Row((fixed("- "), Piece(fit.disease.label), fixed(f" ({fit.disease.id})"), *ending))
