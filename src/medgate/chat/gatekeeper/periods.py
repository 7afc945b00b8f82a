"""The period that a request asks about, resolved against today."""

import re
from calendar import monthrange
from datetime import date, timedelta
from typing import NamedTuple

from medgate.fhir.dates import MONTHS

_SPELLED = "one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {word: place for place, word in enumerate(_SPELLED.split(), 1)}
_AMOUNTS = NUMBERS | {"a": 1, "an": 1, "couple of": 3, "few": 4, "several": 6, "eighteen": 18}
_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7}
_MONTHS_IN = {"m": 1, "q": 3, "y": 12, "decade": 120}

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_YEAR = r"(?:19|20)\d\d"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_CALENDAR = (
    rf"{_YEAR}[-/]\d\d?(?:[-/]\d\d?(?:t[\d:.+z-]+)?)?|\d\d?/\d\d?/(?:{_YEAR}|\d\d)|\d\d?/{_YEAR}"
    rf"|(?:{_DAY} )?{_MONTH}(?: {_DAY})?,?(?: of)? {_YEAR}"
)
_AMOUNT = rf"\d{{1,5}}|{'|'.join(_AMOUNTS)}"
_UNIT = r"(?:hour|hr|day|week|wk|month|mo|quarter|year|yr|decade)s?|[hdwmy]"
_OPENS = "since|after|from|between|starting"
_CLOSES = "before|until|till|through|to|prior to|up to|as of|by"
_LEAD = rf"(?:\b(?P<lead>{_OPENS}|{_CLOSES}|in|on|of|during|for|and|or|born(?: on| in)?|dob):? )?"
_PERIOD = re.compile(
    rf"{_LEAD}\b(?:(?P<calendar>{_CALENDAR})"
    rf"|(?P<year>{_YEAR})(?: ?[-–] ?(?P<last_year>{_YEAR}))?(?! ?(?:mg|mcg|ml|iu|unit|panel))"
    rf"|(?P<ago>{_AMOUNT}) ?(?P<ago_unit>{_UNIT}) ago"
    rf"|(?P<the>the )?(?P<back>last|past|previous|prior|preceding|recent|within)"
    rf" (?:(?P<amount>{_AMOUNT})[ -]?)?(?P<unit>{_UNIT})"
    rf"|this (?P<this>week|month|year)|(?P<yesterday>yesterday)"
    rf"|(?P<month>{_MONTH})(?: (?P<day>{_DAY}))?)\b"
)


class Period(NamedTuple):
    """Both days are included."""

    start: date = date.min
    end: date = date.max

    def holds(self, day: str) -> bool:
        """Whether a FHIR date, which may be only a month or a year, touches the period."""
        start, end = self.start.isoformat(), self.end.isoformat()
        return bool(day) and start[: len(day)] <= day <= end[: len(day)]


def days_back(days: float, today: date) -> Period:
    return Period(today - timedelta(min(-(-days // 1), today.toordinal() - 1)), today)


def find_period(text: str, today: date, birth_date: str = "") -> tuple[Period | None, str]:
    """The period that covers all those named, and the text without them."""
    starts, ends, rest = [], [], list(text)
    lowered = "".join(character.lower()[0] for character in text)
    for found in _PERIOD.finditer(lowered):
        lead = found["lead"] or ""
        period = _period(found, today)
        if period is None:
            continue
        rest[found.start() : found.end()] = " " * len(found[0])
        if lead.startswith(("born", "dob")) or (not lead and str(period.start) == birth_date):
            continue
        if found["back"] or found["this"] or not re.fullmatch(f"{_OPENS}|{_CLOSES}", lead):
            is_before = lead in ("before", "prior to")
            starts += [] if is_before else [period.start]
            ends.append(period.start if is_before else period.end)
        elif re.fullmatch(_OPENS, lead):
            is_one_period = lead == "from" and " to " not in lowered[found.end() :][:5]
            starts.append(period.end + timedelta(1) if lead == "after" else period.start)
            ends += [period.end] if is_one_period else []
        else:
            ends.append(
                period.start - timedelta(1) if lead in ("before", "prior to") else period.end
            )
    if not starts and not ends:
        return None, "".join(rest)
    return Period(min(starts, default=date.min), max(ends, default=date.max)), "".join(rest)


def _period(found: re.Match[str], today: date) -> Period | None:
    if found["calendar"]:
        return _calendar(found["calendar"])
    if found["year"]:
        return Period(
            date(int(found["year"]), 1, 1), date(int(found["last_year"] or found["year"]), 12, 31)
        )
    if found["month"]:
        # "May" and "March" are also words and names.
        if found["lead"] not in ("in", "since", "during", "before", "after") and not found["day"]:
            return None
        periods = (
            _calendar(f"{found['month']} {found['day'] or ''} {today.year - back}")
            for back in (0, 1)
        )
        return next((period for period in periods if period and period.start <= today), None)
    if found["ago"]:
        amount = _AMOUNTS.get(found["ago"]) or int(found["ago"])
        if found["lead"] in ("since", "after", "before", "until"):
            return Period(*[_back(amount, found["ago_unit"], today)] * 2)
        return Period(*(_back(amount + step, found["ago_unit"], today) for step in (1, -1)))
    if found["this"]:
        monday = today - timedelta(today.weekday())
        first = {"week": monday, "month": today.replace(day=1), "year": date(today.year, 1, 1)}
        return Period(first[found["this"]], today)
    if found["yesterday"]:
        return days_back(1, today)
    if not found["amount"] and len(found["unit"]) == 1:
        return None
    start = _back(_AMOUNTS.get(found["amount"]) or int(found["amount"] or 1), found["unit"], today)
    if found["back"] == "last" and not found["the"] and not found["amount"]:
        # "Last year" may mean the calendar's or the past twelve months, so it covers both.
        start = {"year": date(start.year, 1, 1), "month": start.replace(day=1)}.get(
            found["unit"], start
        )
    return Period(start, today)


def _back(amount: int, unit: str, today: date) -> date:
    months = _MONTHS_IN.get(unit.removesuffix("s")) or _MONTHS_IN.get(unit[0])
    if months is None:
        return days_back(amount * _DAYS_IN[unit[0]], today).start
    year, month = divmod(max(today.year * 12 + today.month - 1 - amount * months, 24), 12)
    return date(year, month + 1, min(today.day, monthrange(year, month + 1)[1]))


def _calendar(written: str) -> Period | None:
    """Numbers are year first, or else month first, unless the month would be past twelve."""
    digits = re.findall(r"\d+", re.sub(r"(?<=\d)t\d.*", "", written))
    year = int(digits.pop(0 if len(digits[0]) == 4 else -1))
    year += 0 if year > 99 else 2000 if year < 50 else 1900
    parts = [place for place, name in enumerate(MONTHS, 1) if name in written]
    parts += map(int, digits)
    month, *day = reversed(parts) if parts[0] > 12 else parts
    try:
        first = date(year, month, day[0] if day else 1)
    except ValueError:
        return None
    return Period(first, first if day else first.replace(day=monthrange(year, month)[1]))
