"""What a bulk export's manifest says of the files beside it."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

from medgate.fhir.resource import key_of
from medgate.fhir.versions import Stamp
from medgate.sources.bundles import Entry

_KICK_OFF = re.compile(r"(https?://[^?]+?/)(?:Patient/(?:[^/]+/)?|Group/[^/]+/)?(?:\$|%24)export")


@dataclass(frozen=True)
class Export:
    made: Stamp = field(default_factory=Stamp)
    base: str | None = None
    """The server's address, which NDJSON does not give."""

    @classmethod
    def of(cls, manifest: dict[str, Any]) -> Self:
        request = _KICK_OFF.match(str(manifest.get("request")))
        return cls(Stamp.of(manifest["transactionTime"]), request[1] if request else None)

    def addressed(self, entry: Entry) -> Entry:
        """With its address, a Patient is not taken for another server's of the same id."""
        if not self.base or entry.full_url or entry.resource["resourceType"] != "Patient":
            return entry
        return replace(entry, full_url=self.base + key_of(entry.resource))
