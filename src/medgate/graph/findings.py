"""Reads a text for the findings that it states of a patient, or of a disease."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from medgate.deid.text import Text
from medgate.extract.assertions import Assertions
from medgate.extract.cues import FAMILY, NEGATED, OTHER
from medgate.extract.sentences import sentence_starts
from medgate.extract.vocabulary import Lookup
from medgate.graph.phenotypes import name_key, phenotypes, telling_terms

_LONGEST_NAME = 6
_JOINING = ("and", "or", "but", "with", "no", "not", "without")


class Finding(NamedTuple):
    words: tuple[str, ...]
    """As written, in lower case."""
    term: str = ""
    """Its id in HPO or Orphanet."""
    concept: str = ""
    """Its name in the extractor's vocabulary. With neither, it is a loose word."""

    @property
    def name(self) -> str:
        return self.concept or " ".join(self.words)


def findings_in(written: str) -> list[Finding]:
    """What is denied, or said of a relative, is no finding."""
    text = Text(written)
    if not text.words:
        return []
    lookup, sentences, ids = Lookup(text), sentence_starts(text), phenotypes().ids
    listed = {
        (first, after): term.concept or " ".join(lookup.keys[first:after])
        for first, after, term in (*lookup.ontology, *lookup.everyday)
        if term.type in ("SYMPTOM", "CONDITION") and (not term.mark or len(text.words[first]) > 3)
    }
    stems = [telling_terms(word) for word in text.words]
    named = {span: ids.get(name_key(telling_terms(name)), "") for span, name in listed.items()}
    named |= _phenotypes_in(text, lookup, stems) if ids else {}
    spans, taken = [], set[int]()
    # An HPO term outranks a longer name that HPO lacks, since only it can find a rare disease.
    for first, after in sorted(named, key=lambda span: (not named[span], span[0] - span[1])):
        if taken.isdisjoint(range(first, after)):
            taken.update(range(first, after))
            spans.append((first, after))
    assertions = Assertions(text, sentences, sorted(spans))
    spans += [(at, at + 1) for at, stem in enumerate(stems) if stem and at not in taken]
    found = (
        Finding(tuple(text.words[slice(*span)]), named.get(span, ""), listed.get(span, ""))
        for span in sorted(spans)
        if not assertions.of(*span) & (NEGATED | FAMILY | OTHER)
    )
    return list({one.term or one.name: one for one in found}.values())


def _phenotypes_in(
    text: Text, lookup: Lookup, stems: Sequence[list[str]]
) -> Iterator[tuple[tuple[int, int], str]]:
    ids = phenotypes().ids
    cuts = [at for at, word in enumerate(text.words) if lookup.breaks[at] or word in _JOINING]
    for start, end in pairwise([0, *cuts, len(stems)]):
        places = [at for at in range(start, end) if stems[at]]
        for order, first in enumerate(places):
            words: list[str] = []
            for last in places[order : order + _LONGEST_NAME]:
                words += stems[last]
                # Of short words, only capitals are abbreviations: "ALL" is, and "all" is not.
                is_name = len(words) > 1 or len(words[0]) > 3 or text.written(first).isupper()
                if is_name and (term := ids.get(name_key(words))):
                    yield (first, last + 1), term
