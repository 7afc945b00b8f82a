"""`GetPatientConditions` and `GetPatientRecords`: filter the released records, then page them."""

import base64
from collections.abc import Sequence
from datetime import datetime
from hashlib import blake2b
from itertools import accumulate, takewhile

import msgspec

from medgate.errors import InvalidInputError
from medgate.fhir.chart import Chart
from medgate.fhir.facts import Fact
from medgate.gate.release import Release
from medgate.mcp.arguments import Listing, ListingOfKind
from medgate.mcp.call import Call
from medgate.mcp.kinds import TYPES_OF_KIND, place_of, records_of
from medgate.mcp.matching import matcher
from medgate.mcp.rows import Data, bundle, pages_of, status_of, table

PAGE_TEXT_CHARACTERS = 100_000
"""A page ends with the document that takes its text past this."""


def conditions(call: Call, asked: Listing) -> Release[Data]:
    return _list(call, asked, "condition")


def records(call: Call, asked: ListingOfKind) -> Release[Data]:
    return _list(call, asked, asked.kind)


def _list(call: Call, asked: Listing, kind: str) -> Release[Data]:
    def page(chart: Chart) -> Data:
        matching = _filtered(chart, records_of(chart, kind), asked)
        query = (chart.patient_id, kind, asked.text, asked.status, asked.since, asked.until)
        left = matching
        if asked.cursor:
            last = _place_behind(asked.cursor, query)
            left = [fact for fact in matching if place_of(fact) < last]
        shown = _fitting(chart, left[: asked.limit])
        data: Data = {"total": len(matching)}
        if len(shown) < len(left):
            data["nextCursor"] = _cursor(shown[-1], query)
        if asked.format == "fhir":
            return data | {"bundle": bundle(chart, [fact.key for fact in shown])}
        return data | table(chart, shown)

    if asked.since and asked.until and asked.since[: len(asked.until)] > asked.until:
        call.refuse(InvalidInputError("`since` is later than `until`."))
    brief = kind == "condition" and asked.format != "fhir"
    return call.read(asked.patient_id, page, TYPES_OF_KIND[kind], brief)


def _filtered(chart: Chart, facts: Sequence[Fact], asked: Listing) -> Sequence[Fact]:
    if asked.since or asked.until:
        facts = [fact for fact in facts if _touches(fact.date, asked.since, asked.until)]
    if asked.status:
        statuses = {status.strip() for status in asked.status.lower().split(",")}
        facts = [fact for fact in facts if not statuses.isdisjoint(status_of(fact).split(", "))]
    if asked.text:
        matches = matcher(asked.text)
        facts = [fact for fact in facts if matches(fact, pages_of(chart, fact))]
    return facts


def _touches(day: str, since: str, until: str) -> bool:
    """Any of the three may be only a month or a year."""
    return bool(day) and since[: len(day)] <= day and day[: len(until)] <= until


def _fitting(chart: Chart, facts: Sequence[Fact]) -> Sequence[Fact]:
    if not any(fact.key in chart.documents for fact in facts):
        return facts
    sizes = accumulate(sum(map(len, pages_of(chart, fact))) for fact in facts)
    return facts[: 1 + len(list(takewhile(lambda size: size < PAGE_TEXT_CHARACTERS, sizes)))]


def _cursor(last: Fact, query: object) -> str:
    """It names the last record shown, so it holds nothing that was not released.

    Unlike an offset, it skips and repeats nothing when records or consents change meanwhile.
    """
    written = msgspec.json.encode([_digest(query), last.at, last.key])
    return base64.urlsafe_b64encode(written).decode()


def _place_behind(cursor: str, query: object) -> tuple[datetime, str]:
    try:
        written = base64.urlsafe_b64decode(cursor)
        digest, at, key = msgspec.json.decode(written, type=tuple[str, datetime, str])
        if digest == _digest(query) and at.tzinfo:
            return at, key
    except (ValueError, msgspec.DecodeError):
        pass
    raise InvalidInputError("The cursor is not from a call with this patient and these filters.")


def _digest(query: object) -> str:
    return blake2b(msgspec.json.encode(query), digest_size=6).hexdigest()
