"""Fits sections into pages. They take turns, so that a long one never crowds out a short one."""

import heapq
import re
from collections.abc import Iterator, Sequence

from medgate.chat.gatekeeper.reply import Piece, Row, Section, counted, fixed

PAGE_LENGTH = 6000
"""No reply is longer, counting the citation marks that the gate adds."""

_MARK = len(" [REF_999]")
_KEPT_FOR_NOTICES = 700
_LONGEST_ROW = 2000
_LAST = 10**12
_CLAUSE_END = re.compile(r"(?<=[a-z)]{4}\.) (?=[A-Z])|(?<=;) ")


def page_of(sections: Sequence[Section], number: int) -> list[Row]:
    """The rows of one page under their headings, and a last row if more follows."""
    rows = [[part for row in section.rows for part in _fitted(row)] for section in sections]
    turns = [(_LAST * section.is_spare, place, 0) for place, section in enumerate(sections)]
    heapq.heapify(turns)
    page, room, last_page = 1, PAGE_LENGTH - _KEPT_FOR_NOTICES, 1
    opened: set[int] = set()
    shown: dict[int, list[Row]] = {}
    later = [0] * len(sections)
    while turns:
        used, place, position = heapq.heappop(turns)
        row = rows[place][position : position + 1]
        length, heading = sum(map(_length, row)), len(sections[place].heading) + 30
        if length + (0 if place in opened else heading) > room:
            page, room, opened = page + 1, PAGE_LENGTH - _KEPT_FOR_NOTICES, set()
        room -= length + (0 if place in opened else heading)
        opened.add(place)
        if page == number:
            shown.setdefault(place, []).extend(row)
        later[place] += page > number
        last_page = page
        if position + 1 < len(rows[place]):
            heapq.heappush(
                turns, (used + length * (1 if sections[place].is_vital else 5), place, position + 1)
            )
    if number > last_page:
        return [
            Row((fixed(f"There is no such page: this reply has {counted(last_page, 'page')}."),))
        ]
    lines = []
    for place in sorted(shown):
        lines += [Row((fixed(sections[place].heading),)), *shown[place]]
        lines += [Row((fixed(f"({later[place]} more on later pages)"),))] if later[place] else []
    if number < last_page:
        more = f"Page {number} of {last_page}: {counted(sum(later), 'line')} left out for length."
        lines.append(
            Row((fixed(f'{more} For more, repeat the request with "page {number + 1}".'),))
        )
    return lines


def _length(row: Row) -> int:
    return 1 + sum(len(piece.text) + (_MARK if piece.source else 0) for piece in row.line)


def _fitted(row: Row) -> Iterator[Row]:
    """A row that is too long, as several."""
    if _length(row) <= _LONGEST_ROW:
        yield row
        return
    line: list[Piece] = []
    for piece in (part for whole in row.line for part in _split(whole)):
        if line and _length(Row((*line, piece))) > _LONGEST_ROW:
            yield Row(tuple(line), row.node_ids)
            line = [fixed("  ")]
        line.append(piece)
    yield Row(tuple(line), row.node_ids)


def _split(piece: Piece) -> Iterator[Piece]:
    """Cut only between sentences or items: half a name or a date might not be recognised."""
    most, text = _LONGEST_ROW - 100, ""
    for clause in _CLAUSE_END.split(piece.text) if len(piece.text) > most else [piece.text]:
        if text and len(text) + len(clause) >= most:
            yield piece._replace(text=text + " ")
            text = ""
        if len(clause) > most:
            yield Piece("(a passage too long to quote: open the source) ", piece.source, fixed=True)
        else:
            text = f"{text} {clause}" if text else clause
    if text:
        yield piece._replace(text=text)
