"""Passwords: what is accepted, and how they are hashed."""

import secrets
import unicodedata
from functools import cache
from threading import Semaphore

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from medgate.errors import InvalidInputError

MIN_CHARACTERS, MAX_CHARACTERS = 12, 1024
_MIN_DISTINCT = 5

_HASHER = PasswordHasher()
# Each hash takes 64 MiB, and anyone can ask for one.
_HASHING = Semaphore(2)


def hashed(password: str, user_name: str) -> str:
    """Length counts, and not the kinds of character (NIST SP 800-63B)."""
    if not MIN_CHARACTERS <= len(password) <= MAX_CHARACTERS:
        raise InvalidInputError(f"A password has {MIN_CHARACTERS} to {MAX_CHARACTERS} characters.")
    if len(set(password.casefold().replace(user_name, ""))) < _MIN_DISTINCT:
        raise InvalidInputError("A password must be more than the user's name or a few letters.")
    with _HASHING:
        return _HASHER.hash(_encoded(password))


def matches(password: str, password_hash: str | None) -> bool:
    """It takes as long without a hash, so that its time does not tell whether a user exists."""
    nobodys = _nobodys_hash()
    try:
        with _HASHING:
            return _HASHER.verify(password_hash or nobodys, _encoded(password))
    except (VerificationError, InvalidHashError):
        return False


@cache
def _nobodys_hash() -> str:
    return hashed(secrets.token_urlsafe(), "")


def _encoded(password: str) -> bytes:
    """Keyboards differ in how they write an accent."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
