"""The built web app in real Chromium. A console error or an outside request fails the test."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from medgate.server import pages
from tests.web.visit import Visit

_FLAGS = [
    "--use-gl=angle",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    # Only the graph needs the imitated GPU, which is slow at drawing pages.
    "--disable-gpu-compositing",
    "--disable-quic",
]


@pytest.fixture(autouse=True)
def bundle(monkeypatch):
    """The installed bundle, or the one built with the same WEB_BUNDLE."""
    monkeypatch.setattr(pages, "BUNDLE", Path(os.environ.get("WEB_BUNDLE", pages.BUNDLE)))
    return pages.BUNDLE


# Playwright keeps an event loop running, which would stop later tests from starting their own.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("The browser tests need chromium on the path.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, open_gateway):
    """Opens a gateway's app, signed in with a role, or with None signed out."""
    visits = []

    def open_app(gateway, role="physician", at="", **options):
        visits.append(Visit(browser, gateway, **options))
        visits[-1].open(role, at)
        return visits[-1]

    yield open_app
    for one in visits:
        one.page.context.close()
    assert [fault for one in visits for fault in one.faults] == []
