"""FHIR's date, dateTime and instant, which may be as vague as a year."""

from datetime import UTC, date, datetime

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_EARLIEST_IN_YEAR = "0001-01-01"


def moment(written: object) -> datetime | None:
    """The first instant that a FHIR date covers, for ordering. None if it is not a date."""
    if not isinstance(written, str) or not written:
        return None
    try:
        parsed = datetime.fromisoformat(written + _EARLIEST_IN_YEAR[len(written) :])
    except ValueError:
        return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def years_between(born: date, then: date) -> int:
    return then.year - born.year - ((then.month, then.day) < (born.month, born.day))
