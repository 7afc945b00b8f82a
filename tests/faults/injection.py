"""Faults that strike at a chosen step of whatever the product is doing.

A step is a statement or a commit, in any thread. Some faults wait for the commit of a write.
"""

import os
import resource
import signal
import socket
import sqlite3
import threading
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from sqlalchemy.engine.default import DefaultDialect

STATEMENT = "a statement fails"
OUTAGE = "the database is gone from one step on"
CONNECTION = "a connection is cut"
COMMIT = "a commit fails"
ANSWER = "a commit is made, but its answer is lost"
FULL_STORE = "the disk fills under the store"
FULL_CHECKPOINTS = "the disk fills under the checkpoints"
KILL = "kill -9"

AT_COMMITS = (COMMIT, ANSWER, FULL_CHECKPOINTS)


class Fault:
    """With no kind it only counts. A disk is full once `file` has grown by `room` bytes."""

    def __init__(self, kind=None, at=0, file=None, room=0, delay=0):
        self.kind, self._at, self._file, self._room, self._delay = kind, at, file, room, delay
        self.steps = self.commits = 0
        self.struck = self._has_written = False

    def __enter__(self):
        self._undo = ExitStack()
        for name in ("do_execute", "do_executemany", "do_commit"):
            hook = self._commit if name == "do_commit" else self._statement
            self._undo.enter_context(
                patch.object(DefaultDialect, name, hook(getattr(DefaultDialect, name)))
            )
        return self

    def __exit__(self, *_):
        self._undo.close()

    def _statement(self, run):
        def hooked(dialect, cursor, statement, parameters, context=None):
            self._has_written |= statement.startswith(("INSERT", "UPDATE", "DELETE"))
            self._step(dialect, cursor.connection)
            run(dialect, cursor, statement, parameters, context)

        return hooked

    def _commit(self, run):
        def hooked(dialect, pooled):
            self._step(dialect, pooled.dbapi_connection)
            is_due = self._has_written and self.kind in AT_COMMITS and self.commits == self._at
            self.commits += self._has_written
            self._has_written = False
            self.struck |= is_due
            if not (is_due and self.kind == COMMIT):
                run(dialect, pooled)
            if is_due and self.kind == FULL_CHECKPOINTS:
                self._fill_disk()
            elif is_due:
                raise dialect.loaded_dbapi.OperationalError("injected")

        return hooked

    def _step(self, dialect, connection):
        is_due = self.steps == self._at or (self.struck and self.kind == OUTAGE)
        self.steps += 1
        if not is_due or self.kind in (None, *AT_COMMITS):
            return
        self.struck = True
        if self.kind == CONNECTION:
            _cut(connection)
        elif self.kind == FULL_STORE:
            self._fill_disk()
        elif self.kind == KILL:
            # A delay lets it land inside a write, or between a commit and what follows.
            killer = threading.Timer(self._delay, os.kill, [os.getpid(), signal.SIGKILL])
            killer.start() if self._delay else killer.run()
        else:
            raise dialect.loaded_dbapi.OperationalError("injected")

    def _fill_disk(self):
        size = self._file.stat().st_size if self._file.exists() else 0
        self._undo.enter_context(files_limited_to(size + self._room))


@contextmanager
def files_limited_to(size):
    """As on a full disk, the kernel cuts the write that passes it short, and fails the next."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python would keep half of a compiled module.
    with patch("sys.dont_write_bytecode", True):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def _cut(connection):
    if isinstance(connection, sqlite3.Connection):
        connection.close()
        return
    with socket.socket(fileno=os.dup(connection.fileno())) as same:
        same.shutdown(socket.SHUT_RDWR)


def drawn(kind, site, clean, draw):
    """A fault at a random step of work that `clean` has counted."""
    at = draw.randrange(clean.commits if kind in AT_COMMITS else clean.steps)
    if kind == FULL_CHECKPOINTS:
        room = draw.choice([0, 1, 2, draw.randrange(66)])
        return Fault(kind, at, site.audit.checkpoint_file(site.tenant), room)
    if kind == FULL_STORE:
        # Emptied, the write-ahead log grows with every write.
        site.database.scrub()
        return Fault(kind, at, site.home / "medgate.db-wal", draw.randrange(12_000))
    return Fault(kind, at)


def kinds_for(site):
    """PostgreSQL's own disk is out of reach. To a node, its filling is a statement that fails."""
    everywhere = [STATEMENT, OUTAGE, CONNECTION, COMMIT, ANSWER, FULL_CHECKPOINTS]
    return everywhere if site.database.is_postgres else [*everywhere, FULL_STORE]
