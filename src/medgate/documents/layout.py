"""Lays out HTML or CDA narrative as lines: `#` marks a heading, and `-` an item or a table's row.

Those marks are how the labeller knows what belongs together, and so must be withheld together.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

_BLOCKS = """address article blockquote br caption dd div dt footer header hr list ol p paragraph
    pre section table text title ul"""
_INLINE = "a abbr b big code content em font i ins linkhtml mark small span strong sub u"
_ITEMS = ("item", "li")
_CELLS = ("td", "th")
_HEADINGS = {f"h{depth}": "#" * depth for depth in range(1, 7)}
# These gather their text and lay it out again, so past some depth they are taken for paragraphs.
_GATHERING = frozenset({*_CELLS, *_ITEMS, *_HEADINGS})
_DEEPEST = 20
# What stands before and after an element. Any other is set off by spaces, so no words run together.
_AROUND = {
    **dict.fromkeys([*_BLOCKS.split(), *_ITEMS, *_HEADINGS], ("\n", "\n")),
    **dict.fromkeys(_INLINE.split(), ("", "")),
    "sup": ("^", ""),
}
_UNSHOWN = frozenset({"script", "style", "head", "template", "del", "s", "strike"})
# Where CDA and FHIR keep what is meant to be read.
_NARRATIVE = frozenset({"text", "title", "div", "body"})
_SPACE = re.compile(r"\s+")
_DIGIT = re.compile(r"\d")
_INDENTED_ITEM = re.compile(r" {1,40}(?=- )")
_IS_STRUCTURED = re.compile(r"(?m)^(?:#+ |- .* \| )")
_LONGEST_CELL = 600
_WIDEST_SPAN = 50


@dataclass
class _Table:
    heads: list[str] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)
    is_head: bool = True
    are_heads_used: bool = True
    carried: dict[int, tuple[int, str]] = field(default_factory=dict)
    """By column: for how many more rows a cell from above goes on, and its text."""

    def add(self, text: str, is_head: bool, attributes: Mapping[str, str]) -> None:
        self._carry()
        self.is_head &= is_head
        if (rows := _span(attributes, "rowspan")) > 1 and len(text) <= _LONGEST_CELL:
            self.carried[len(self.cells)] = rows - 1, "" if is_head else text
        self.cells += [text] + [""] * (_span(attributes, "colspan") - 1)

    def row(self) -> str:
        """Each cell is named by its column, so that a row can be quoted by itself."""
        self._carry()
        written, is_head = self.cells, self.is_head
        self.cells, self.is_head = [], True
        if any(len(cell) > _LONGEST_CELL or _IS_STRUCTURED.search(cell) for cell in written):
            # This table only arranges the page.
            return "\n".join(written)
        cells = [_one_line(cell) for cell in written]
        if is_head and all(cells[1:] or [""]):
            earlier, self.heads, self.are_heads_used = self.unused_heads(), cells, False
            return earlier
        if len(cells) != len(self.heads) or not any(cells[1:]):
            return f"{self.unused_heads()}\n{_row(cells)}"
        self.are_heads_used = True
        heads = [head.rstrip(":") for head in self.heads]
        if all(map(_DIGIT.search, heads[1:])):
            # In a flow sheet the corner names the other heads, which are dates.
            heads[0] = ""
        named = zip(heads, cells, strict=True)
        return _row([f"{head}: {cell}" if head else cell for head, cell in named if cell])

    def unused_heads(self) -> str:
        """Heads that name no cell are a row of their own."""
        row, self.are_heads_used = "" if self.are_heads_used else _row(self.heads), True
        return row

    def _carry(self) -> None:
        while above := self.carried.pop(len(self.cells), None):
            rows, text = above
            if rows > 1:
                self.carried[len(self.cells)] = rows - 1, text
            self.cells.append(text)


@dataclass(frozen=True, slots=True)
class _Open:
    name: str
    is_narrative: bool
    is_hidden: bool = False
    keeps_breaks: bool = False
    in_head: bool = False
    attributes: Mapping[str, str] = field(default_factory=dict)


class Layout:
    """A target for lxml's parsers."""

    def __init__(self, is_all_narrative: bool) -> None:
        self._open = [_Open("", is_all_narrative)]
        # The pieces of the whole text, then those of each open cell, item or heading.
        self._pieces: list[list[str]] = [[]]
        self._tables = [_Table()]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        name, outer = local_name(tag), self._open[-1]
        if name in _GATHERING and len(self._pieces) > _DEEPEST:
            name = "p"
        is_unshown = attributes.get("revised") == "delete" or "B64" in attributes.values()
        opened = _Open(
            name,
            outer.is_narrative or name in _NARRATIVE,
            outer.is_hidden or name in _UNSHOWN or is_unshown,
            outer.keeps_breaks or name == "pre" or attributes.get("mediaType") == "text/plain",
            name == "thead" or (outer.in_head and name != "table"),
            dict(attributes) if name in _CELLS else {},
        )
        self._open.append(opened)
        self._add(_AROUND.get(name, "  ")[0])
        if name in _GATHERING:
            self._pieces.append([])
        elif name == "table":
            self._tables.append(_Table())
        elif name == "input" and attributes.get("type") in ("checkbox", "radio"):
            self._add("[x] " if "checked" in attributes else "[ ] ")
        elif name == "input" and attributes.get("type", "text") == "text":
            self.data(attributes.get("value", ""))

    def end(self, tag: str) -> None:
        closed = self._open[-1]
        name = closed.name
        if name in _CELLS:
            self._tables[-1].add(self._taken(), name == "th" or closed.in_head, closed.attributes)
        elif name in ("tr", "table"):
            self._add(f"\n{self._tables[-1].row()}\n")
            if name == "table":
                self._add(self._tables.pop().unused_heads())
        elif name in _ITEMS:
            self._add(_item(self._taken()))
        elif name in _HEADINGS and (title := " ".join(self._taken().split())):
            self._add(f"{_HEADINGS[name]} {title}")
        self._add(_AROUND.get(name, "  ")[1])
        self._open.pop()

    def data(self, text: str) -> None:
        self._add(text if self._open[-1].keeps_breaks else _SPACE.sub(" ", text))

    def close(self) -> str:
        self._pieces[0] += "\n", self._tables[0].row()
        return self._taken()

    def _add(self, piece: str) -> None:
        if self._open[-1].is_narrative and not self._open[-1].is_hidden:
            self._pieces[-1].append(piece)

    def _taken(self) -> str:
        lines = "".join(self._pieces.pop()).split("\n")
        return "\n".join(_indent(line) + " ".join(line.split()) for line in lines if line.strip())


def local_name(tag: str) -> str:
    return tag.rpartition("}")[2].lower()


def _row(cells: list[str]) -> str:
    return "- " + " | ".join(cells).strip(" |") if any(cells) else ""


def _item(text: str) -> str:
    """Its first line is the item, and any others are indented beneath it."""
    if not text:
        return ""
    lines = text.split("\n")
    return "\n  ".join(line if line.lstrip().startswith("- ") else f"- {line}" for line in lines)


def _indent(line: str) -> str:
    return found[0] if (found := _INDENTED_ITEM.match(line)) else ""


def _one_line(text: str) -> str:
    return "; ".join(line.strip().removeprefix("- ") for line in text.split("\n"))


def _span(attributes: Mapping[str, str], name: str) -> int:
    written = attributes.get(name, "").strip()[:4]
    return max(1, min(int(written), _WIDEST_SPAN)) if written.isdecimal() else 1
