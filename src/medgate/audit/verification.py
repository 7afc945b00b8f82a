"""Proves that a tenant's audit log is whole: nothing changed, removed, reordered or cut off."""

import heapq
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from medgate.audit.log import AuditLog, Link
from medgate.errors import MedGateError

# A power cut can leave half a line, with the next one written straight after it.
_CHECKPOINT = re.compile(rb"(?P<sequence>\d+) (?P<mac>[0-9a-f]{64})\n")
# Processes append their checkpoints after they commit, so slightly out of order.
_REORDERING = 10_000
_TAIL_BYTES = 4096


class BrokenChainError(MedGateError):
    """The audit log is not as it was written."""


class NoCheckpointsError(BrokenChainError):
    def __init__(self, log: AuditLog) -> None:
        super().__init__(
            f"The checkpoints in {log.checkpoints} are missing, so a cut tail would not show. "
            "If other nodes wrote the log, share one `audit_checkpoints` folder among them."
        )


def verify(log: AuditLog, tenant: str) -> int:
    """Return the number of rows, or raise at the first fault."""
    chain = _Chain(log, tenant)
    checked = 0
    # Merging opens every file before the first row is read.
    for sequence, mac in heapq.merge(*map(_checkpoints, log.checkpoint_files(tenant))):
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
        raise NoCheckpointsError(log)
    return chain.length


def verify_end(log: AuditLog, tenant: str) -> int:
    """The same for the newest row and each node's newest checkpoint, however long the log is."""
    latest = [
        max(_checkpoints(path, _TAIL_BYTES), default=None) for path in log.checkpoint_files(tenant)
    ]
    for sequence, mac in filter(None, latest):
        link = next(log.links(tenant, after=sequence - 1), None)
        if link is None or link.mac != mac:
            raise BrokenChainError(f"Audit row {sequence} is gone, or is not as checkpointed.")
    if not (head := log.head(tenant)):
        return 0
    macs = {0: ""}
    for link in islice(log.links(tenant, after=max(head - 2, 0)), min(head, 2)):
        macs[link.sequence], entry = link.mac, link.entry
    if not macs.keys() >= {head - 1, head} or all(
        key.chain(macs[head - 1], entry) != macs[head] for key in log.signers()
    ):
        raise BrokenChainError(f"Audit row {head} is gone, or was changed.")
    if not any(latest):
        raise NoCheckpointsError(log)
    return head


class _Chain:
    def __init__(self, log: AuditLog, tenant: str) -> None:
        self._log, self._links = log, log.links(tenant)
        self._key_index = 0
        self._keys = log.signers()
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
            self._keys = self._log.signers()
            if self._key_index == len(self._keys):
                return False
        return True


def _checkpoints(path: Path, last_bytes: int | None = None) -> Iterator[tuple[int, str]]:
    # Only those written by now: a later one may name a row that the chain was read without.
    remaining = size = path.stat().st_size
    with path.open("rb") as lines:
        if last_bytes is not None and size > last_bytes:
            lines.seek(size - last_bytes)
            remaining = last_bytes - len(lines.readline())
        for line in lines:
            if (remaining := remaining - len(line)) < 0:
                return
            if found := _CHECKPOINT.fullmatch(line):
                yield int(found["sequence"]), found["mac"].decode()
