from collections import Counter

import pytest

from tests.search.library import write_encoder


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def tally(record_property):
    """What a test really did, for the summary at the end of the run."""
    counts = Counter()
    yield counts
    record_property("tally", dict(counts))


def pytest_terminal_summary(terminalreporter):
    counts = Counter()
    for report in terminalreporter.stats.get("", []):
        if report.when == "teardown":
            counts.update(dict(report.user_properties).get("tally"))
    for name, count in sorted(counts.items()):
        terminalreporter.write_line(f"{count:7,} {name}")
