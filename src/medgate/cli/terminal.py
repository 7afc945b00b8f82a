"""Results go to stdout, messages to stderr, and text from records stays text."""

import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: str = "") -> None:
    """An escape sequence in a note could otherwise rewrite the screen."""
    print(_CONTROL.sub("", text), flush=True)


def tell(text: str) -> None:
    print(_CONTROL.sub("", text), file=sys.stderr, flush=True)


def show_json_lines(values: Iterable[object]) -> None:
    from medgate.fhir.resource import encode

    for value in values:
        sys.stdout.buffer.write(encode(value) + b"\n")
    sys.stdout.buffer.flush()


def progress_bar() -> "Progress":
    """Drawn on a terminal only, and gone once it is closed."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def listed(values: Iterable[str] | None) -> tuple[str, ...]:
    """An option's values, whether it was repeated or given a comma-separated list."""
    parts = (part.strip() for value in values or () for part in value.split(","))
    return tuple(dict.fromkeys(filter(None, parts)))
