"""What `medgate source add --sql` makes of its options."""

from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from medgate.errors import InvalidInputError
from medgate.sources.sql_table import PRESETS, Layout, SqlTable


def described(
    url: str,
    preset: str | None,
    table: str | None,
    key_column: str | None,
    resource_column: str | None,
    deleted_column: str | None,
    patient_column: str | None,
    password: str | None,
) -> tuple[str, dict[str, Any]]:
    """The address and settings of a repository, once its table has been read."""
    if preset is not None and preset not in PRESETS:
        raise InvalidInputError(f"Unknown preset {preset!r}: use {', '.join(PRESETS)}.")
    given = (table, key_column, resource_column, deleted_column, patient_column)
    names = msgspec.structs.asdict(PRESETS[preset]) if preset else {}
    names |= {
        part: name for part, name in zip(Layout.__struct_fields__, given, strict=True) if name
    }
    if not names.keys() >= {"table", "key", "resource"}:
        raise InvalidInputError("Give --preset, or --table, --key-column and --resource-column.")
    try:
        parsed = make_url(url).set(password=password)
    except (ArgumentError, ValueError):
        raise InvalidInputError(
            "--sql takes a SQLAlchemy URL, such as postgresql://host/db."
        ) from None
    if parsed.host and "@" in f"{parsed.host}{parsed.database}":
        # The rest of the password would be taken for the host, and shown in the error.
        raise InvalidInputError("Give a password that holds an @ with --secret-file.")
    if parsed.get_backend_name() == "sqlite" and "uri" not in parsed.query:
        parsed = parsed.set(database=str(Path(parsed.database or "").absolute()))
    whole = parsed.render_as_string(hide_password=False)
    with closing(SqlTable(whole, Layout(**names))) as repository:
        repository.check()
    # A query may hold secrets too.
    return f"{parsed.set(query={})} {names['table']}", {"url": whole, "layout": names}
