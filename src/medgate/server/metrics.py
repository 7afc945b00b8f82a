"""Prometheus metrics. Every label comes from a fixed list, never from a request or a record."""

import os
from itertools import product
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from medgate.audit.event import Event, Outcome

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self.requests = Counter(
            "medgate_requests", "HTTP requests.", ["method", "route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "medgate_request_seconds",
            "From a request's start to the last byte of its reply.",
            ["method", "route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.answers = Counter(
            "medgate_answers", "Questions, by how they ended.", ["ending"], registry=registry
        )
        self._audit_rows = Counter(
            "medgate_audit_rows", "Audit rows written.", ["kind", "outcome"], registry=registry
        )
        # Prometheus sees no increase in a series' first sample, so an alert would miss it.
        for labels in product(("send", "access"), get_args(Outcome)):
            self._audit_rows.labels(*labels)
        for ending in ("final_response", "error", "abandoned"):
            self.answers.labels(ending)

    def count_audit_row(self, event: Event) -> None:
        self._audit_rows.labels("send" if event.action == "send" else "access", event.outcome).inc()

    def exposition(self) -> bytes:
        """Those of all workers, whichever of them is asked."""
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        everyone = CollectorRegistry()
        MultiProcessCollector(everyone)  # type: ignore[no-untyped-call]
        return generate_latest(everyone)
