"""An import, with its indexing, is struck again and again, and then run to its end."""

import json
import random
from contextlib import ExitStack
from itertools import count, cycle

import pytest

from medgate.audit.event import Event
from medgate.audit.verification import verify
from medgate.cli.search_wiring import index_new, stored_index
from medgate.errors import MedGateError
from medgate.ingest.importer import import_files
from medgate.store.charts import StoredCharts
from tests.faults.injection import FULL_CHECKPOINTS, KILL, Fault, drawn, files_limited_to, kinds_for
from tests.faults.kills import SMALL_BATCHES, killer
from tests.faults.scale import SCALE, SEED
from tests.faults.states import RECORDS, records_in, state_of
from tests.records import bundle, condition, ndjson, note, patient
from tests.search.library import deletion


def article(id, text):
    return {name: value for name, value in note(id, text).items() if name != "subject"}


ANA, OLD, NEW = "Patient/ana", "Patient/old", "Patient/new"
BEFORE = [
    patient(mrn="A100"),
    patient("ana", "Ana", "Reyes", mrn="A200"),
    patient("old", "Imre", "Haloran"),
    condition(),
    condition("gone", "Gout", ANA),
    note("kept", "Asthma is treated with albuterol."),
    note("amended", "Chest pain since Monday. Started warfarin."),
    note("withdrawn", "Schizophrenia is suspected.", subject=ANA),
    note("merged", "Gout in the left foot.", subject=OLD),
    article("stray", "Bela Kovacs came in with a wheeze."),
]
# An update, a new chart, a merge, a record that moves, deletions, and a text that two charts share.
CHANGES = [
    patient(mrn="A101"),
    note("amended", "No chest pain. Stopped warfarin."),
    condition(subject=ANA, identifier=[{"system": "urn:problem", "value": "7"}]),
    note("copied", "Asthma is treated with albuterol.", subject=NEW),
    note("by-number", "Stomach pain after aspirin.", subject="Patient?identifier=urn:mrn|A200"),
    article("guide", "Gout is treated with allopurinol."),
    patient("new", "Bela", "Kovacs", mrn="A300"),
    patient(
        "old",
        "Imre",
        "Haloran",
        link=[{"type": "replaced-by", "other": {"reference": "Patient/p1"}}],
    ),
]
DELETED = deletion("Condition/gone", "DocumentReference/withdrawn")
PATIENTS = ("p1", "ana", "old", "new")
STRIKES_PER_IMPORT = 12


class Trials:
    """Each trial has a new tenant, which begins with the same records and indexes."""

    def __init__(self, site, folder):
        self.site, self._numbers = site, count()
        self.first, self.second = folder / "first.json", folder / "second"
        self.first.write_text(json.dumps(bundle(*BEFORE)))
        self.second.mkdir()
        (self.second / "changes.ndjson").write_text(ndjson(*CHANGES))
        (self.second / "deletions.json").write_text(json.dumps(DELETED))
        self.begin()
        self.before = state_of(site)
        with Fault() as self.clean:
            self.run()
        self.after = state_of(site)

    def begin(self):
        self.site.tenant = f"trial-{next(self._numbers)}"
        self.run(self.first)
        self._reader = StoredCharts(self.site.database)
        self._charts(self._reader)

    def run(self, path=None):
        """What `medgate import` does."""
        site = self.site
        site.audit.record(Event.by(site.administrator(), "store.import"))
        report = import_files(site.database, site.tenant, "files", [path or self.second])
        assert not report.problems
        index_new(site, embed=True)

    def check_whole(self):
        """Each record is all old or all new, and readers are told if the import is part done."""
        state = state_of(self.site, [*RECORDS, "imports"])
        now, before, after = map(records_in, (state, self.before, self.after))
        for key in {*now, *before, *after}:
            assert now.get(key) in (before.get(key), after.get(key)), key
        assert state["imports"] or now in (before, after)
        # A server that had the charts in memory sees what one that starts now would.
        assert self._charts(self._reader) == self._charts(StoredCharts(self.site.database))

    def check_rerun(self):
        site = self.site
        self.run()
        assert state_of(site) == self.after
        assert stored_index(site, site.tenant).outdated() == []
        verify(site.audit, site.tenant)

    def _charts(self, reader):
        tenant = self.site.tenant
        charts = [*(reader.chart(tenant, one) for one in PATIENTS), *reader.library(tenant)]
        return [(one.patient_id, one.resources, one.incomplete) for one in charts if one]


@pytest.fixture
def gateway(open_gateway, encoder):
    return open_gateway(config=encoder)


@pytest.fixture
def trials(gateway, tmp_path, monkeypatch):
    for change in SMALL_BATCHES:
        monkeypatch.setattr(*change)
    return Trials(gateway.site, tmp_path)


def test_the_import_changes_every_table_that_it_can(trials):
    changed = {name for name, rows in trials.after.items() if rows != trials.before[name]}
    assert changed >= {*RECORDS, "tombstones", "patients", "chart_terms", "passages", "entities"}
    assert changed >= {"relationships", "mentions", "vectors"}


def test_faults_leave_whole_records_and_a_rerun_ends_as_a_clean_run(trials, tally):
    draw, site = random.Random(SEED), trials.site
    kinds = cycle(one for one in kinds_for(site) if one != FULL_CHECKPOINTS)
    while tally.total() < 40 * SCALE:
        trials.begin()
        for _ in range(STRIKES_PER_IMPORT):
            try:
                with drawn(next(kinds), site, trials.clean, draw) as fault:
                    trials.run()
                break
            except MedGateError:
                assert fault.struck
                tally[f"import: {fault.kind}"] += 1
                trials.check_whole()
        trials.check_rerun()


def test_so_do_kills(gateway, trials, tally):
    draw, site, command = random.Random(SEED), trials.site, ("import", trials.second)
    with killer(gateway, ["import", trials.first], command) as process:
        trials.begin()
        steps = process.steps_of(*command, MEDGATE_TENANT=site.tenant)
        assert state_of(site) == trials.after
        while tally.total() < 10 * SCALE:
            trials.begin()
            while process.kill(steps, draw, *command, MEDGATE_TENANT=site.tenant):
                tally[f"import: {KILL}"] += 1
                trials.check_whole()
            trials.check_rerun()


def test_a_full_temporary_folder_is_named_as_the_cause(gateway, tmp_path):
    """An import's own notes go there once they outgrow their memory, as these addresses do."""
    path = tmp_path / "linked.ndjson"
    linked = [{"attachment": {"url": "Binary/" + "x" * 2000}}] * 50
    path.write_text(ndjson(*(note(f"n{one}", "") | {"content": linked} for one in range(50))))

    def fill(stage, *_):
        if stage == "Importing":
            disk.enter_context(files_limited_to(0))

    with pytest.raises(MedGateError, match="temporary"), ExitStack() as disk:
        import_files(gateway.site.database, "default", "files", [path], fill)
