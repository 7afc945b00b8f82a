"""Gives the policy's masks what they need: pseudonyms, a date shift and the de-identifier."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from weakref import WeakKeyDictionary

from medgate import deid
from medgate.fhir.chart import HANDLE_PUBLIC_LENGTH, Chart
from medgate.fhir.dates import moment
from medgate.policy.caller import Caller
from medgate.policy.permit import Permit
from medgate.policy.shape import Masks, deidentified
from medgate.store.pseudonyms import PREFIX, Pseudonyms, recipient_of

DeidentifierFor = Callable[[Sequence["deid.Known"]], "deid.Deidentifier"]

_HANDLE, _SHIFT = "handle", "shift"
_PSEUDONYM_LENGTH = len(PREFIX) + 32
_LONGEST_SHIFT_DAYS = 365
_SHAPES_KEPT_PER_CHART = 8


class Shaper:
    def __init__(self, pseudonyms: Pseudonyms, deidentifier_for: DeidentifierFor) -> None:
        self._pseudonyms = pseudonyms
        self.deidentifier_for = deidentifier_for
        self._shaped: WeakKeyDictionary[Chart, dict[object, Chart]] = WeakKeyDictionary()

    def shape(self, caller: Caller, whole: Chart, permit: Permit, permitted: Chart) -> Chart:
        """The permitted chart as it may leave. Identifiers are known from the `whole` one."""
        if not permit.needs_shaping:
            return permitted
        key = (recipient_of(caller), permit.fingerprint, permit.deidentify, permit.now.date())
        kept = self._shaped.setdefault(whole, {})
        if (shaped := kept.get(key)) is None:
            if len(kept) >= _SHAPES_KEPT_PER_CHART:
                kept.clear()
            shaped = kept[key] = self._masked(caller, whole, permit)
        return shaped

    def patient_behind(self, caller: Caller, pseudonym: str) -> str | None:
        if len(pseudonym) != _PSEUDONYM_LENGTH or not pseudonym.startswith(PREFIX):
            return None
        return self._pseudonyms.patient_behind(caller, pseudonym, "Patient/")

    def patient_by_handle(self, caller: Caller, public_handle: str) -> str | None:
        if len(public_handle) != HANDLE_PUBLIC_LENGTH:
            return None
        return self._pseudonyms.patient_behind(caller, PREFIX + public_handle, _HANDLE)

    def _masked(self, caller: Caller, whole: Chart, permit: Permit) -> Chart:
        owner = whole.patient_id or f"{whole.source}/"
        drawn = self._pseudonyms.issue(caller, owner, [_HANDLE, _SHIFT])
        deidentifier, tokens = self.deidentifier_for([deid.Known.of(whole)]), deid.Tokens()
        calendar = calendar_for(whole, permit, None)
        masks = Masks(
            pseudonyms=lambda keys: self._pseudonyms.issue(caller, owner, keys),
            text=lambda text: tokens.mask(text, deidentifier.find(text), calendar),
            shift_days=-1 - int(drawn[_SHIFT].removeprefix(PREFIX), 16) % _LONGEST_SHIFT_DAYS,
        )
        shaped = deidentified(permit, masks)
        # A source is usually named after a hospital, and reference material is no one's secret.
        handle = drawn[_HANDLE].removeprefix(PREFIX) if whole.patient_id else whole.handle
        return replace(shaped, source="records", handle=handle)


def calendar_for(whole: Chart, permit: Permit, latest: datetime | None) -> "deid.Calendar":
    patient = whole.patient or {}
    born, died = (moment(patient.get(name)) for name in ("birthDate", "deceasedDateTime"))
    strict = permit.deidentify == "strict"
    return deid.Calendar(
        latest, born.date() if born else None, strict, died.date() if died else None
    )
