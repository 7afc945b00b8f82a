"""`medgate serve` and `medgate demo`."""

from __future__ import annotations

import gc
import os
import shlex
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

from medgate.cli.mcp import mounted
from medgate.cli.terminal import show, tell
from medgate.errors import MedGateError

if TYPE_CHECKING:
    from fastapi import FastAPI

    from medgate.cli.wiring import Site

LOOPBACK, USUAL_PORT = "127.0.0.1", 8000
_LINK_SECONDS = 3600
_NO_ACCOUNTS = """Nobody can sign in to the web app yet. Make the first accounts:
  medgate user add NAME --role compliance    (the privacy officer's portal)
  medgate user add NAME --role physician     (the clinician's workspace)"""


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535)] = USUAL_PORT,
    workers: Annotated[int, typer.Option(min=1, help="How many processes.")] = 1,
) -> None:
    """Serve the web app, the REST API, and MCP at /mcp."""
    from medgate.cli.operations_wiring import run_server
    from medgate.cli.wiring import Site

    site = Site()
    if not site.accounts.provider and not site.accounts.users.stored.any():
        tell(_NO_ACCOUNTS)
    site.database.close()
    run_server(application, host, port, workers)


def application() -> FastAPI:
    from medgate.cli.operations_wiring import monitor
    from medgate.cli.wiring import Site
    from medgate.server.app import create_app

    site = Site()
    app = create_app(site.services, mounted(site))
    monitor(app, site)
    # Otherwise reading a chart sets off collections that walk every module, for 100 ms each.
    gc.freeze()
    return app


def demo(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="8000 if it is free, or else any.")
    ] = None,
) -> None:
    """Load a synthetic clinic into a home of its own, and serve it."""
    import uvicorn

    from medgate.cli.home import home_folder
    from medgate.cli.operations_wiring import DISCREET
    from medgate.cli.wiring import Site
    from medgate.demo import QUESTION
    from medgate.gate.office import OFFICER_PURPOSE
    from medgate.server.app import create_app
    from medgate.server.services import Persona

    home_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    own = dict.fromkeys(("MEDGATE_TENANT", "MEDGATE_KEY_FILE", "MEDGATE_DATABASE_URL"), "")
    site = Site(home_folder().absolute() / "demo", os.environ | own)
    _load_clinic(site)
    personas = {
        "clinician": Persona("Demo clinician", site.physician),
        "officer": Persona("Demo privacy officer", site.administrator(purpose=OFFICER_PURPOSE)),
    }
    app = create_app(replace(site.services, personas=personas), mounted(site))
    with _listen(port) as listener:
        # asyncio does not see that this socket is TCP, and each reply would wait 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"

        def new_link() -> str:
            name, caller = personas["clinician"]
            token = site.credentials.issue("link", caller, _LINK_SECONDS, name)
            return f"Sign in (the link works once):\n  {address}/signin?token={token}\n"

        # The pasted command must not reach the store that this terminal is set up for.
        variables = {name: "" for name in own if os.environ.get(name)} | {"MEDGATE_HOME": site.home}
        prefix = " ".join(f"{name}={shlex.quote(str(to))}" for name, to in variables.items())
        medgate = f"{prefix} {shlex.join(_this_program())}"
        show(f"MedGate is serving a synthetic clinic at {address}. Ctrl-C stops it.\n")
        show(new_link())
        show(f'Ask, in another terminal:\n  {medgate} ask "{QUESTION}"')
        Thread(target=_index, args=[site, medgate], daemon=True).start()
        if sys.stdin and sys.stdin.isatty():
            _offer_links(new_link)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5, **DISCREET)
        uvicorn.Server(config).run([listener])


def _load_clinic(site: Site) -> None:
    from datetime import date
    from tempfile import TemporaryDirectory

    from medgate.cli.importing import run_import
    from medgate.demo import write_clinic

    # The clinic stays as it was on its first day, so that loading it again changes nothing.
    first_day = site.home / "first-day"
    if not first_day.exists():
        first_day.write_text(date.today().isoformat())
    tell("Loading the synthetic clinic…")
    with TemporaryDirectory() as folder:
        write_clinic(Path(folder), date.fromisoformat(first_day.read_text()))
        if problems := run_import(site, "demo", [Path(folder)]).problems:
            raise MedGateError(f"The demo did not load. Delete {site.home}. {problems[0]}")


def _index(site: Site, medgate: str) -> None:
    """Vectors follow only if the model is here already: the demo downloads nothing."""
    from medgate.cli.search_wiring import index_new, model_folder

    index_new(site, embed=(has_model := model_folder(site) is not None))
    if not has_model:
        tell(f"Search works without them. To download their model and add them:\n  {medgate} index")


def _offer_links(new_link: Callable[[], str]) -> None:
    def answer() -> None:
        with suppress(OSError):
            while os.read(0, 4096):
                show(new_link())

    if os.name == "posix":
        # A job in the background would otherwise be stopped for reading from its terminal.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    tell("\nPress Enter for another link.")
    Thread(target=answer, daemon=True).start()


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError:
        if port is not None:
            raise
        return socket.create_server((LOOPBACK, 0))


def _this_program() -> list[str]:
    script = Path(sys.executable).with_name("medgate")
    return [str(script)] if script.exists() else [sys.executable, "-m", "medgate"]
