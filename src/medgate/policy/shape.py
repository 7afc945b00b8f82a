"""Shapes a permitted chart for FHIR that itself leaves the gate: masks and de-identification."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cache
from hashlib import sha256
from typing import Any

from medgate.errors import DeniedError
from medgate.fhir.chart import Chart
from medgate.fhir.dates import moment, years_between
from medgate.fhir.elements import DATE_TYPES, TEXT_TYPES
from medgate.fhir.extensions import ORDER
from medgate.fhir.facts import facts_of
from medgate.fhir.references import literal_key, references_in, rewrite
from medgate.fhir.resource import Resource, decode, encode
from medgate.policy.allow_list import OLDEST_AGE, AllowList
from medgate.policy.fields import Changes, Mask, masked
from medgate.policy.permit import Permit
from medgate.policy.view import View

TAGS = "https://medgate.example/fhir/CodeSystem/shaping"
DATES_SHIFTED = "dates-shifted"
YEARS_ONLY = "years-only"
AGE_90_OR_OVER = "age-90-or-over"

_BIRTH_DATES = frozenset({"birthDate", "bornDate"})
_PSEUDONYMISED = {
    "system": "http://terminology.hl7.org/CodeSystem/v3-ObservationValue",
    "code": "PSEUDED",
}


@dataclass(frozen=True)
class Masks:
    pseudonyms: Callable[[Collection[str]], Mapping[str, str]]
    """Gives a random, stored id for each `Type/id`. Called at most once for a chart."""
    text: Callable[[str], str]
    shift_days: int


def deidentified(permit: Permit, masks: Masks) -> Chart:
    """The permitted chart itself if it needs no mask. It keeps the handle that it had."""
    chart = permit.chart
    if chart is None:
        raise DeniedError("Policy or consent refuses this request.")
    if permit.deidentify != "none":
        return _allow_listed(chart, permit, masks)
    return _with_masks(chart, permit, masks) if permit.needs_shaping else chart


def tags_of(resource: Resource) -> set[str]:
    """How a resource was shaped: `DATES_SHIFTED`, `YEARS_ONLY` and `AGE_90_OR_OVER`."""
    tags = resource.get("meta", {}).get("tag", ())
    return {tag["code"] for tag in tags if tag.get("system") == TAGS}


def _allow_listed(chart: Chart, permit: Permit, masks: Masks) -> Chart:
    patient_key = _patient_key(chart)
    pseudonyms = masks.pseudonyms({*chart.resources, *filter(None, [patient_key])})
    strict = permit.deidentify == "strict"
    text = cache(masks.text)
    today = permit.now.date()

    @cache
    def shown(name: str, written: str) -> str | None:
        when = moment(written)
        # A date this old shows an age over 89, whatever it is the date of.
        if when is None or years_between(when.date(), today) > OLDEST_AGE:
            return None
        # A shifted birth date beside a known age would give the shift away.
        return written[:4] if strict or name in _BIRTH_DATES else _shifted(written, masks)

    allow_list = AllowList(pseudonyms, text, shown, years_only=strict)
    places = _places_in_time(chart) if strict else {}
    resources, documents = {}, {}
    for key, resource in chart.resources.items():
        tags = [YEARS_ONLY if strict else DATES_SHIFTED]
        if resource["resourceType"] == "Patient" and _is_over_89(resource, today):
            tags.append(AGE_90_OR_OVER)
        new_key = _renamed(key, pseudonyms)
        result = allow_list.resource(resource, pseudonyms[key])
        order = [{"system": ORDER, "code": str(places[key])}] if key in places else []
        meta = {"security": [_PSEUDONYMISED], "tag": order}
        resources[new_key] = _tagged(result | {"meta": meta}, tags)
        if key in chart.documents:
            documents[new_key] = tuple(
                replace(document, pages=tuple(map(text, document.pages)), original=None, people=())
                for document in chart.documents[key]
            )
    patient_id = pseudonyms[patient_key] if patient_key else None
    return replace(chart, patient_id=patient_id, resources=resources, documents=documents)


def _places_in_time(chart: Chart) -> dict[str, int]:
    """Each dated record's rank, which tells what came first and nothing of how long before."""
    dated = {key: fact.at for key, fact in facts_of(chart).items() if fact.date}
    ranks = {at: rank for rank, at in enumerate(sorted(set(dated.values())), 1)}
    return {key: ranks[at] for key, at in dated.items()}


