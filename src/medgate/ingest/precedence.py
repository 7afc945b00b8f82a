"""Whether a record that arrives takes the place of what is stored, or of its deletion."""

import time

from medgate.fhir.versions import Stamp
from medgate.sources.requests import Intent
from medgate.store.records import Record, Tombstone, Version


def is_outdated(record: Record, stored: Version) -> bool:
    if record.subsetted != stored.subsetted:
        return record.subsetted
    return record.stamp.is_before(stored.stamp)


def comes_back(record: Record, intent: Intent, tombstone: Tombstone, is_resent: bool) -> bool:
    """`is_resent`: it follows its deletion in one import, and is known to be meant to."""
    leads = record.stamp.leads(tombstone.stamp)
    if record.digest == tombstone.digest:
        return is_resent or min(leads, default=0) > 0
    if intent.is_write and tombstone.digest is None:
        return True
    if leads:
        return min(leads) > 0
    # Nothing says which is later. A history runs backwards, and anything else forwards.
    undated = not any(map(all, zip(record.stamp, tombstone.stamp, strict=True)))
    return intent.is_write or (undated and not intent.in_history and tombstone.digest is not None)


def tombstone_for(deletion: Stamp, last: Version | Tombstone | None) -> Tombstone:
    if last is None:
        # Of a record that was never seen, only a version written from now on is surely newer.
        return Tombstone(None, deletion if any(deletion) else Stamp(time.time()))
    if deletion.is_before(last.stamp):
        return Tombstone(last.digest, last.stamp)
    return Tombstone(last.digest, deletion.or_else(last.stamp))
