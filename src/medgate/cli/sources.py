"""`medgate source` and `medgate sync`."""

from __future__ import annotations

from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medgate.cli.terminal import listed, show, show_json_lines, tell
from medgate.errors import InvalidInputError, MedGateError

if TYPE_CHECKING:
    from medgate.cli.wiring import Site
    from medgate.ingest.report import Report
    from medgate.store.connections import Connected, Run

app = typer.Typer()
source = typer.Typer(help="Connect, list and remove sources of records.", no_args_is_help=True)
app.add_typer(source, name="source")

Name = Annotated[str, typer.Argument(help="The source's name.")]


@source.command()
def add(
    name: Name,
    fhir: Annotated[str, typer.Option(help="A FHIR R4 server's base URL.")] = "",
    synced: Annotated[
        bool, typer.Option("--sync", help="Copy it, rather than read it live.")
    ] = False,
    token_file: Annotated[Path | None, typer.Option(help="A bearer token. - is stdin.")] = None,
    client_id: Annotated[str, typer.Option(help="MedGate's OAuth client id.")] = "",
    secret_file: Annotated[
        Path | None, typer.Option(help="A client secret, or the SQL password.")
    ] = None,
    private_key_file: Annotated[
        Path | None, typer.Option(help="For SMART Backend Services.")
    ] = None,
    key_id: Annotated[str, typer.Option(help="That key's registered kid.")] = "",
    token_url: Annotated[str, typer.Option(help="If the server does not publish it.")] = "",
    scope: Annotated[str, typer.Option(help="With a key, system/*.read by default.")] = "",
    types: Annotated[list[str] | None, typer.Option(help="Read only these record types.")] = None,
    file_host: Annotated[
        list[str] | None, typer.Option(help="Where else export files are.")
    ] = None,
    no_export: Annotated[bool, typer.Option("--no-export", help="Sync by paging.")] = False,
    allow_http: Annotated[bool, typer.Option("--allow-http", help="Allow no TLS.")] = False,
    sql: Annotated[str, typer.Option(help="A FHIR repository's SQLAlchemy URL.")] = "",
    preset: Annotated[str | None, typer.Option(help="Its table's layout: iris.")] = None,
    table: Annotated[str | None, typer.Option(help="Its table of resources.")] = None,
    key_column: Annotated[str | None, typer.Option(help="Unique to each row.")] = None,
    resource_column: Annotated[str | None, typer.Option(help="Holds the JSON.")] = None,
    deleted_column: Annotated[str | None, typer.Option(help="Flags deleted rows.")] = None,
    patient_column: Annotated[str | None, typer.Option(help="Names each row's patient.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Change a source's settings.")] = False,
) -> None:
    """Connect a FHIR server or a SQL repository. Secrets are read from files, and stored sealed."""
    from medgate.cli.connecting import checked, secret_in
    from medgate.cli.sources_wiring import connections
    from medgate.cli.wiring import Site
    from medgate.sources.fhir.settings import ServerSettings
    from medgate.store.connections import Connected

    if bool(fhir) == bool(sql):
        raise InvalidInputError("Give either --fhir URL or --sql URL.")
    layout = (preset, table, key_column, resource_column, deleted_column, patient_column)
    of_server = (synced, token_file, client_id, private_key_file, token_url, types, file_host)
    if any(of_server if sql else layout):
        raise InvalidInputError(
            "An option is for the other of --fhir and --sql, and would not count."
        )
    if sql:
        from medgate.cli.overlay import described

        new = Connected(name, "sql", *described(sql, *layout, secret_in(secret_file) or None))
    else:
        given = ServerSettings(
            url=fhir,
            token=secret_in(token_file).removeprefix("Bearer "),
            client_id=client_id,
            client_secret=secret_in(secret_file),
            private_key=secret_in(private_key_file),
            key_id=key_id,
            token_url=token_url,
            scope=scope,
            types=listed(types),
            file_hosts=listed(file_host),
            use_export=not no_export,
        )
        settings = checked(given, allow_http, synced)
        new = Connected(name, "synced" if synced else "live", settings.url, asdict(settings))
    site = Site()
    connections(site).add(site.tenant, new, replace)
    site.record("source.add")
    tell(f"{name} is read live." if new.kind == "live" else f"Now run `medgate sync {name}`.")