def _with_masks(chart: Chart, permit: Permit, masks: Masks) -> Chart:
    """The rules' synthetic-id and shift-date masks, on a chart that is otherwise as it was."""
    view = permit.view
    referred = map(literal_key, references_in(encode(list(chart.resources.values()))))
    keys = {*chart.resources, *filter(None, [*referred, _patient_key(chart)])}
    wanted = {key for key in keys if "id" in _paths(view, key.partition("/")[0], "synthetic-id")}

    def noted(key: str) -> str:
        wanted.add(key)
        return key

    for resource in chart.resources.values():
        _with_synthetic_values(resource, view, noted)
    pseudonyms = masks.pseudonyms(wanted) if wanted else {}

    def shift(value: Any, element_type: str) -> Any:
        return _shifted(value, masks) if element_type in DATE_TYPES else value

    def repointed(reference: bytes) -> bytes:
        key = literal_key(reference.decode())
        return _renamed(key, pseudonyms).encode() if key and key in pseudonyms else reference

    resources = {}
    for key, resource in chart.resources.items():
        kind = resource["resourceType"]
        result = _with_synthetic_values(resource, view, pseudonyms.__getitem__)
        shifted = masked(result, kind, _paths(view, kind, "shift-date"), shift, Changes())
        result = result if shifted == result else _tagged(shifted, [DATES_SHIFTED])
        result = decode(rewrite(encode(result), repointed))
        resources[_renamed(key, pseudonyms)] = result | {"id": pseudonyms.get(key, resource["id"])}
    documents = {_renamed(key, pseudonyms): found for key, found in chart.documents.items()}
    patient_id = pseudonyms.get(_patient_key(chart) or "", chart.patient_id)
    return replace(chart, patient_id=patient_id, resources=resources, documents=documents)


def _paths(view: View, kind: str, mask: Mask) -> tuple[str, ...]:
    rules = view.fields_for(kind)
    return tuple(path.removeprefix(f"{kind}.") for path in rules.masked_with(mask)) if rules else ()


def _with_synthetic_values(
    resource: Resource, view: View, pseudonym: Callable[[str], str]
) -> Resource:
    """Masks strings other than the id, such as `identifier.value`. Equal values stay equal."""

    def masker(value: Any, element_type: str) -> str | None:
        is_text = element_type in TEXT_TYPES
        return pseudonym(f"Value/{sha256(encode(value)).hexdigest()}") if is_text else None

    kind = resource["resourceType"]
    paths = tuple(path for path in _paths(view, kind, "synthetic-id") if path != "id")
    return masked(resource, kind, paths, masker, Changes())


def _patient_key(chart: Chart) -> str | None:
    if chart.patient_id is None:
        return None
    return f"Patient/{chart.patient['id'] if chart.patient else chart.patient_id}"


def _renamed(key: str, pseudonyms: Mapping[str, str]) -> str:
    return f"{key.partition('/')[0]}/{pseudonyms[key]}" if key in pseudonyms else key


def _tagged(resource: Resource, codes: list[str]) -> Resource:
    meta = resource.get("meta", {})
    tags = [*meta.get("tag", ()), *({"system": TAGS, "code": code} for code in codes)]
    return resource | {"meta": meta | {"tag": tags}}


def _is_over_89(patient: Resource, today: date) -> bool:
    born, died = moment(patient.get("birthDate")), moment(patient.get("deceasedDateTime"))
    return (
        born is not None and years_between(born.date(), died.date() if died else today) > OLDEST_AGE
    )


def _shifted(written: str, masks: Masks) -> str | None:
    """As precise as it was. A time goes to UTC, since its offset tells the season and region."""
    if not masks.shift_days:
        raise ValueError("a shift of no days would release the real dates")
    when = moment(written)
    if when is None or not datetime.min.year + 100 < when.year < datetime.max.year - 100:
        return None
    if "T" in written:
        return (
            (when.astimezone(UTC) + timedelta(masks.shift_days)).isoformat().replace("+00:00", "Z")
        )
    middle = {4: 182, 7: 14}.get(len(written), 0)
    return (when + timedelta(masks.shift_days + middle)).date().isoformat()[: len(written)]
