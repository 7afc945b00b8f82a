"""The command line. Every call is a new process."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.speed.routes import QUERY, QUESTION
from bench.speed.timing import Feature, milliseconds

MEDGATE = str(Path(sys.executable).with_name("medgate"))
# A child's peak memory starts at its parent's, so a small process stands between.
_MEASURED = """import os, sys, time
started = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
_, status, usage = os.wait4(child, 0)
seconds = time.perf_counter() - started
print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024, file=sys.stderr)
sys.exit(status != 0)"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak: int
    """Resident memory, in MB."""


def medgate(home, *arguments):
    command = [sys.executable, "-IS", "-c", _MEASURED, MEDGATE, *map(str, arguments)]
    environ = os.environ | {"MEDGATE_HOME": str(home)}
    done = subprocess.run(command, env=environ, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert done.returncode == 0, done.stderr.decode()
    *_, seconds, cpu_seconds, peak = done.stderr.split()
    return Usage(float(seconds), float(cpu_seconds), int(peak))


class Terminal:
    def __init__(self, home):
        self.home, self.peak = home, 0

    def run(self, *arguments):
        self.peak = medgate(self.home, *arguments).peak


def _command(name, *arguments, of_one_patient=True):
    def prepare(terminal, patient):
        given = (one.format(patient=patient, home=terminal.home) for one in arguments)
        return partial(terminal.run, *given)

    return Feature(name, prepare, of_one_patient)


def _export(role, purpose):
    holder = (f"--role={role}", f"--purpose={purpose}")
    return _command(f"export, for {role}", "export", *holder, "--patient={patient.id}")


COMMANDS = [
    _command("ask, naming the patient", "ask", "{patient.name}: " + QUESTION),
    _command("search", "search", QUERY, "--patient={patient.id}"),
    _command("entities", "entities", "{patient.id}"),
    _export("physician", "treatment"),
    _export("billing", "billing"),
    _command("consent list", "consent", "list", "{patient.id}"),
    _command("audit report", "audit", "report", "{patient.id}"),
    _command("search, all patients", "search", QUERY, of_one_patient=False),
    _command("index, with nothing to do", "index", of_one_patient=False),
    _command("audit verify", "audit", "verify", of_one_patient=False),
]


def cli(run):
    terminals = {name: Terminal(home) for name, home in run.homes.items()}

    def peaks():
        cell = " / ".join(str(one.peak) for one in terminals.values() if one.peak)
        for one in terminals.values():
            one.peak = 0
        return cell

    run.table("CLI", COMMANDS, terminals, patients=3, repeats=0, more=("Peak MB", peaks))


def start(run):
    commands = ([sys.executable, "-c", "pass"], [MEDGATE, "--help"])
    calls = [partial(subprocess.run, one, check=True, capture_output=True) for one in commands]
    turns = [list(map(milliseconds, calls)) for _ in range(21)]
    bare, ours = map(median, zip(*turns, strict=True))
    run.judge(
        f"`medgate --help`, {ours:.0f} ms, to `python -c pass`, {bare:.1f} ms", ours / bare, 10
    )
