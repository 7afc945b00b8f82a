"""How to reach one FHIR server."""

import re
from dataclasses import dataclass, field

TOKEN = re.compile(r"[!-~]{1,16000}")
"""A token is opaque: anything that a header can carry."""


@dataclass(frozen=True)
class ServerSettings:
    url: str
    token: str = field(default="", repr=False)
    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    private_key: str = field(default="", repr=False)
    """PEM or a JWK, for SMART Backend Services."""
    key_id: str = ""
    token_url: str = ""
    scope: str = ""
    types: tuple[str, ...] = ()
    """The only types of record to read, besides patients, consents and what they refer to."""
    file_hosts: tuple[str, ...] = ()
    """Where else the files of a bulk export may be."""
    use_export: bool = True
