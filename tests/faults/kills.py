"""Runs real commands in processes that are killed part of the way through.

Each is a fork of one that has already loaded the code, which saves a second or two a kill.
"""

import gc
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from medgate.cli.main import main
from medgate.ingest import indexing, loader
from tests.faults.injection import KILL, Fault
from tests.faults.nodes import environ_of

# So that a few records take many transactions.
SMALL_BATCHES = [(loader, "_BATCH_RECORDS", 6), (indexing, "_BATCH_PASSAGES", 1)]


class Killer:
    def __init__(self, parent, gateway):
        self._parent, self._environ = parent, environ_of(gateway)
        self.output = gateway.home / "output"

    def steps_of(self, *arguments, **environ):
        """Run a command to its end."""
        status, steps = self._run(arguments, environ, {})
        assert status == 0, self.output.read_text()
        return steps

    def kill(self, steps, draw, *arguments, **environ):
        """Whether it was killed. It may have had fewer steps to take this time."""
        fault = {"kind": KILL, "at": draw.randrange(steps)}
        fault["delay"] = draw.choice([0, draw.uniform(0, 0.003)])
        status, _ = self._run(arguments, environ, fault)
        assert status in (0, -signal.SIGKILL), self.output.read_text()
        return bool(status)

    def _run(self, arguments, environ, fault):
        order = [list(map(str, arguments)), self._environ | environ, fault, str(self.output)]
        print(json.dumps(order), file=self._parent.stdin, flush=True)
        return json.loads(self._parent.stdout.readline())


@contextmanager
def killer(gateway, *rehearsal):
    """The commands of the rehearsal load the code, on a store of their own."""
    command = [sys.executable, "-m", __name__, json.dumps(rehearsal, default=str)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environ_of(gateway), **pipes) as parent:
        yield Killer(parent, gateway)


def _command(arguments):
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as end:
        return end.code


def _rehearse(commands):
    """No connection to the real store may be open across a fork."""
    settings = Path(os.environ["MEDGATE_HOME"], "config.toml").read_text()
    with TemporaryDirectory() as home:
        Path(home, "config.toml").write_text(settings)
        os.environ |= {"MEDGATE_HOME": home, "MEDGATE_DATABASE_URL": ""}
        for arguments in commands:
            assert not _command(arguments)
    with suppress(ImportError):
        import medgate.store.postgres  # noqa: F401
    gc.collect()
    gc.freeze()


def _fork(arguments, environ, fault, output):
    told, telling = os.pipe()
    if not (child := os.fork()):
        os.environ |= environ | {"MEDGATE_DATABASE_URL": environ.get("MEDGATE_DATABASE_URL", "")}
        printed = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        for stream in (1, 2):
            os.dup2(printed, stream)
        with Fault(**fault) as counted:
            status = _command(arguments)
        os.write(telling, b"%d" % counted.steps)
        os._exit(status)
    os.close(telling)
    with os.fdopen(told) as pipe:
        steps = int(pipe.read() or 0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), steps


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for change in SMALL_BATCHES:
        setattr(*change)
    _rehearse(json.loads(sys.argv[1]))
    for line in sys.stdin:
        print(json.dumps(_fork(*json.loads(line))), file=answers, flush=True)
