"""Keeps other sites' pages from using a browser against this server."""

import re
import socket
from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Request

from medgate.errors import DeniedError

UNKNOWN_HOST = (
    "This server does not know itself by that name. "
    "Set public_url, or add the name to sign_in.hosts, in config.toml."
)

_HOST = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:\[\]]+?)\.?)(?::\d*)?")
# These hold nothing, or take no credential but a bearer, which they check themselves.
_FOR_ANY_HOST = ("/healthz", "/readyz", "/metrics", "/openapi.json", "/.well-known/", "/mcp")


def may_be_rebound(request: Request, public_url: str | None, hosts: Collection[str]) -> bool:
    """Whether a page of another site could have sent this, by pointing its own name at us.

    Such a page has no key. So a program that sends one is served under any name, as it must be
    behind a proxy or in a container.
    """
    path = request.scope["path"]
    takes_bearer = path.startswith("/api/") and not path.startswith("/api/session")
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if path.startswith(_FOR_ANY_HOST) or (takes_bearer and scheme.lower() == "bearer" and bearer):
        return False
    found = _HOST.fullmatch(request.headers.get("host", "").lower())
    return not (found and _is_ours(found["ipv6"] or found["name"], public_url, hosts))


def require_own_page(request: Request, public_url: str | None) -> None:
    """SameSite does not tell one port or subdomain from another. The browser's own word does."""
    headers = request.headers
    if (site := headers.get("sec-fetch-site")) is not None:
        is_own = site in ("same-origin", "none")
    elif (origin := headers.get("origin")) is not None:
        # Over plain HTTP beyond loopback, a browser sends only this.
        ours = (headers.get("host", "").lower(), urlsplit(public_url or "").netloc.lower())
        is_own = origin.lower().partition("://")[2] in filter(None, ours)
    else:
        is_own = True
    if not is_own:
        raise DeniedError("A session works only from MedGate's own pages.")


def _is_ours(name: str, public_url: str | None, hosts: Collection[str]) -> bool:
    try:
        # An address cannot be pointed elsewhere.
        return bool(ip_address(name))
    except ValueError:
        known = ("localhost", socket.gethostname(), urlsplit(public_url or "").hostname, *hosts)
        return name in (one.lower() for one in known if one)
