"""What an import did, and what it could not do."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

Progress = Callable[[str, int, int], None]
"""Takes the stage, and the bytes done and in all."""


def no_progress(stage: str, done: int, total: int) -> None:
    pass


@dataclass
class Report:
    files: int = 0
    types: Counter[str] = field(default_factory=Counter)
    """How many resources of each type were read."""
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0
    outdated: int = 0
    """Passed over, since what is stored is later or fuller, or the record has been deleted."""
    moved: int = 0
    """Updates that name another patient than the stored version did."""
    set_apart: int = 0
    """Given a new id, since another patient's record has the same one."""
    held_back: int = 0
    """Stored, but in no chart until their subject is imported."""
    reference_material: int = 0
    """Documents about nobody, which every reader may be shown."""
    unread: Counter[str] = field(default_factory=Counter)
    """Attachments of which some or all of the text is missing, by cause."""
    unread_files: list[str] = field(default_factory=list)
    """Those of them that were imported as files."""
    misdated: Counter[str] = field(default_factory=Counter)
    """By element, the dates that are not written as FHIR's are, and so count as unknown."""
    unresolved: list[str] = field(default_factory=list)
    partial: list[str] = field(default_factory=list)
    """Files of search results of which a page is missing."""
    server_errors: list[str] = field(default_factory=list)
    """Files with OperationOutcomes, in which a server says that it failed or left something out."""
    unfinished: list[str] = field(default_factory=list)
    """Files of other imports into this source, which are running or were cut off."""
    skipped: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What was refused: the file, the place in it, and the cause."""
