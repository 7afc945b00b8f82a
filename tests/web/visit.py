"""One person's browser window on a gateway."""

from pathlib import Path

from medgate.policy.caller import Caller

_AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"
_DESKTOP = {"viewport": {"width": 1440, "height": 900}, "reduced_motion": "reduce"}


class Visit:
    def __init__(self, browser, gateway, **options):
        assert gateway.client.get("/healthz").is_success
        self.gateway = gateway
        self.faults, self.requests, self._refusals = [], [], set()
        context = browser.new_context(base_url=gateway.url, **(_DESKTOP | options))
        context.on("request", lambda request: self.requests.append(request.url))
        context.route(lambda url: not url.startswith(f"{gateway.url}/"), self._stop)
        self.page = context.new_page()
        self.page.on("console", self._read)
        self.page.on("pageerror", lambda error: self.faults.append(f"uncaught: {error.stack}"))

    def open(self, role, at):
        if role:
            caller = Caller("default", f"a-{role}", role, ("treatment",), "trusted")
            link = self.gateway.site.credentials.issue("link", caller, 60)
            self.page.request.get(f"/signin?token={link}")
        self.page.goto(f"/#/{at}")

    def expect_refusal(self, status):
        """Chromium logs each refused request as an error. This test means to cause one."""
        self._refusals.add(f"the server responded with a status of {status}")

    def check_accessibility(self):
        self.page.evaluate(f"() => {{ if (!window.axe) {{ {_AXE.read_text('utf-8')} }} }}")
        violations = self.page.evaluate(
            "axe.run({preload: false, resultTypes: ['violations']}).then(run => run.violations)"
        )
        serious = [
            f"{violation['id']}: {node['html']}: {node['failureSummary']}"
            for violation in violations
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]
        assert not serious, "\n".join(serious)

    def _stop(self, route):
        self.faults.append(f"outside request: {route.request.url}")
        route.abort()

    def _read(self, message):
        if message.type == "error" and not any(one in message.text for one in self._refusals):
            self.faults.append(f"console: {message.text} ({message.location.get('url')})")
