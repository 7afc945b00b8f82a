"""Waits for several servers' answers at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Value = TypeVar("Value")

_AT_ONCE = 8


def together(jobs: Iterable[Callable[[], Value]], at_once: int = _AT_ONCE) -> list[Value]:
    """The first to fail, in their order, is raised."""
    listed = list(jobs)
    if len(listed) < 2 or at_once < 2:
        return [job() for job in listed]
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(lambda job: job(), listed))
