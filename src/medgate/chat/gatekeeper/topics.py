"""Sets out the entries of one topic, whether all of them or those that were asked for by name."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from medgate.chat.gatekeeper.entries import TITLES, Entry, grouped
from medgate.chat.gatekeeper.periods import Period
from medgate.chat.gatekeeper.reply import Row, Section, shortened
from medgate.chat.gatekeeper.results import is_abnormal, series_of, series_rows
from medgate.chat.gatekeeper.rows import Want, dated_row, is_current, plain_row, with_count
from medgate.chat.gatekeeper.vocabulary import known

_TIMELESS = ("allergies", "family_history", "devices", "care_team", "coverage", "appointments")
_LASTING = ("problems", "medications", "care_plans")
_USUAL_VISITS = 10
_A_CROWD, _A_PAGEFUL = 40, 100
_FEW_THINGS = 8
_A_PAIR = 2
_ROWS_OUTSIDE_PERIOD = 4


def listing(topic: str, entries: Sequence[Entry], want: Want) -> list[Section]:
    """Never empty: with nothing to show, it says so."""
    name = TITLES[topic].lower()
    title = f"Matching {name}" if want.by_name else TITLES[topic]
    if not entries:
        return [Section(f"{title}: none recorded.")]
    if want.period is None or topic in _TIMELESS:
        return _sections(topic, title, entries, replace(want, period=None))
    within = [entry for entry in entries if is_within(entry, want.period)]
    if within:
        found = _sections(topic, f"{title} in that period", within, want)
        undated = {entry for entry in entries if not entry.fact.date}.difference(within)
        rest = Section(
            f"{title} with no date:",
            brief_rows(topic, [entry for entry in entries if entry in undated]),
        )
    else:
        found = [Section(f"{title}: none in that period.")]
        rest = Section("The latest outside that period:", brief_rows(topic, entries))
    most = _ROWS_OUTSIDE_PERIOD * (3 if topic == "labs" or want.by_name else 1)
    return [*found, shortened(rest, most, name)] if rest.rows else found


def brief_rows(topic: str, entries: Sequence[Entry], want: Want | None = None) -> list[Row]:
    """The latest of each thing, unless more is wanted, without headings."""
    sections = _sections(topic, "", entries, want or Want()) if entries else []
    return [row for section in sections for row in section.rows]


def is_within(entry: Entry, period: Period) -> bool:
    """A problem or a drug counts for as long as it lasted."""
    fact = entry.fact
    if period.holds(fact.date):
        return True
    if fact.date > period.end.isoformat() or entry.topic not in (*_LASTING, "visits"):
        return False
    still_going = entry.topic in _LASTING and is_current(fact)
    has_ended_since = fact["end_date"][:4].isdigit() and Period(period.start).holds(
        fact["end_date"]
    )
    return still_going or has_ended_since


def is_social(entry: Entry) -> bool:
    """Problem lists also hold employment and housing, which should not crowd out illness."""
    return known("social circumstances").names(entry.about)


def _sections(topic: str, title: str, entries: Sequence[Entry], want: Want) -> list[Section]:
    if topic in _LASTING:
        return _by_status(topic, title, entries, want)
    if topic == "visits":
        return [_visits(title, entries, want)]
    others = [entry for entry in entries if entry.fact.kind != "result"]
    runs = grouped(others, _sameness)
    series = series_of([entry for entry in entries if entry.fact.kind == "result"])
    if series and want.any("abnormal") and not (want.by_name or others):
        return _by_flag(title, series, want)
    is_crowded = len(entries) > _A_CROWD and len(runs) + len(series) > _FEW_THINGS
    want = replace(want, is_crowded=is_crowded, is_alone=len(runs) + len(series) <= _A_PAIR)
    written = [dated_row(run, want, with_people=want.by_name and not is_crowded) for run in runs]
    written += [series_rows(run, want) for run in series]
    # Taking turns, so that one long history cannot push the next thing off the page.
    rows = (
        chain(*zip_longest(*written))
        if is_crowded or len(entries) > _A_PAGEFUL
        else chain(*written)
    )
    count = f" ({len(others)} records)" if len(others) > len(runs) and not series else ""
    return [Section(f"{title}{count}:", [row for row in rows if row])]


def _by_flag(title: str, series: Sequence[Sequence[Entry]], want: Want) -> list[Section]:
    """A result that nothing judges is not thereby normal, so it is shown too."""
    flagged, unjudged = [], []
    for run in series:
        if any(map(is_abnormal, run)):
            flagged += series_rows(run, want)
        elif not run[0].fact["flag"]:
            unjudged += series_rows(run, Want())
    sections = [Section(f"{title} flagged abnormal:{'' if flagged else ' none.'}", flagged)]
    rest = Section(f"{title} that have no flag or range to judge them by:", unjudged)
    return [*sections, rest] if unjudged else sections


def _sameness(entry: Entry) -> object:
    """Entries fold into one row only if they would read alike but for their dates."""
    fact = entry.fact
    if entry.topic in ("allergies", "family_history"):
        return fact.key
    details = (text for name, text in fact.details.items() if name != "end_date")
    return entry.about, fact.status, *details


def _visits(title: str, visits: Sequence[Entry], want: Want) -> Section:
    if want.any("latest", "first") or want.how_many:
        dated = [visit for visit in visits if visit.fact.date] or visits
        word, ordered = ("earliest", dated[::-1]) if want.any("first") else ("latest", dated)
        that_day = [visit for visit in ordered if visit.fact.date == ordered[0].fact.date]
        shown = ordered[: want.how_many] if want.how_many else that_day
        rows = [plain_row(visit, with_people=True) for visit in shown]
        return Section(f"{title}, the {word} of {len(visits)}:", rows)
    runs = grouped(visits, _sameness)
    written = [dated_row(run, replace(want, by_name=True), with_people=True) for run in runs]
    rows = [row for turn in zip_longest(*written) for row in turn if row]
    section = Section(f"{title} ({len(visits)}):", rows)
    return section if want.all_of_it else shortened(section, _USUAL_VISITS, "all visits")


def _by_status(topic: str, title: str, entries: Sequence[Entry], want: Want) -> list[Section]:
    runs = grouped(entries, lambda entry: entry.fact.name.lower())
    if topic == "problems":
        runs.sort(key=lambda run: is_social(run[0]))
    write = _drug_rows if topic == "medications" else _problem_rows
    current: list[list[Row]] = []
    past: list[list[Row]] = []
    for run in runs:
        is_going = any(is_current(entry.fact) for entry in run)
        (current if is_going else past).append(write(run, want))
    heading = f"{title}, current:" if current else f"{title}: none is current."
    now = Section(heading, list(chain(*current)), is_vital=True)
    before = Section(f"{title}, not current:", list(chain(*past)))
    name = TITLES[topic].lower()
    if not past:
        return [now]
    if want.by_name or want.any("all") or want.any("current") == want.any("stopped"):
        return [now, before]
    if want.any("stopped"):
        # "Including discontinued" and "except discontinued" both want the current ones too.
        return [before, now]
    return [now, Section(f'({len(past)} not current: ask for "all {name}")')]


def _problem_rows(run: Sequence[Entry], want: Want) -> list[Row]:
    """A bout that is still going leads, even if a later one has ended."""
    going = [entry for entry in run[1:] if is_current(entry.fact)][:1]
    if going and not is_current(run[0].fact):
        rest = [entry for entry in run if entry is not going[0]]
        return [plain_row(going[0]), *dated_row(rest, want)]
    return dated_row(run, want if want.by_name else Want())


def current_orders(run: Sequence[Entry]) -> list[Entry]:
    """Of one drug's records, the newest for each dosage that is still in force."""
    in_force = (entry for entry in run if is_current(entry.fact))
    return [same[0] for same in grouped(in_force, lambda entry: entry.fact["dosage"])]


def _drug_rows(run: Sequence[Entry], want: Want) -> list[Row]:
    """Renewals fold away. A later stop is never hidden behind an order that is still active."""
    shown = current_orders(run)
    if not shown or (run[0].fact.at > shown[0].fact.at and run[0].fact.status != "completed"):
        shown.append(run[0])
    if want.by_name:
        dosages = {entry.fact["dosage"] for entry in shown} | {""}
        by_dosage = grouped(run, lambda entry: entry.fact["dosage"])
        shown += [same[0] for same in by_dosage if same[0].fact["dosage"] not in dosages]
    rows = [plain_row(entry, with_people=want.by_name) for entry in shown]
    if len(run) > len(shown):
        first = ([entry for entry in run if entry.fact.date] or run)[-1]
        rows[0] = with_count(rows[0], len(run), "first", first)
    return rows
