"""`medgate policy`, `medgate categories` and `medgate label`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medgate.cli.terminal import show, show_json_lines, tell
from medgate.errors import InvalidInputError

if TYPE_CHECKING:
    from medgate.cli.wiring import Site
    from medgate.policy.categories import Mappings
    from medgate.policy.rules import Policy

app = typer.Typer(help="Export, change and roll back the access policy.", no_args_is_help=True)
categories = typer.Typer(help="Extend what marks a sensitive category.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(help="A JSON file.")]


@app.command("export")
def export_policy(version: Annotated[int | None, typer.Option(min=0)] = None) -> None:
    """Print the policy in force, or an earlier version."""
    site = _site()
    rulebooks = site.rulebooks
    chosen = (
        rulebooks.current(site.tenant)
        if version is None
        else rulebooks.version(site.tenant, version)
    )
    show(chosen.policy.model_dump_json(indent=2, exclude_unset=True))


@app.command("import")
def import_policy(file: File) -> None:
    """Put a policy in force, and report shadowed rules and unknown names."""
    from medgate.cli.validation import read_json, validated
    from medgate.policy.rules import Policy

    _save(_site(), policy=validated(Policy, read_json(file), str(file)))


@app.command()
def schema() -> None:
    """Print the JSON Schema of a policy."""
    from medgate.policy.rules import Policy

    show(json.dumps(Policy.model_json_schema(), indent=2))


@app.command()
def history() -> None:
    """Print each saved version of the policy and mappings as a line of JSON."""
    site = _site()
    show_json_lines(revision._asdict() for revision in site.rulebooks.history(site.tenant))


@app.command()
def rollback(version: Annotated[int, typer.Argument(min=0, help="0 is the default.")]) -> None:
    """Put an earlier policy and its mappings in force again, as a new version."""
    site = _site()
    earlier = site.rulebooks.version(site.tenant, version)
    _save(site, earlier.policy, earlier.mappings)


@categories.command("export")
def export_mappings() -> None:
    """Print this site's additions to the built-in categories."""
    site = _site()
    show(site.rulebooks.current(site.tenant).mappings.model_dump_json(indent=2))


@categories.command("import")
def import_mappings(file: File) -> None:
    """Replace this site's additions."""
    from medgate.cli.validation import read_json, validated
    from medgate.policy.categories import Mappings

    _save(_site(), mappings=validated(Mappings, read_json(file), str(file)))


@categories.command()
def load(
    category: Annotated[str, typer.Argument(help="A built-in category, or a new one.")],
    value_set: Annotated[str, typer.Argument(help="A file, or with --server its canonical URL.")],
    server: Annotated[str | None, typer.Option(help="A terminology server's base URL.")] = None,
) -> None:
    """Add the codes of a FHIR ValueSet to a category."""
    from medgate.cli.validation import read_json
    from medgate.policy.categories import mappings_from_value_set

    if server:
        from medgate.sources.terminology import expand

        resource = expand(server, value_set)
    else:
        resource = read_json(Path(value_set))
    site, added = _site(), mappings_from_value_set(category, resource)
    _save(site, mappings=site.rulebooks.current(site.tenant).mappings | added)


def label(
    file: Annotated[
        Path | None, typer.Argument(help="FHIR NDJSON. Standard input without.")
    ] = None,
) -> None:
    """Print the sensitive categories that each resource reveals."""
    import sys

    from medgate.sources.bundles import Entry, Problem
    from medgate.sources.files import FhirFile, items_in_lines, text_of
    from medgate.sources.folders import File

    site = _site()
    labeller = site.rulebooks.current(site.tenant).labeller
    problems = 0
    items = FhirFile(File.at(file)).items() if file else items_in_lines(text_of(sys.stdin.buffer))
    for item in items:
        if isinstance(item, Entry):
            found = sorted(labeller.resource(item.resource))
            show_json_lines([{"id": item.resource["id"], "categories": found}])
        elif isinstance(item, Problem):
            tell(f"{item.where}: {item.cause}")
            problems += 1
    if problems:
        raise InvalidInputError(f"{problems:,} not labelled, as listed.")


def _site() -> Site:
    from medgate.cli.wiring import Site

    return Site()


def _save(site: Site, policy: Policy | None = None, mappings: Mappings | None = None) -> None:
    version, findings = site.office.save_rules(site.administrator(), policy, mappings)
    show("\n".join([f"Version {version} is in force.", *findings]))
