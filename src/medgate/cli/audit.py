"""`medgate audit`."""

from __future__ import annotations

import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from medgate.cli.terminal import show, show_json_lines, tell
from medgate.errors import InvalidInputError, NotFoundError

if TYPE_CHECKING:
    from medgate.audit.event import Outcome
    from medgate.cli.wiring import Site

app = typer.Typer(help="Verify, export and read the audit log.", no_args_is_help=True)


@app.command()
def verify() -> None:
    """Prove that no row was changed, removed, reordered or cut off."""
    from medgate.cli.wiring import Site

    site = Site()
    rows = verified_rows(site, site.tenant)
    show(f"The audit log of tenant {site.tenant} is whole: {rows:,} rows.")


@app.command()
def export(
    format: Annotated[
        Literal["jsonl", "fhir"], typer.Option(help="Rows with their MACs, or AuditEvents.")
    ] = "jsonl",
) -> None:
    """Print the log, oldest first, as lines of JSON. This is audited."""
    from socket import gethostname

    from medgate.audit.fhir import audit_events
    from medgate.cli.wiring import Site

    site = Site()
    _record(site, "audit.export")
    links = site.audit.links(site.tenant)
    if format == "fhir":
        address = site.settings.public_url or gethostname()
        show_json_lines(event for link in links for event in audit_events(link, address))
        return
    # The MAC covers the row's exact bytes, so they are not encoded again.
    rows = (f'{link.entry[:-1]},"mac":"{link.mac}"}}\n'.encode() for link in links)
    sys.stdout.buffer.writelines(rows)
    sys.stdout.buffer.flush()


@app.command()
def report(
    patient_id: str,
    since: Annotated[
        str | None, typer.Option(help="A date or a time in ISO 8601. UTC, unless it says.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Print who has had a patient's record, and where it was sent. This is audited."""
    from medgate.audit.report import accounting
    from medgate.cli.sources_wiring import charts
    from medgate.cli.wiring import Site

    start = None if since is None else _moment(since)
    site = Site()
    try:
        found = accounting(site.audit, charts(site), site.tenant, patient_id, start)
    except NotFoundError:
        _record(site, "audit.report", "not-found")
        raise
    _record(site, "audit.report", patient_id=found.patient_id)
    if as_json:
        show_json_lines([found])
    else:
        # An id or a subject with a line break in it could otherwise pass for another row.
        show("\n".join(line.replace("\n", " ") for line in found.lines()))


@app.command()
def payload(
    sequence: Annotated[int, typer.Argument(min=1, max=2**63 - 1, help="The row's number.")],
) -> None:
    """Print the exact bytes of a request to a model or web search. This is audited."""
    from medgate.audit.payloads import read_payload
    from medgate.cli.wiring import Site

    site = Site()
    event, body = read_payload(site.audit, site.administrator(), sequence)
    if event.outcome == "deny":
        tell("The egress check blocked this request, so it was never sent.")
    sys.stdout.buffer.write(body)
    sys.stdout.buffer.flush()


def verified_rows(site: Site, tenant: str) -> int:
    from medgate.audit import verification
    from medgate.audit.report import verify_index

    rows = verification.verify(site.audit, tenant)
    verify_index(site.audit, site.database, tenant, rows)
    return rows


def _record(
    site: Site, action: str, outcome: Outcome = "allow", patient_id: str | None = None
) -> None:
    from medgate.audit.event import Event

    event = Event.by(site.administrator(), action, outcome)
    event.patients = [patient_id] if patient_id else []
    site.audit.record(event)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidInputError("--since takes a date, such as 2026-01-31, or a time.") from None
