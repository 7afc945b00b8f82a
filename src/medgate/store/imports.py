"""Which files are being imported. Until each is done, its source's charts may lack records."""

import secrets
from collections.abc import Mapping
from pathlib import Path

from sqlalchemy import bindparam, delete, insert, select

from medgate.store.resolver import Shelf
from medgate.store.tables import imports, sources


def begin_run(shelf: Shelf, sizes: Mapping[str, int]) -> str:
    """Mark the inputs, in place of any earlier attempt at them. Returns the name of this run."""
    execute, run = shelf.connection.execute, secrets.token_hex(16)
    source = {"tenant": shelf.tenant, "name": shelf.source}
    if not execute(select(sources).filter_by(**source)).first():
        execute(insert(sources), source | {"handle": secrets.token_hex(16), "revision": 0})
    # A file that was moved is known by its name and size.
    files = {(Path(path).name, size) for path, size in sizes.items()}
    earlier = execute(select(imports.c.path, imports.c.size).where(shelf.holds(imports)))
    again = [
        {"file": path}
        for path, size in earlier
        if path in sizes or (Path(path).name, size) in files
    ]
    if again:
        execute(
            delete(imports).where(shelf.holds(imports), imports.c.path == bindparam("file")), again
        )
    row = {"tenant": shelf.tenant, "source": shelf.source, "run": run}
    execute(insert(imports), [row | {"path": path, "size": size} for path, size in sizes.items()])
    return run


def end_import(shelf: Shelf, run: str) -> list[str]:
    """Returns the files of other imports, which are running still or were cut off."""
    shelf.connection.execute(delete(imports).where(shelf.holds(imports), imports.c.run == run))
    return sorted(shelf.connection.scalars(select(imports.c.path).where(shelf.holds(imports))))
