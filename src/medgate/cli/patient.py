"""`medgate patient`."""

from typing import Annotated

import typer

from medgate.cli.terminal import show, tell

app = typer.Typer(help="Erase a patient.", no_args_is_help=True)


@app.command()
def delete(patient_id: Annotated[str, typer.Argument(help="The patient's id.")]) -> None:
    """Remove a patient from every table and index, for good. The audit log stays whole."""
    from medgate.cli.wiring import Site
    from medgate.operations.erasing import erase_patient

    site = Site()
    erased = erase_patient(site.database, site.audit, site.vault, site.administrator(), patient_id)
    traces = "conversations, pseudonyms and sent payloads"
    if erased.records is None:
        show(f"No chart is stored under that id. Erased its {traces}; its consents stay.")
    else:
        show(f"Erased {erased.records:,} records, with their indexes, consents, {traces}.")
        if len(erased.patient_ids) > 1:
            show(f"They were one chart, merged from {', '.join(erased.patient_ids)}.")
        tell("A sync will not bring the patient back. An import would, without those consents.")
    site.database.scrub()
    if site.database.is_postgres:
        tell("PostgreSQL keeps the bytes in its free space and its log, until it reuses them.")
