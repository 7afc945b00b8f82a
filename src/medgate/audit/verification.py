"""Proves that a tenant's audit log is whole: nothing changed, removed, reordered or cut off."""

import heapq
import re
from collections.abc import Iterator
from pathlib import Path

from medgate.audit.log import AuditLog, Link
from medgate.errors import MedGateError

# A power cut can leave half a line, with the next one written straight after it.
_CHECKPOINT = re.compile(r"(?P<sequence>\d+) (?P<mac>[0-9a-f]{64})\n")
# Processes append their checkpoints after they commit, so slightly out of order.
_REORDERING = 10_000


class BrokenChainError(MedGateError):
    """The audit log is not as it was written."""


def verify(log: AuditLog, tenant: str) -> int:
    """Return the number of rows, or raise at the first fault."""
    chain = _Chain(log, tenant)
    checked = 0
    # Only those written by now: a later one may name a row that the chain was read without.
    files = [checkpoints_in(path, path.stat().st_size) for path in log.checkpoint_files(tenant)]
    for sequence, mac in heapq.merge(*files):
        chain.follow_to(sequence)
        if chain.length < sequence:
            raise BrokenChainError(
                f"The audit log ends at row {chain.length}, but a checkpoint names row {sequence}."
            )
        if chain.recent.get(sequence) != mac:
            raise BrokenChainError(f"Audit row {sequence} is not the one that was checkpointed.")
        checked += 1
    head = log.head(tenant)
    chain.follow_to(None)
    if chain.length < head:
        raise BrokenChainError(f"The audit log ends at row {chain.length} of {head}.")
    if chain.length and not checked:
        raise BrokenChainError(f"The checkpoints in {log.checkpoints} are missing.")
    return chain.length


class _Chain:
    def __init__(self, log: AuditLog, tenant: str) -> None:
        self._log, self._links = log, log.links(tenant)
        self._key_index = 0
        self._keys = log.keys()
        self.length = 0
        self.recent = {0: ""}

    def follow_to(self, sequence: int | None) -> None:
        while (sequence is None or self.length < sequence) and (link := next(self._links, None)):
            if link.sequence != self.length + 1:
                raise BrokenChainError(f"Audit row {self.length + 1} is missing.")
            if not self._is_signed(link):
                raise BrokenChainError(f"Audit row {link.sequence} was changed, or the key was.")
            self.length += 1
            self.recent[self.length] = link.mac
            self.recent.pop(self.length - _REORDERING, None)

    def _is_signed(self, link: Link) -> bool:
        """By the key of the row before, or a later one: a retired key signs nothing more."""
        previous_mac = self.recent[self.length]
        while link.mac != self._keys[self._key_index].chain(previous_mac, link.entry):
            self._key_index += 1
            self._keys = self._log.keys()
            if self._key_index == len(self._keys):
                return False
        return True


def checkpoints_in(path: Path, size: int) -> Iterator[tuple[int, str]]:
    """Each row's number and MAC, from the first `size` bytes of a file."""
    with path.open(errors="replace") as lines:
        for line in lines:
            if (size := size - len(line)) < 0:
                return
            if found := _CHECKPOINT.fullmatch(line):
                yield int(found["sequence"]), found["mac"]
