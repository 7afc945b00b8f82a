"""Times one feature on each clinic, and prints it as a row of a Markdown table."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from bench.speed import clinic
from bench.speed.homes import forget

Call = Callable[[], object]

_WAKING_PATIENT = 0
_COLUMNS = [("small", "100"), ("large", "10,000"), ("ratio", "Ratio"), ("long", "Long chart")]


class Patient(NamedTuple):
    id: str
    given: str
    family: str

    @classmethod
    def numbered(cls, number):
        return cls(clinic.id_of(number), *clinic.name_of(number))

    @property
    def name(self):
        return f"{self.given} {self.family}"


class Feature(NamedTuple):
    name: str
    prepare: Callable[[Any, Patient], Call]
    """From one clinic's interface and a patient to the call. Only the call is timed."""
    of_one_patient: bool = True


class Ratio(NamedTuple):
    value: float
    of: str


@dataclass
class Run:
    homes: Mapping[str, Path]
    only: str
    presidio: str | None
    ratios: list[Ratio] = field(default_factory=list)
    """Of each one-patient call, 10,000 patients against 100."""
    verdicts: list[str] = field(default_factory=list)

    def __post_init__(self):
        self.patients = cycle(range(_WAKING_PATIENT + 1, clinic.TIMED_PATIENTS))

    def table(self, title, features, interfaces, patients=7, repeats=3, more=None):
        """`interfaces` are by clinic. `more` is a last column: its title, and what fills it."""
        cells = "first / again" if repeats else "a process each"
        titles = [f"{title}: ms, {cells}", *(name for _, name in _COLUMNS)]
        heading(*titles, *(more[:1] if more else ()))
        for feature in features:
            if re.search(self.only, feature.name, re.IGNORECASE):
                medians = self._medians(feature, interfaces, patients, repeats)
                if feature.of_one_patient:
                    pairs = zip(medians["large"], medians["small"], strict=True)
                    medians["ratio"] = [large / small for large, small in pairs]
                    self.ratios.append(Ratio(max(medians["ratio"]), f"{title}, {feature.name}"))
                figures = (_figures(medians.get(key, ()), key) for key, _ in _COLUMNS)
                row(feature.name, *figures, *([more[1]()] if more else ()))

    def judge(self, what, value, target):
        verdict = "met" if value <= target else "MISSED"
        self.verdicts.append(f"| {what} | {value:.2f} | {target} | {verdict} |")

    def _medians(self, feature, interfaces, patients, repeats):
        """The clinics take turns, so that a slow moment falls on both."""
        turns = []
        for turn in range(patients if feature.of_one_patient else 1):
            number = next(self.patients)
            turns += [(name, number) for name in ("small", "large")[:: 1 if turn % 2 else -1]]
        if feature.of_one_patient:
            turns.append(("long", clinic.LONG))
            for interface in interfaces.values() if repeats else ():
                feature.prepare(interface, Patient.numbered(_WAKING_PATIENT))()
        first, again = defaultdict(list), defaultdict(list)
        for name, number in turns:
            forget(self.homes[name], number if feature.of_one_patient else None)
            call = feature.prepare(interfaces[name], Patient.numbered(number))
            first[name].append(milliseconds(call))
            again[name] += [milliseconds(call) for _ in range(repeats)]
        return {name: [median(one) for one in (first[name], again[name]) if one] for name in first}


def milliseconds(call):
    started = time.perf_counter()
    call()
    return (time.perf_counter() - started) * 1000


def heading(*titles):
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def rounded(value):
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}"


def peak_megabytes(process_id):
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024


def _figures(values, column):
    return " / ".join(f"{one:.2f}" if column == "ratio" else rounded(one) for one in values)
