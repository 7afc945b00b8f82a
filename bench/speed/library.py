"""The Python API, in the benchmark's own process."""

from functools import partial

from bench.speed.routes import QUERY
from bench.speed.timing import Feature
from medgate.cli.wiring import Site
from medgate.deid import Known, mask
from medgate.graph import build_graph, get_patient_labs


def _view(view):
    return lambda site, patient: partial(site.gate.read, site.physician, "bench", patient.id, view)


def _labs(chart):
    assert get_patient_labs(build_graph(chart), chart.patient_id)


def _mask_a_note(chart):
    [note], *_ = chart.documents.values()
    assert "[PATIENT_1]" in mask(note.pages[0], Known.of(chart)).text


def _search(site, patient):
    return partial(site.searcher.search, site.physician, QUERY, patient.id)


FEATURES = [
    Feature("Read a chart through the gate", _view(lambda chart: chart)),
    Feature("build_graph and get_patient_labs", _view(_labs)),
    Feature("Known.of and mask, one note", _view(_mask_a_note)),
    Feature("searcher.search", _search),
]


def python(run):
    run.table("Python", FEATURES, {name: Site(home, {}) for name, home in run.homes.items()})