@source.command("list")
def list_sources() -> None:
    """Print each source's kind, address and state of sync as a line of JSON."""
    from medgate.cli.sources_wiring import connections
    from medgate.cli.wiring import Site

    site = Site()
    show_json_lines(connections(site).statuses(site.tenant))


@source.command()
def remove(name: Name) -> None:
    """Disconnect a source and forget its secrets. Records copied from a FHIR server stay."""
    from medgate.cli.sources_wiring import connections
    from medgate.cli.wiring import Site

    site = Site()
    kind = connections(site).named(site.tenant, name).kind
    connections(site).remove(site.tenant, name)
    site.record("source.remove")
    if kind == "synced":
        tell("The records that were synced stay, and no longer follow the server or its Consents.")
    if kind == "sql":
        tell("Nothing of it is served. Its indexes stay in the store, and are patient data.")


@app.command()
def sync(
    names: Annotated[list[str] | None, typer.Argument(help="By default, every source.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Read everything again.")] = False,
    no_embed: Annotated[bool, typer.Option("--no-embed", help="Compute no vectors.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole reports.")] = False,
) -> None:
    """Pull what has changed in connected sources. One that was cut off goes on where it was."""
    from medgate.cli.search_wiring import index_new
    from medgate.cli.sources_wiring import connections
    from medgate.cli.wiring import Site

    site = Site()
    registry = connections(site)
    chosen = [registry.named(site.tenant, name) for name in listed(names)]
    chosen = [one for one in chosen or registry.connected(site.tenant) if one.kind != "live"]
    if not chosen:
        raise InvalidInputError("There is nothing to sync. A live source needs none.")
    site.record("source.sync")
    failed = []
    for one in chosen:
        try:
            _sync(site, one, full, as_json)
        except MedGateError as error:
            tell(f"{one.name}: {error}")
            failed.append(one.name)
    index_new(site, embed=not no_embed)
    if failed:
        raise MedGateError(f"Not synced in full: {', '.join(failed)}.")


def _sync(site: Site, one: Connected, full: bool, as_json: bool) -> None:
    from filelock import FileLock, Timeout

    from medgate.cli.importing import summary
    from medgate.cli.sources_wiring import connections

    lock = FileLock(site.home / f"sync-{one.name}.lock", timeout=0)
    try:
        with lock, connections(site).syncing(site.tenant, one.name) as run:
            report = _pull(site, one, run, full)
            run.counts = {name: getattr(report, name) for name in ("added", "updated", "deleted")}
            if as_json:
                whole = {field.name: getattr(report, field.name) for field in fields(report)}
                show_json_lines([{"source": one.name} | whole])
            else:
                show(f"{one.name}: " + "\n".join(summary(report)))
            if report.partial:
                raise MedGateError(
                    f"The server refused, or gave only part of: {', '.join(report.partial)}. "
                    "Charts are marked as partial, and the next sync asks again."
                )
            if problems := report.problems:
                raise InvalidInputError(f"{len(problems):,} not stored. The first: {problems[0]}.")
    except Timeout:
        raise MedGateError("A sync of this source is running already.") from None


def _pull(site: Site, one: Connected, run: Run, full: bool) -> Report:
    if one.kind == "sql":
        from medgate.ingest.overlay import sync_overlay

        return sync_overlay(site.database, one, run)
    from rich.console import Console

    from medgate.ingest.sync import sync_server

    with Console(stderr=True).status("Syncing") as status:
        return sync_server(
            site.database, one, run, full, lambda count: status.update(f"Read {count:,} resources")
        )
