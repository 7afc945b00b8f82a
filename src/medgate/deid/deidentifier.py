"""Merges what every layer finds in a text, and checks a text that is about to leave."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from medgate.deid.known import Known
from medgate.deid.known_finder import find_people, find_phrases
from medgate.deid.notation import ISSUED
from medgate.deid.span import Layer, Span, merge
from medgate.deid.text import BLANK, LONGEST_TEXT, Text, words_in
from medgate.errors import InvalidInputError, MedGateError


class Deidentifier:
    """Cheap to make, and safe to share between threads.

    `known` holds the charts in play. `site` is masked in the same way, but is no leak. The
    tagger never takes a word in `keep` for a name.
    """

    def __init__(
        self,
        known: Sequence[Known] = (),
        *,
        site: Known | None = None,
        keep: Iterable[str] = (),
        layers: Sequence[Layer] = (),
    ) -> None:
        self._known = tuple(known)
        self._known_here = (*known, site) if site else self._known
        self._keep = frozenset(word for term in keep for word in words_in(term))
        self._layers = tuple(layers)

    def find(self, text: str) -> list[Span]:
        """Every identifier, in order and without overlaps. A layer's failure is raised."""
        # The patterns, NumPy and the weights load only if something is to be masked.
        from medgate.deid.detectors import detect

        if len(text) > LONGEST_TEXT:
            raise InvalidInputError(f"a text is longer than {LONGEST_TEXT:,} characters")
        read = Text(text)
        found = detect(read, self._known_here, self._keep)
        spans = merge([*_in_original(read, found), *self._from_layers(text)])
        # Masking one word can take away the context that excused its neighbour.
        while spans and (left := self.leaks(_blanked(text, spans))):
            spans = merge([*spans, *left])
        return spans

    def leaks(self, text: str) -> list[Span]:
        """The known identifiers that are certainly in a text which is about to leave."""
        if not self._known:
            return []
        read = Text(ISSUED.sub(lambda token: BLANK * len(token[0]), text))
        people = find_people(read, self._known, certain=True)
        return merge(_in_original(read, [*people, *find_phrases(read, self._known, certain=True)]))

    def _from_layers(self, text: str) -> list[Span]:
        try:
            spans = [span for layer in self._layers for span in layer(text)]
        except MedGateError:
            raise
        except Exception as error:
            # Its own message might quote the text.
            raise MedGateError(f"a de-identifying layer failed ({type(error).__name__})") from None
        if not all(0 <= span.start < span.end <= len(text) for span in spans):
            raise MedGateError("a de-identifying layer gave a span outside the text")
        return spans


def _in_original(text: Text, spans: Iterable[Span]) -> Iterable[Span]:
    if len(text.plain) == len(text.original):
        return spans
    offset = text.original_offset
    return (replace(span, start=offset(span.start), end=offset(span.end)) for span in spans)


def _blanked(text: str, spans: list[Span]) -> str:
    pieces, done = [], 0
    for span in spans:
        pieces += [text[done : span.start], BLANK * (span.end - span.start)]
        done = span.end
    return "".join(pieces) + text[done:]
