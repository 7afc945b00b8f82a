"""Puts a PDF page's text in the order in which it is read, where it was drawn in another.

A report may be drawn column by column, which parts each test from its value, or in tiles.
"""

import ctypes
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

# Columns of prose have longer lines, and are read one after the other.
_LONGEST_FRAGMENT = 30
_FEWEST_LINES = 4
# As shares of a letter's height.
_SAME_ROW, _SPACE = 0.4, 0.2


class _Letter(NamedTuple):
    middle: float
    left: float
    right: float
    height: float
    text: str
    order: int
    follows_space: bool


def in_reading_order(textpage: Any, drawn: str) -> str:
    lines = drawn.split("\n")
    if len(lines) < _FEWEST_LINES or median(map(len, lines)) > _LONGEST_FRAGMENT:
        return drawn
    rows = _rows(list(_letters(textpage)))
    # Text that was drawn in order has a row for each line.
    if len(rows) > len(lines) * 0.7 or _is_turned(textpage):
        return drawn
    return "\n".join(filter(None, map(_line, rows)))


def _is_turned(textpage: Any) -> bool:
    from pypdfium2 import raw

    sample = range(0, textpage.count_chars(), 10)
    return bool(median(raw.FPDFText_GetCharAngle(textpage, index) for index in sample) > 0.1)


def _letters(textpage: Any) -> Iterator[_Letter]:
    from pypdfium2 import raw

    box, is_inferred = raw.FS_RECTF(), False
    for index in range(textpage.count_chars()):
        follows_space, is_inferred = is_inferred, raw.FPDFText_IsGenerated(textpage, index) == 1
        if not is_inferred:
            raw.FPDFText_GetLooseCharBox(textpage, index, ctypes.byref(box))
            text = chr(min(raw.FPDFText_GetUnicode(textpage, index), 0x10FFFF))
            middle, height = (box.top + box.bottom) / 2, box.top - box.bottom
            yield _Letter(middle, box.left, box.right, height, text, index, follows_space)


def _rows(letters: list[_Letter]) -> list[list[_Letter]]:
    rows: list[list[_Letter]] = []
    for letter in sorted(letters, reverse=True):
        first = rows[-1][0] if rows else None
        if first and first.middle - letter.middle <= _SAME_ROW * max(first.height, letter.height):
            rows[-1].append(letter)
        else:
            rows.append([letter])
    return rows


def _line(row: list[_Letter]) -> str:
    # The letters of a ligature share a box, and keep the order in which they were drawn.
    first, *rest = sorted(row, key=lambda letter: (letter.left, letter.order))
    pieces, last = [first.text], first
    for letter in rest:
        is_overprinted = letter.left - last.left < (last.right - last.left) / 3
        if is_overprinted and letter.text == last.text and letter.order != last.order + 1:
            continue
        is_spaced = letter.follows_space and letter.order == last.order + 2
        is_spaced |= letter.left - last.right > _SPACE * letter.height
        pieces.append(" " * is_spaced + letter.text)
        last = letter
    # PDFium may give a character beyond 16 bits as two surrogates.
    line = "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return " ".join(line.split())
