"""Results as series: the latest value, its flag, and the trend behind it."""

import re
from collections.abc import Sequence
from datetime import UTC, timedelta
from decimal import Decimal
from itertools import islice, pairwise, takewhile

from medgate.chat.gatekeeper.entries import Entry, grouped
from medgate.chat.gatekeeper.reply import Row, fixed
from medgate.chat.gatekeeper.rows import Want, chained, status_of
from medgate.fhir.facts import Fact
from medgate.fhir.results import NORMAL_FLAGS
from medgate.fhir.wording import joined

_CLOSE = timedelta(hours=48)
_RECENT_VALUES = 4
_TOO_MANY_TO_SCAN = 12
_LONGEST_COMMENT = 300
_LEADING_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?=$|/\d)")
# What LOINC adds to a name that a clinician would take for granted.
_ASSUMED = re.compile(
    r" \[[^\]]*\]| in (?:Serum or Plasma|Serum|Blood|Platelet poor plasma)(?= by |$)"
    r"| by (?:Automated count|Coagulation assay|Immunoassay|calculation)"
)


def is_abnormal(entry: Entry) -> bool:
    return entry.fact["flag"] not in NORMAL_FLAGS


def plain_name(test: str) -> str:
    return _ASSUMED.sub("", test)


def series_of(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Each test's results, newest first. The tests of one day are ordered abnormal first."""
    alike = grouped(
        entries,
        lambda entry: (entry.about, entry.fact.at, entry.fact.status, *entry.fact.details.values()),
    )
    distinct = (copies[0] for copies in alike)
    series = grouped(distinct, lambda entry: (entry.fact.name.lower(), entry.fact.codes[:1]))
    return sorted(series, key=lambda run: (run[0].fact.date, is_abnormal(run[0])), reverse=True)


def series_rows(series: Sequence[Entry], want: Want) -> list[Row]:
    shown, close = _chosen(series, want), _close_in_time(series)
    name = _name(series[0].fact, want)
    cited = [
        (entry, _value(entry.fact, entry in close, in_full=place == 0 or is_abnormal(entry)))
        for place, entry in enumerate(shown)
    ]
    marked = "" if shown[0] is series[0] else ", first" if want.any("first") else ", earlier"
    cited[0] = shown[0], f"{name}{marked}: {cited[0][1]}"
    rows = chained(cited, name, lead_alone=want.is_crowded)
    if len(shown) < len(series):
        rows[-1] = rows[-1]._replace(
            line=(*rows[-1].line, fixed(f" ({len(series)} in all)")), folds=True
        )
    is_cut_short = want.is_alone and len(series) > len(shown) == _TOO_MANY_TO_SCAN
    if want.any("extremes") or len(shown) > _TOO_MANY_TO_SCAN or is_cut_short:
        rows[1:1] = _extremes(series, name, close)
    return rows


def _chosen(series: Sequence[Entry], want: Want) -> list[Entry]:
    """The latest always means every value of that moment: one form may list several drugs."""
    latest = list(takewhile(lambda entry: entry.fact.at == series[0].fact.at, series))
    if not any(map(_has_value, latest)):
        latest += islice(filter(_has_value, series), 1)
    dated = [entry for entry in series if entry.fact.date] or series
    if want.any("first") and not want.any("trend"):
        earliest = [entry for entry in dated if entry.fact.at == dated[-1].fact.at]
        first = list(reversed(dated))[: want.how_many] if want.how_many else earliest
        return list(dict.fromkeys(first + latest))
    if want.how_many:
        return list(series[: want.how_many])
    if want.any("abnormal") and not want.any("latest") and any(map(is_abnormal, series)):
        abnormal = [entry for entry in series if is_abnormal(entry)]
        is_short = not (want.by_name or want.all_of_it)
        return list(dict.fromkeys(latest + abnormal[: 2 if is_short else None]))
    if want.any("extremes"):
        return latest
    if want.all_of_it:
        return list(series)
    if want.by_name and not want.any("latest", "current"):
        usual = _TOO_MANY_TO_SCAN if want.is_alone else _RECENT_VALUES
        return list(series[: max(usual, len(latest))])
    return latest


def _has_value(entry: Entry) -> bool:
    return not (entry.fact["value"] or "no value").startswith("no value")


def _close_in_time(series: Sequence[Entry]) -> set[Entry]:
    return {
        entry
        for later, earlier in pairwise(entry for entry in series if entry.fact.timed)
        if timedelta(0) < later.fact.at - earlier.fact.at <= _CLOSE
        for entry in (later, earlier)
    }


def _name(fact: Fact, want: Want) -> str:
    name = fact.name
    coded = next(iter(fact.synonyms), "")
    if coded and re.fullmatch(r"(?i)(loinc |snomed )?code|result|value|observation", name):
        name = coded
    return name if want.by_name else plain_name(name)


def _value(fact: Fact, with_time: bool, in_full: bool) -> str:
    notes = [fact["flag"], status_of(fact), fact["about"] and f"about {fact['about']}"]
    if in_full:
        notes += [fact["reference_range"] and f"range {fact['reference_range']}", fact["site"]]
        is_brief = len(fact["note"]) <= _LONGEST_COMMENT or not fact["value"]
        notes.append(fact["note"] if is_brief else "a long comment is in the source")
    when = fact.at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M") if with_time else fact.date
    parts = [fact["value"] or "no value", fact["unit"], joined(notes) and f"({joined(notes)})"]
    return " ".join(filter(None, [*parts, f"on {when}" if when else "(undated)"]))


def _extremes(series: Sequence[Entry], name: str, close: set[Entry]) -> list[Row]:
    """The lowest and highest of the values that share the latest's unit."""
    numbers = {
        entry: Decimal(found[0])
        for entry in series
        if entry.fact["unit"] == series[0].fact["unit"]
        and (found := _LEADING_NUMBER.match(entry.fact["value"]))
    }
    if len(numbers) < 2:
        return []
    ends = {
        f"{name}, lowest": min(numbers, key=numbers.__getitem__),
        "highest": max(numbers, key=numbers.__getitem__),
        "first": ([entry for entry in numbers if entry.fact.date] or series)[-1],
    }
    cited = [
        (entry, f"{word}: {_value(entry.fact, entry in close, False)}")
        for word, entry in ends.items()
    ]
    return chained(cited, name)
