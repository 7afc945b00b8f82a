"""Quotes notes: the passages that bear on a question, or whole notes without what they repeat."""

from collections.abc import Sequence
from itertools import groupby

from medgate.chat.gatekeeper.entries import Entry, index_of
from medgate.chat.gatekeeper.passages import (
    Passage,
    Wording,
    distinct,
    holding,
    passages_of,
    wordings_of,
)
from medgate.chat.gatekeeper.periods import Period
from medgate.chat.gatekeeper.question import Subject, word_of
from medgate.chat.gatekeeper.reply import Piece, Row, Section, counted, fixed
from medgate.chat.gatekeeper.rows import Want, plain_row
from medgate.fhir.chart import Chart
from medgate.fhir.wording import joined
from medgate.graph import Source
from medgate.graph.sources import document_source, title_of

MOST_PASSAGES = 200
_USUAL_NOTES = 2
_LONGEST_RUN = 500


def mentions(
    chart: Chart,
    subjects: Sequence[Subject],
    period: Period | None = None,
    oldest_first: bool = False,
) -> list[Wording]:
    # A long word is sought as a prefix, which could spell out a name letter by letter.
    names = "".join(f" {name} " for name in index_of(chart).identifying)
    safe = [
        subject
        for subject in subjects
        if not any(word_of(part) and part.found_as[0] in names for part in subject)
    ]
    wordings = holding(wordings_of(chart), safe) if safe else []
    if period:
        within = (
            [passage for passage in wording.passages if period.holds(passage.note.date)]
            for wording in wordings
        )
        wordings = [Wording(passages) for passages in within if passages]
    if oldest_first:
        earliest = (Wording(wording.passages[-1:]) for wording in wordings)
        wordings = sorted(earliest, key=lambda wording: wording.passages[0].note.at)
    return wordings


def quoted(chart: Chart, heading: str, wordings: Sequence[Wording], most: int) -> list[Section]:
    """Each wording once, from the newest note that holds it."""
    chosen = distinct(wordings, most + 1)
    rows = [_quotation(chart, wording) for wording in chosen[:most]]
    if len(chosen) > most:
        how = 'ask for it "in all notes"' if most < MOST_PASSAGES else "ask for a period"
        rows.append(Row((fixed(f"(Other passages match too: {how})"),)))
    return [Section(heading, rows)] if rows else []


def is_only_text(chart: Chart, entry: Entry) -> bool:
    """A note, or a report whose findings are nowhere but in its document."""
    has_findings = entry.fact["conclusion"] or index_of(chart).parts_of(entry)
    return entry.topic == "notes" or (
        bool(chart.documents.get(entry.fact.key)) and not has_findings
    )


def is_printout(note: Entry) -> bool:
    """A lab report's text mostly repeats results that are entries of their own."""
    return " lab " in note.about or " laboratory " in note.about


def whole_notes(chart: Chart, notes: Sequence[Entry], want: Want) -> list[Section]:
    """Newest first. What a note has in common with one above it is left out."""
    if not notes:
        return [Section("Notes: none recorded.")]
    sections = []
    if want.period and (within := [note for note in notes if want.period.holds(note.fact.date)]):
        notes = within
    elif want.period:
        sections, want = [Section("Notes: none in that period.")], Want(frozenset({"latest"}))
    notes = sorted(notes, key=is_printout)
    notes.sort(
        key=lambda note: (bool(passages_of(chart).get(note.fact.key)), note.fact.date), reverse=True
    )
    if want.any("first"):
        notes = sorted(notes, key=lambda note: (not note.fact.date, note.fact.at))
    that_day = sum(note.fact.date == notes[0].fact.date and not is_printout(note) for note in notes)
    usual = max(that_day, 1 if want.any("latest", "first") else _USUAL_NOTES)
    usual = len(notes) if want.all_of_it else usual
    shown, seen = notes[: want.how_many or usual], set[tuple[str, str]]()
    rows = [row for note in shown for row in note_rows(chart, note, seen)]
    heading = f"Notes, {len(shown)} of {len(notes)}:"
    if len(shown) < len(notes) and not want.any("latest", "first"):
        rows.append(Row((fixed('(For others, ask for "all notes", a period, or words to find)'),)))
    return [*sections, Section(heading, rows)]


def note_rows(chart: Chart, note: Entry, seen: set[tuple[str, str]]) -> list[Row]:
    """A note's sentences that are not yet in `seen`, which they then join."""
    passages = passages_of(chart).get(note.fact.key, [])
    fresh = [passage for passage in passages if (passage.heading, passage.text) not in seen]
    seen.update((passage.heading, passage.text) for passage in passages)
    title = plain_row(note, with_people=True)
    unread = [document.unread for document in chart.documents.get(note.fact.key, ())]
    if unread and not passages:
        title = title._replace(line=(*title.line, fixed(" (its text could not be read)")))
    elif len(fresh) < len(passages):
        repeated = counted(len(passages) - len(fresh), "repeated sentence")
        title = title._replace(line=(*title.line, fixed(f" ({repeated} left out)")))
    rows = [title]
    for (heading, source), run in groupby(fresh, lambda one: (one.heading, _source(chart, one))):
        texts = [""]
        for passage in run:
            if len(texts[-1]) > _LONGEST_RUN:
                texts.append("")
            gap = " " if texts[-1][-1:] in ".;:!?" else "; "
            texts[-1] = f"{texts[-1]}{gap}{passage.text}".strip()
        rows += [Row((fixed("  "), Piece(joined([heading, text], ": "), source))) for text in texts]
    return rows


def cite(chart: Chart, passage: Passage) -> Piece:
    return Piece(joined([passage.heading, passage.text], ": "), _source(chart, passage))


def _source(chart: Chart, passage: Passage) -> Source:
    return document_source(chart, passage.note, passage.attachment, passage.page, passage.offset)


def _quotation(chart: Chart, wording: Wording) -> Row:
    passage = wording.passages[0]
    copies = len({found.note.key for found in wording.passages}) - 1
    title = title_of(passage.note)
    line = [fixed("- "), Piece(joined([title, passage.note.date], " of "))]
    line += [fixed(f" (and {counted(copies, 'earlier note')}): " if copies else ": ")]
    node_ids = index_of(chart).entries[passage.note.key].node_ids
    return Row((*line, cite(chart, passage)), node_ids)
