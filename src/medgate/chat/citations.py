"""Gives facts their `[REF_n]`, and turns the references in an answer into citations."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from medgate.chat.conversation import Reference
from medgate.chat.events import Citation
from medgate.chat.gatekeeper import Line, Piece
from medgate.deid import Tokens
from medgate.fhir.chart import Chart
from medgate.fhir.wording import joined
from medgate.graph.quotes import Quoter

_SEPARATORS = re.compile(r"(?: ?[;,] ){2,}|(?<=:) [;,] ")


def texts_to_mask(lines: Iterable[Line]) -> list[str]:
    pieces = (piece for line in lines for piece in line if not piece.fixed)
    return [text for piece in pieces for text in (piece.name, *piece.parts[::2]) if text]


def quotes_for(lines: Iterable[Line], charts: Iterable[Chart]) -> dict[Piece, str]:
    quoter = Quoter(charts)
    return {
        piece: quoter.of_text(joined([piece.name, piece.text], ": "), piece.source)
        for line in lines
        for piece in line
        if piece.source
    }


def _masked(piece: Piece, masked: Iterator[str]) -> tuple[str, str]:
    """Its name and its text, with what `texts_to_mask` gave replaced."""
    if piece.fixed:
        return "", piece.text
    name = piece.name and f"{next(masked)}: "
    parts = (part if at % 2 else part and next(masked) for at, part in enumerate(piece.parts))
    return name, "".join(parts)


class References:
    """A conversation's references. The same fact on the same page keeps its number."""

    def __init__(self, issued: list[Reference | None]) -> None:
        self._issued = issued
        self._numbers = {reference: number for number, reference in enumerate(issued, 1)}

    def __len__(self) -> int:
        return len(self._issued)

    def get(self, number: int) -> Reference | None:
        return self._issued[number - 1] if 0 < number <= len(self._issued) else None

    def write(
        self,
        patient_id: str,
        lines: Sequence[Line],
        masked: Iterable[str],
        quotes: Mapping[Piece, str] | None = None,
    ) -> str:
        """The lines with the `masked` texts in place, and a reference after each cited piece."""
        remaining = iter(masked)
        return "\n".join(
            "".join(self._pieces(patient_id, line, remaining, quotes or {})) for line in lines
        )

    def _pieces(
        self, patient_id: str, line: Line, masked: Iterator[str], quotes: Mapping[Piece, str]
    ) -> Iterator[str]:
        names, texts = zip(*(_masked(piece, masked) for piece in line), strict=True)
        for place, piece in enumerate(line):
            if piece.source is None:
                yield texts[place]
                continue
            # A quotation is a fact only with the title that its line gives it.
            parts = [text for at, text in enumerate(texts) if at == place or not line[at].source]
            whole = texts[place] if names[place] else _SEPARATORS.sub(" ", "".join(parts))
            fact = names[place] + whole.strip("-;, ")
            reference = Reference(patient_id, piece.source, fact, quotes.get(piece, ""))
            if reference not in self._numbers:
                self._issued.append(reference)
                self._numbers[reference] = len(self._issued)
            yield f"{texts[place]} [REF_{self._numbers[reference]}]"


class Citer:
    """Numbers the references of one answer in the order in which it uses them."""

    def __init__(self, references: References) -> None:
        self._references = references
        self._cited: dict[int, tuple[int, Reference]] = {}

    def __call__(self, number: int) -> str | None:
        if (reference := self._references.get(number)) is None:
            return None
        index, _ = self._cited.setdefault(number, (len(self._cited) + 1, reference))
        return f"[{index}]"

    def citations(self, tokens: Tokens) -> list[Citation]:
        return [
            Citation(
                ref_id=f"REF_{number}",
                index=index,
                display=reference.source.title,
                pdf=reference.source.pdf,
                page=reference.source.page,
                fact=tokens.restore(reference.fact).text,
                quote=reference.quote,
            )
            for number, (index, reference) in self._cited.items()
        ]
