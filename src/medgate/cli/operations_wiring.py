"""Runs the server as a service: monitored, tidying up after itself, and stopping gracefully."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from medgate.errors import safe_message

if TYPE_CHECKING:
    from fastapi import FastAPI

    from medgate.cli.wiring import Site
    from medgate.policy.caller import Caller

# uvicorn's access and WebSocket logs hold paths, and so patient ids and sign-in tokens.
DISCREET: dict[str, Any] = {"access_log": False, "ws": "none", "server_header": False}
_RETENTION_SECONDS = 3600

_log = logging.getLogger(__name__)


def run_server(application: Callable[[], FastAPI], host: str, port: int, workers: int) -> None:
    """`application` is a module's function, since each worker imports it by name."""
    import uvicorn

    from medgate.cli.settings import load_settings
    from medgate.server import logs

    # Any fault in the settings or the store shows here, once, and not in every worker.
    app = application()
    with ExitStack() as cleanup:
        if workers > 1:
            from medgate.server.metrics import SHARED_FOLDER

            os.environ[SHARED_FOLDER] = cleanup.enter_context(TemporaryDirectory(prefix="medgate-"))
        uvicorn.run(
            app if workers == 1 else f"{application.__module__}:{application.__name__}",
            factory=workers > 1,
            host=host,
            port=port,
            workers=workers,
            log_config=logs.CONFIG,
            timeout_graceful_shutdown=load_settings().shutdown_seconds,
            # Longer than clients and proxies keep an idle connection (5 to 60 s). If both ends
            # gave up at once, a request sent at that moment would be reset.
            timeout_keep_alive=75,
            **DISCREET,
        )


def monitor(app: FastAPI, site: Site) -> None:
    from medgate.operations.health import check_ready
    from medgate.server.metrics import Metrics
    from medgate.server.monitor import Monitor

    metrics, token = Metrics(), site.environ.get("MEDGATE_METRICS_TOKEN", "").strip()
    site.audit.watchers.append(metrics.count_audit_row)
    ready = partial(check_ready, site.database, site.keyring, site.audit)
    app.add_middleware(Monitor, metrics, token, ready)
    logging.captureWarnings(True)
    if site.settings.payload_days is not None:
        threading.Thread(target=_keep_erasing, args=[site], daemon=True).start()


def administrator_of(site: Site, tenant: str) -> Caller:
    return replace(site.administrator(), tenant=tenant)


def erase_payloads(site: Site) -> int:
    from medgate.operations.retention import erase_old_payloads

    if (days := site.settings.payload_days) is None:
        return 0
    return erase_old_payloads(site.database, site.audit, days, partial(administrator_of, site))


def _keep_erasing(site: Site) -> None:
    while True:
        try:
            erase_payloads(site)
        except Exception as error:
            _log.error("Old payloads were not erased. %s", safe_message(error))
        time.sleep(_RETENTION_SECONDS)
