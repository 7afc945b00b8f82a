"""An Observation's value, unit, reference range and flag."""

import re
from decimal import Decimal
from typing import NamedTuple

from medgate.fhir.resource import Resource
from medgate.fhir.wording import amount, joined, number, said, select, strings, unit, words

NORMAL_FLAGS = frozenset(
    {"", "normal", "negative", "not detected", "non-reactive", "susceptible"}
    | {"within normal limits", "wnl", "none"}
)

# HL7 v3 ObservationInterpretation.
_FLAGS = {
    "H": "high",
    "HH": "critically high",
    "HU": "very high",
    ">": "high",
    "L": "low",
    "LL": "critically low",
    "LU": "very low",
    "<": "low",
    "A": "abnormal",
    "AA": "critically abnormal",
    "N": "normal",
    "POS": "positive",
    "DET": "detected",
    "RR": "reactive",
    "R": "resistant",
    "NEG": "negative",
    "ND": "not detected",
    "NR": "non-reactive",
    "S": "susceptible",
}
# Better, worse, up and down say nothing of whether a result is normal.
_DIRECTIONS = frozenset("BWUD")
_SYSTOLIC, _DIASTOLIC = "8480-6", "8462-4"
_NUMBER = r"(?:1:)?(-?\d+(?:\.\d+)?)"  # A titre of 1:320 counts as 320.
_UNIT = r"(?:\s*[^\d\s,;:-][^\s,;]*)?"
VALUE = re.compile(rf"([<>]=?)?\s*{_NUMBER}{_UNIT}")
_BETWEEN = re.compile(rf"{_NUMBER}\s*(?:-|–|to)\s*{_NUMBER}{_UNIT}")
_BEYOND = re.compile(rf"([<>]=?|[≤≥])\s*{_NUMBER}{_UNIT}")


class Measurement(NamedTuple):
    value: str
    unit: str
    reference_range: str
    flag: str


def measurement(observation: Resource) -> Measurement:
    """What was found. Components are folded into the value, and blood pressure reads 120/80."""
    whole = single_measurement(observation)
    components = [part for part in select(observation, "component") if isinstance(part, dict)]
    if not components:
        return whole
    parts = [single_measurement(component) for component in components]
    flag = whole.flag or joined(part.flag for part in parts if part.flag not in NORMAL_FLAGS)
    by_code = {
        code: part
        for component, part in zip(components, parts, strict=True)
        for code in strings(component, "code.coding.code")
    }
    upper, lower = by_code.get(_SYSTOLIC), by_code.get(_DIASTOLIC)
    if len(parts) == 2 and upper and lower and upper.unit and upper.unit == lower.unit:
        ranges = "/".join(filter(None, [upper.reference_range, lower.reference_range]))
        return Measurement(f"{upper.value}/{lower.value}", upper.unit, ranges, flag)
    written = [
        f"{said(component, 'code')}: {joined([part.value, part.unit, _noted(part.flag)], ' ')}"
        for component, part in zip(components, parts, strict=True)
    ]
    value = joined([joined([whole.value, whole.unit], " "), *written])
    return Measurement(value, "", whole.reference_range, flag)


def _noted(flag: str) -> str:
    return "" if flag in NORMAL_FLAGS else f"({flag})"


def single_measurement(observation: Resource) -> Measurement:
    quantity = observation.get("valueQuantity")
    if isinstance(quantity, dict) and "value" in quantity:
        value, value_unit = amount(quantity), unit(quantity)
    else:
        value, value_unit = said(observation, "value[x]"), ""
    if not value and (reason := said(observation, "dataAbsentReason")):
        value = f"no value ({reason.lower()})"
    if not value and "hasMember" in observation:
        value = "a panel, whose results are listed apart"
    ranges = [found for found in select(observation, "referenceRange") if is_normal_range(found)]
    flag = _interpretation(observation)
    if not flag and ranges:
        # Ranges for different ages or sexes give a flag only where they agree.
        verdicts = {_against(value, value_unit, bounds) for bounds in ranges}
        flag = verdicts.pop() if len(verdicts) == 1 else ""
    return Measurement(value, value_unit, joined(map(words, ranges)), flag)


def is_normal_range(bounds: object) -> bool:
    kinds = set(strings(bounds, "type.coding.code"))
    return isinstance(bounds, dict) and (
        not kinds or bool(kinds & {"normal", "recommended", "therapeutic", "treatment"})
    )


def _interpretation(observation: Resource) -> str:
    if "interpretation" not in observation:
        return ""
    written = said(observation, "interpretation")
    codes = [*strings(observation, "interpretation.coding.code"), written]
    unknown = "" if _DIRECTIONS.intersection(codes) else written.lower()
    return next((_FLAGS[code] for code in codes if code in _FLAGS), unknown)


def _against(value: str, value_unit: str, bounds: Resource) -> str:
    measured = VALUE.fullmatch(value)
    units = {unit(end).lower() for end in select(bounds, "low") + select(bounds, "high")}
    if not measured or (value_unit and units - {"", value_unit.lower()}):
        return ""
    comparator, found = measured[1] or "", Decimal(measured[2])
    low, high, exclusive = limits_of(bounds)
    if high is not None and "<" not in comparator:
        at_limit_is_high = exclusive or comparator == ">"
        if found > high or (found == high and at_limit_is_high):
            return "high"
    if low is not None and ">" not in comparator:
        at_limit_is_low = exclusive or comparator == "<"
        if found < low or (found == low and at_limit_is_low):
            return "low"
    return "" if comparator or (low is None and high is None) else "normal"


def limits_of(bounds: Resource) -> tuple[Decimal | None, Decimal | None, bool]:
    """The low and high limits, and whether a value at the limit is already outside."""
    if "low" in bounds or "high" in bounds:
        return number(bounds.get("low")), number(bounds.get("high")), False
    text = said(bounds, "text")
    if between := _BETWEEN.fullmatch(text):
        return Decimal(between[1]), Decimal(between[2]), False
    if beyond := _BEYOND.fullmatch(text):
        limit, exclusive = Decimal(beyond[2]), beyond[1] in "<>"
        return (None, limit, exclusive) if beyond[1][0] in "<≤" else (limit, None, exclusive)
    return None, None, False
