"""What the gatekeeper answers with, and the parts that an answer is put together from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

from medgate.fhir.facts import Fact
from medgate.graph import Source, TraversalPath


class Piece(NamedTuple):
    text: str
    source: Source | None = None
    fixed: bool = False
    """The gatekeeper's own wording, which holds nothing from the record or the request."""
    name: str = ""
    """What it is a value or a date of, where only an earlier piece of its line says so."""
    figures: tuple[tuple[int, int], ...] = ()
    """Where `text` has a number from a numeric element, which is as safe as `fixed` wording."""
    fact: Fact | None = None
    """What it tells of, until the piece is finished."""

    @property
    def parts(self) -> list[str]:
        """The text, with its figures at the odd places."""
        return [self.text[start:end] for start, end in pairwise([0, *chain(*self.figures), None])]


Line = tuple[Piece, ...]


@dataclass(frozen=True)
class Reply:
    lines: tuple[Line, ...]
    node_ids: tuple[str, ...]
    """The nodes whose facts the lines state."""
    traversal: TraversalPath
    """Those nodes, with the patient and the visits that lead to them."""

    @property
    def text(self) -> str:
        """The lines as they stand: without citations, and not de-identified."""
        return "\n".join("".join(piece.text for piece in line) for line in self.lines)


class Row(NamedTuple):
    line: Line
    node_ids: tuple[str, ...] = ()
    folds: bool = False
    """It stands for more records than it shows, and they can be asked for."""


class Section(NamedTuple):
    heading: str
    """Fixed wording. With no rows, it is a notice that stands alone."""
    rows: Sequence[Row] = ()
    is_vital: bool = False
    """It gets most of a page that others must share."""
    is_spare: bool = False
    """It gets only the room that others leave."""


def fixed(text: str) -> Piece:
    return Piece(text, fixed=True)


def counted(count: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count} {noun if count == 1 else plural}"


def without_repeats(sections: Sequence[Section], others: Sequence[Section]) -> list[Section]:
    """The sections, less each row that `others` also hold."""
    cited = (row.line for other in others for row in other.rows)
    lines = {line for line in cited if any(piece.source for piece in line)}
    return [
        section._replace(rows=rows)
        for section in sections
        if (rows := [row for row in section.rows if row.line not in lines]) or not section.rows
    ]


def shortened(section: Section, most: int, ask_for: str) -> Section:
    """The first rows, and how to get the others."""
    left_out = len(section.rows) - most
    if left_out <= 1:
        return section
    notice = Row((fixed(f'({left_out} more: ask for "{ask_for}")'),))
    return section._replace(rows=[*section.rows[:most], notice])
