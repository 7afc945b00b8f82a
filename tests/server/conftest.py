import time

import httpx2
import pytest
from argon2 import PasswordHasher, profiles

from medgate.gate.accounts import passwords


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_HASHER", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture
def browser():
    """Makes a client of a gateway with cookies of its own."""
    opened = []

    def open_one(gateway):
        base_url = gateway.client.base_url
        opened.append(httpx2.Client(base_url=base_url, trust_env=False, verify=False, timeout=60))
        return opened[-1]

    yield open_one
    for client in opened:
        client.close()


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on by some seconds."""

    def move_on(seconds):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + seconds)

    return move_on
