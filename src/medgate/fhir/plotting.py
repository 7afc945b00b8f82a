"""An Observation as numbers to plot, each with its own unit and reference range."""

import re
from dataclasses import dataclass

from medgate.fhir.resource import Resource
from medgate.fhir.results import VALUE, is_normal_range, limits_of, single_measurement
from medgate.fhir.wording import said, select, strings, unit

_PRESSURE = re.compile(r"(\d{2,3}) ?/ ?(\d{2,3})( ?mm ?\[?Hg\]?)?")
_PRESSURES = {"8480-6": "Systolic", "8462-4": "Diastolic"}


@dataclass(frozen=True)
class Figure:
    line: str
    """The component that it belongs to, such as "Systolic". Empty for the result's own value."""
    value: float
    comparator: str
    """Such as "<", where the true value lies beyond this one."""
    unit: str
    low: float | None
    high: float | None


def figures_of(observation: Resource) -> list[Figure]:
    figures = _figures("", observation)
    for part in select(observation, "component"):
        if isinstance(part, dict):
            known = (_PRESSURES.get(code) for code in strings(part, "code.coding.code"))
            figures += _figures(next(filter(None, known), said(part, "code")), part)
    return figures


def _figures(line: str, measured: Resource) -> list[Figure]:
    value, its_unit, *_ = single_measurement(measured)
    if found := VALUE.fullmatch(value):
        its_unit = its_unit or value[found.end(2) :].strip()
        return [
            Figure(line, float(found[2]), found[1] or "", its_unit, *_range(measured, its_unit))
        ]
    if (found := _PRESSURE.fullmatch(value)) and (
        found[3] or re.search(r"(?i)blood pressure|\bbp\b", said(measured, "code"))
    ):
        pair = zip(_PRESSURES.values(), found.groups(), strict=False)
        return [Figure(name, float(number), "", "mmHg", None, None) for name, number in pair]
    return []


def _range(measured: Resource, its_unit: str) -> tuple[float | None, float | None]:
    """None is drawn where several ranges disagree, or where it is in another unit."""
    ranges = [found for found in select(measured, "referenceRange") if is_normal_range(found)]
    units = {
        unit(end).lower() for one in ranges for end in select(one, "low") + select(one, "high")
    }
    limits = {limits_of(one)[:2] for one in ranges}
    if len(limits) != 1 or (its_unit and units - {"", its_unit.lower()}):
        return None, None
    low, high = (None if limit is None else float(limit) for limit in limits.pop())
    return low, high
