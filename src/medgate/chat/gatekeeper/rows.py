"""One fact in a line of words, and a run of like facts folded into one row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from medgate.chat.gatekeeper.entries import Entry
from medgate.chat.gatekeeper.periods import Period
from medgate.chat.gatekeeper.reply import Piece, Row, fixed
from medgate.fhir.facts import Fact
from medgate.fhir.figures import is_identifier
from medgate.fhir.wording import joined

_PER_ROW = 12
_GOES_WITHOUT_SAYING = frozenset({"completed", "finished", "final", "available", "confirmed"})
_ALWAYS_WITH_STATUS = ("condition", "medication", "allergy")
_WITH_A_COURSE = (*_ALWAYS_WITH_STATUS, "care_plan", "care_team", "order")
_PEOPLE = ("attending_provider", "location", "prescriber", "performer", "author", "requester")
_UNSAID = ("record", "verification", "onset", "end_date", "relation", "category", "type")
_PHRASED = {
    **dict.fromkeys(("dosage", "condition", "setting", "description", "members"), "{}"),
    **dict.fromkeys(("reason", "chief_complaint"), "for {}"),
    "attending_provider": "seen by {}",
    "location": "at {}",
    "status_reason": "because: {}",
}
_OVER = frozenset(
    {"resolved", "inactive", "remission", "stopped", "completed", "cancelled", "revoked"}
    | {"not-taken", "not-done", "declined", "finished", "rejected", "do not give or do"}
)


@dataclass(frozen=True)
class Want:
    """How much of a topic is asked for."""

    modes: frozenset[str] = frozenset()
    period: Period | None = None
    how_many: int | None = None
    by_name: bool = False
    """The entries were named, and are not a whole topic, so they get their details."""
    is_alone: bool = False
    """So little else is asked for that there is room for its history."""
    is_crowded: bool = False
    """There is so much that each thing's latest should come before anything's history."""

    def any(self, *modes: str) -> bool:
        return not self.modes.isdisjoint(modes)

    @property
    def all_of_it(self) -> bool:
        is_bounded = self.period is not None and not self.any("latest", "first")
        return self.any("trend") or (self.any("all") and not self.any("latest")) or is_bounded


def is_current(fact: Fact) -> bool:
    """Whatever is not known to be over, since a drug of unknown status may still be taken."""
    if fact.status in _OVER or "refuted" in fact["verification"].lower():
        return False
    return bool(fact.status) or not (
        fact["end_date"] or fact["record"] in ("administered", "dispensed")
    )


def status_of(fact: Fact) -> str:
    doubt = fact["verification"].split("; ")[0].lower()
    doubt = "" if doubt in _GOES_WITHOUT_SAYING else doubt
    if doubt == "refuted":
        return "refuted (ruled out)"
    if fact.kind not in _WITH_A_COURSE and fact.status in _GOES_WITHOUT_SAYING:
        return ""
    unknown = "status not recorded" if fact.kind in _ALWAYS_WITH_STATUS else ""
    return joined([fact.status, doubt], ", ") or unknown


def describe(fact: Fact, with_people: bool = False) -> str:
    """Such as "Warfarin 5 MG: stopped; for Atrial fibrillation; prescribed 2019-07-17"."""
    kind = joined([fact["type"].replace("allergy", ""), fact["category"]], ", ")
    details = [
        _PHRASED.get(name, name.replace("_", " ") + ": {}").format(text)
        for name, text in fact.details.items()
        if name not in _UNSAID and (with_people or name not in _PEOPLE) and text != fact.name
    ]
    parts = [status_of(fact), kind if fact.kind in ("allergy", "coverage") else "", *details]
    name = fact.name if fact.unreadable else re.sub(r"^Unnamed care", "Care", fact.name)
    name = f"Goal, {name}" if fact["record"] == "goal" else name
    return joined([name, joined([*parts, _when(fact)])], ": ")


def dated_row(entries: Sequence[Entry], want: Want, with_people: bool = False) -> list[Row]:
    """The newest of a run in full, then the dates of as many of the others as are wanted."""
    newest, oldest = entries[0], ([entry for entry in entries if entry.fact.date] or entries)[-1]
    if want.any("first") and not want.any("latest"):
        entries = [oldest, *(entry for entry in reversed(entries) if entry is not oldest)]
    lead, others = entries[0], entries[1:]
    most = 0 if want.any("latest", "first") or not want.by_name else 3
    most = want.how_many - 1 if want.how_many else len(others) if want.all_of_it else most
    cited = [(lead, describe(lead.fact, with_people))]
    for entry in others[:most]:
        status = status_of(entry.fact)
        differs = f" ({status})" if status != status_of(lead.fact) else ""
        cited.append((entry, f"also {entry.fact.date or 'undated'}{differs}"))
    rows = chained(cited, lead.fact.name, lead_alone=want.is_crowded)
    if len(cited) < len(entries):
        word, far_end = ("first", oldest) if lead is newest else ("latest", newest)
        rows[-1] = with_count(rows[-1], len(entries), word, far_end)._replace(folds=True)
    return rows


def with_count(row: Row, count: int, word: str, entry: Entry) -> Row:
    """The row, then "(12 records; first 2019-07-17)"."""
    if any(entry.fact.date in piece.text for piece in row.line):
        return Row((*row.line, fixed(f" ({count} records)")), row.node_ids)
    day = Piece(entry.fact.date, entry.source, name=entry.fact.name, fact=entry.fact)
    ending = fixed(f" ({count} records; {word} "), day, fixed(")")
    return Row((*row.line, *ending), row.node_ids + entry.node_ids)


def chained(cited: Sequence[tuple[Entry, str]], name: str, lead_alone: bool = False) -> list[Row]:
    """Texts that each have their own citation, a dozen to a row. Later rows repeat the name."""
    # Only its name would tell a de-identifier that a value is a ZIP.
    rows, needs_name = [], len(cited) > 1 and is_identifier(name)
    for start, end in pairwise(
        [0, *range(1 if lead_alone else _PER_ROW, len(cited), _PER_ROW), None]
    ):
        part = cited[start:end]
        line = []
        for place, (entry, text) in enumerate(part):
            is_bare = (start or place) and not text.startswith(name)
            if is_bare and (not place or needs_name):
                text, is_bare = f"{name}{'' if place else ', continued'}: {text}", False
            piece = Piece(text, entry.source, name=name if is_bare else "", fact=entry.fact)
            line += [fixed("; " if place else "- "), piece]
        rows.append(Row(tuple(line), tuple(node for entry, _ in part for node in entry.node_ids)))
    return rows


def plain_row(entry: Entry, with_people: bool = False) -> Row:
    return chained([(entry, describe(entry.fact, with_people))], "")[0]


def _when(fact: Fact) -> str:
    ended = fact["end_date"] if fact["end_date"] != fact.date or fact.kind != "visit" else ""
    if fact.kind == "condition":
        onset = fact["onset"] and f"onset {fact['onset']}"
        is_dated = fact.date and not fact["onset"].startswith(fact.date)
        return joined(
            [onset, f"recorded {fact.date}" if is_dated else "", ended and f"ended {ended}"], ", "
        )
    if fact.kind == "family_history":
        return ""
    verbs = {"allergy": "recorded", "care_plan": "from", "care_team": "from", "coverage": "from"}
    verb = fact["record"] if fact.kind == "medication" else verbs.get(fact.kind, "on")
    began = (
        f"{verb} {fact.date}"
        if fact.date
        else f"{verb}, undated"
        if fact.kind == "medication"
        else ""
    )
    return joined([began, ended and f"until {ended}"], ", ")
