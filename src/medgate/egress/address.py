"""The rules for a configured server's address."""

from ipaddress import ip_address
from urllib.parse import urlsplit


def base_url(text: str) -> str:
    """The URL without a final slash. The ValueError never quotes it: it may hold a password."""
    text = text.strip()
    try:
        url = urlsplit(text)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if (
        not valid
        or not text.isprintable()
        or any(mark in text for mark in "?# ")
        or "@" in url.netloc
    ):
        raise ValueError("must be an http:// or https:// URL, with no user name, password or query")
    return text.rstrip("/")


def is_in_the_clear(url: str) -> bool:
    """Whether what is sent there would leave this machine without TLS."""
    parts = urlsplit(url)
    try:
        is_loopback = ip_address(parts.hostname or "").is_loopback
    except ValueError:
        is_loopback = parts.hostname == "localhost"
    return parts.scheme != "https" and not is_loopback
