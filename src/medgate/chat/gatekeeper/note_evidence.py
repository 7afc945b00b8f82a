"""What the notes say of each thing asked for: stated, doubted, denied, or said of someone else."""

from collections import defaultdict
from collections.abc import Sequence

from medgate.chat.gatekeeper.likeness import likeness
from medgate.chat.gatekeeper.notes import MOST_PASSAGES, mentions, quoted
from medgate.chat.gatekeeper.other_names import names_no_one
from medgate.chat.gatekeeper.passages import Wording, wordings_of
from medgate.chat.gatekeeper.periods import Period
from medgate.chat.gatekeeper.plan import Plan
from medgate.chat.gatekeeper.reply import Section
from medgate.chat.gatekeeper.rows import Want
from medgate.chat.gatekeeper.subjects import Evidence
from medgate.extract import Entity, Extractor
from medgate.fhir.chart import Chart
from medgate.search.engine import Engine
from medgate.search.model import EVERYTHING, Filters

_HEADINGS = {
    "linked": "Notes that give a reason or an effect",
    "stated": "Mentioned in notes, and not denied",
    "uncertain": "Uncertain in notes",
    "of_others": "Said in notes of a relative or someone else, not of the patient",
    "denied": "Denied or ruled out in notes",
}
_USUAL_PASSAGES, _PASSAGES_ON_REQUEST, _CONTRARY_PASSAGES = 4, 8, 2
_MOST_SEARCHES, _MOST_QUERY_WORDS, _SEARCH_DEPTH = 3, 30, 30
_NEAR_PASSAGES, _NEAR_ENOUGH = 3, 0.35


def note_sections(chart: Chart, plan: Plan, engine: Engine) -> list[Section]:
    sought = [found for found in plan.evidence if found.in_notes]
    sections, seen = [], set[tuple[str, Wording]]()
    for place, found in enumerate(sought):
        want = found.want if plan.notes_asked_for else Want()
        most = max(1, min(_USUAL_PASSAGES, _PASSAGES_ON_REQUEST // len(sought)))
        if plan.notes_asked_for:
            most = MOST_PASSAGES if want.all_of_it else _PASSAGES_ON_REQUEST
        wordings = mentions(chart, [found.subject], want.period, oldest_first=want.any("first"))
        is_by_date = want.any("first", "latest") or (found.main and not plan.notes_asked_for)
        if len(wordings) > most and not is_by_date and place < _MOST_SEARCHES:
            wordings = _best_first(chart, wordings, found.words, want.period, engine)
        by_stance = _by_stance(wordings, found, engine.reader.extractor)
        for order, stance in enumerate(sorted(by_stance, key=list(_HEADINGS).index)):
            fresh = [wording for wording in by_stance[stance] if (stance, wording) not in seen]
            room = min(most, _CONTRARY_PASSAGES) if order and not want.all_of_it else most
            seen.update((stance, wording) for wording in fresh[:room])
            label = f" ({found.known.label})" if found.known.label else ""
            sections += quoted(chart, f"{_HEADINGS[stance]}{label}:", fresh, room)
    if sought and plan.notes_asked_for and not sections:
        when = " in that period" if sought[0].want.period else ""
        return [Section(f"No note{when} mentions it.")]
    return sections


def nearest_notes(chart: Chart, plan: Plan, engine: Engine) -> list[Section]:
    """For words that nothing holds: the likest sentence of each passage that a search finds."""
    found = list[Wording]()
    lost = [doubt for doubt in plan.doubts if doubt.outcome == "lost" or plan.notes_asked_for]
    for clause, want, _ in lost[:_MOST_SEARCHES]:
        for passage in _searched(chart, clause.words, want.period, engine)[:_NEAR_PASSAGES]:
            held = [one for one in wordings_of(chart) if one.passages[0].text in passage]
            if held:
                scores = likeness(
                    clause.words,
                    clause.telling,
                    [one.written for one in held],
                    engine.reader.embedder(),
                )
                found += [held[scores.argmax()]] if scores.max() >= _NEAR_ENOUGH else []
    sections = quoted(chart, "Possibly related notes:", list(dict.fromkeys(found)), len(found))
    return [section._replace(is_spare=True) for section in sections]


def _searched(
    chart: Chart, words: Sequence[str], period: Period | None, engine: Engine
) -> list[str]:
    """The passages that the fused search finds, best first."""
    query = " ".join(filter(names_no_one, words[:_MOST_QUERY_WORDS]))
    filters = Filters(since=str(period.start), until=str(period.end)) if period else EVERYTHING
    results = engine.search([chart], query, _SEARCH_DEPTH, filters).results if query else []
    return [" ".join(result.passage.text.split()) for result in results]


def _best_first(
    chart: Chart,
    wordings: Sequence[Wording],
    words: Sequence[str],
    period: Period | None,
    engine: Engine,
) -> list[Wording]:
    """The newest, and then as the search ranks them. It orders, and never leaves one out."""
    passages = _searched(chart, words, period, engine)

    def rank(wording: Wording) -> int:
        holders = (at for at, text in enumerate(passages) if wording.passages[0].text in text)
        return next(holders, len(passages))

    return [wordings[0], *sorted(wordings[1:], key=rank)]


def _by_stance(
    wordings: Sequence[Wording], found: Evidence, extractor: Extractor
) -> dict[str, list[Wording]]:
    """A sentence that only repeats an entry's name comes last among its kind."""
    facts = [entry.fact for entry in (*found.main, *found.asides)]
    restated = {text.lower() for fact in facts for text in (fact.name, fact["chief_complaint"])}
    by_stance = defaultdict(list)
    repeats = {one: one.passages[0].text.lower().rstrip(".") in restated for one in wordings}
    for wording in sorted(wordings, key=repeats.__getitem__):
        # In "left knee pain", it is the last word that is affirmed or denied.
        spans = wording.spans_of(found.subject[-1])
        stances = map(_stance, extractor.extract(wording.written, spans).entities)
        stance = min(stances, key=list(_HEADINGS).index, default="stated")
        if stance == "stated" and found.want.any("why") and _is_linked(wording, spans, extractor):
            stance = "linked"
        by_stance[stance].append(wording)
    return by_stance


def _stance(entity: Entity) -> str:
    if entity.experiencer != "patient":
        return "of_others"
    return "denied" if entity.negated else "uncertain" if entity.uncertain else "stated"


def _is_linked(wording: Wording, spans: Sequence[tuple[int, int]], extractor: Extractor) -> bool:
    read = extractor.extract(wording.written)
    ends = [
        read.entities[end]
        for link in read.relationships
        if link.type in ("TREATS", "CAUSES")
        for end in (link.source, link.target)
    ]
    return any(entity.start < end and start < entity.end for entity in ends for start, end in spans)
