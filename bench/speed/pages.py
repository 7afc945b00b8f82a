"""Page loads in Chromium: from navigation until the screen shows its records."""

import shutil
from functools import partial

from playwright.sync_api import sync_playwright

from bench.speed.server import PURPOSES, serving_all
from bench.speed.timing import Feature

_SOFTWARE_WEBGL = ["--use-gl=angle", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]


class Window:
    """Each feature's first call is in a new profile, with nothing in the browser's cache."""

    def __init__(self, browser, server):
        self._browser, self._server = browser, server

    def prepare(self, role, place, shown):
        for context in self._browser.contexts:
            context.close()
        site = self._server.site
        link = site.credentials.issue("link", site.administrator(role, PURPOSES[role]), 60)
        page = self._browser.new_page(base_url=self._server.url, reduced_motion="reduce")
        page.request.get(f"/signin?token={link}")
        return partial(self._load, page, place, shown)

    def _load(self, page, place, shown):
        if page.url == "about:blank":
            page.goto(f"/#/{place}", wait_until="commit")
        else:
            page.reload(wait_until="commit")
        page.wait_for_function("shown => document.querySelector(shown)", arg=shown, timeout=120_000)


def _screen(name, place, shown, role="physician"):
    def prepare(window, patient):
        return window.prepare(role, place.format(patient.id), shown)

    return Feature(name, prepare, "{}" in place)


SCREENS = [
    _screen("Timeline", "patient/{}/timeline", ".day"),
    _screen("Trends", "patient/{}/trends", ".trend-list .list-row"),
    _screen("Graph", "patient/{}/graph", ".graph-scene canvas"),
    _screen("Patient list", "patients", ".patient-link"),
    _screen("Portal: audit log", "audit", "tbody tr", "compliance"),
]


def pages(run):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        print("\nPage loads are left out: chromium is not on the path.")
        return
    with serving_all(run.homes) as servers, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_SOFTWARE_WEBGL)
        windows = {name: Window(browser, server) for name, server in servers.items()}
        run.table("Page load", SCREENS, windows, patients=5, repeats=1)
