"""What one import has met so far, kept on disk so that memory stays flat."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from medgate.errors import MedGateError
from medgate.fhir.versions import Stamp


class Ledger:
    def __init__(self) -> None:
        # With no name, SQLite uses a private file that it unlinks as soon as it is open.
        self._scratch = sqlite3.connect("")
        self._scratch.executescript("""
            PRAGMA journal_mode=OFF;
            CREATE TABLE records (key TEXT PRIMARY KEY, subject TEXT) WITHOUT ROWID;
            CREATE TABLE mentions (reference TEXT PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE deletions (key TEXT PRIMARY KEY, had_come_back) WITHOUT ROWID;
            CREATE TABLE histories (key TEXT PRIMARY KEY, last_updated, version) WITHOUT ROWID;
            CREATE TABLE awaited (url TEXT);
        """)

    def note(self, records: Iterable[tuple[str, str | None]], references: Iterable[str]) -> None:
        self._scratch.executemany("INSERT OR REPLACE INTO records VALUES (?, ?)", records)
        self._scratch.executemany("INSERT OR IGNORE INTO mentions VALUES (?)", zip(references))

    def has(self, key: str) -> bool:
        return bool(self._scratch.execute("SELECT 1 FROM records WHERE key = ?", [key]).fetchone())

    def note_deletion(self, key: str, had_come_back: bool) -> None:
        self._scratch.execute(
            "INSERT OR REPLACE INTO deletions VALUES (?, ?)", [key, had_come_back]
        )

    def is_resent(self, key: str, is_write: bool) -> bool:
        """Whether a record that this import deleted is now sent on purpose, or as it was before."""
        query = "SELECT 1 FROM deletions WHERE key = ? AND (had_come_back OR ?)"
        return bool(self._scratch.execute(query, [key, is_write]).fetchone())

    def note_history(self, key: str, stamp: Stamp) -> None:
        self._scratch.execute("INSERT OR REPLACE INTO histories VALUES (?, ?, ?)", [key, *stamp])

    def in_history(self, key: str) -> Stamp | None:
        query = "SELECT last_updated, version FROM histories WHERE key = ?"
        row = self._scratch.execute(query, [key]).fetchone()
        return Stamp(*row) if row else None

    def note_awaited(self, url: str) -> None:
        """The address of an attachment that has no body of its own."""
        self._scratch.execute("INSERT INTO awaited VALUES (?)", [url])

    def outside_references(self) -> Iterator[list[str]]:
        """In batches, the references that are not simply the key of a record of this import."""
        rows = self._scratch.execute(
            "SELECT reference FROM mentions WHERE reference NOT IN (SELECT key FROM records)"
        )
        while batch := rows.fetchmany(5000):
            yield [reference for (reference,) in batch]

    def subjects(self) -> Iterator[dict[str, int]]:
        """In batches, how many records name each subject."""
        return self._counts("subject", "records WHERE subject IS NOT NULL")

    def awaited(self) -> Iterator[dict[str, int]]:
        return self._counts("url", "awaited")

    def subjectless_documents(self) -> Iterator[dict[str, int]]:
        return self._counts(
            "key", "records WHERE subject IS NULL AND key GLOB 'DocumentReference/*'"
        )

    def _counts(self, column: str, rows: str) -> Iterator[dict[str, int]]:
        found = self._scratch.execute(f"SELECT {column}, count(*) FROM {rows} GROUP BY {column}")
        while batch := found.fetchmany(5000):
            yield dict(batch)

    @contextmanager
    def in_use(self) -> Iterator["Ledger"]:
        try:
            with closing(self):
                yield self
        except sqlite3.OperationalError as error:
            raise MedGateError(
                f"The import's temporary file failed: {error}. "
                "Make room in the temporary folder, or name another in TMPDIR."
            ) from None

    def close(self) -> None:
        self._scratch.close()
