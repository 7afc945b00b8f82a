"""What a word that the gatekeeper's own lists lack may stand for: a slip, or a synonym."""

import re
from collections import defaultdict
from functools import cache, lru_cache

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from medgate.chat.gatekeeper.vocabulary import searchable, vocabulary
from medgate.deid.text import Text
from medgate.deid.vocabulary import look_up
from medgate.extract.vocabulary import Lookup, everyday_terms, key, ontology_terms, span_of
from medgate.graph.terms import terms

_SHORTEST_SLIP, _ROOM_FOR_TWO_SLIPS = 5, 10
_SHORTEST_SYNONYM = 5
_MARKED_SHORTHAND = re.compile("[a-z]{1,2}([A-Z]{3,})s?")
"""Such as rUTI and hsCRP."""


@lru_cache(maxsize=10_000)
def corrected(word: str) -> str:
    """The term that a word misspells, or else its own. A real word or drug is never corrected."""
    stem, listed = "".join(terms(word)), vocabulary().words
    if (marked := _MARKED_SHORTHAND.fullmatch(word)) and stem not in listed:
        return marked[1].lower() if marked[1].lower() in listed else stem
    if len(stem) < _SHORTEST_SLIP or stem in listed or not stem.isalpha():
        return stem
    known = look_up(word.lower())
    if known.is_name or known.english > 1 or known.clinical > 1 or _is_a_term(word):
        return stem
    slips = 2 if len(word) >= _ROOM_FOR_TWO_SLIPS and not known.is_word else 1
    near = extractOne(stem, _listed_under(stem[0]), scorer=OSA.distance, score_cutoff=slips)
    # "Hyper" and "hypo" are only two slips apart.
    is_opposite = near and near[1] > 1 and stem.startswith("hyp") and stem[:4] != near[0][:4]
    return str(near[0]) if near and not is_opposite else stem


def synonyms_in(request: str) -> dict[int, list[str]]:
    """By the offset of each word of a clinical term, its other names as `searchable` text."""
    text, found = Text(request), defaultdict[int, list[str]](list)
    lookup = Lookup(text)
    for first, after, term in (*lookup.everyday, *lookup.ontology):
        phrase = " ".join(lookup.keys[first:after])
        # Many brands and abbreviations are also plain words.
        if term.mark and look_up(phrase).english > 1 and not text.written(first).isupper():
            continue
        concept = term.concept or phrase
        names = [searchable(name) for name in (concept, *_names_by_concept().get(concept, ()))]
        for word in range(first, after):
            found[span_of(text, word, word + 1)[0]] += names
    return found


def names_no_one(word: str) -> bool:
    """The chat blanks a name that a model guessed right, so a wrong guess must count no more."""
    known = look_up(word.lower())
    is_listed = "".join(terms(word)) in vocabulary().words
    return is_listed or (known.is_word and not (known.is_name or known.place))


def is_plain_english(word: str) -> bool:
    """Likelier to be how a request is put than what it is about."""
    known = look_up(word.lower())
    is_everyday = known.english > known.clinical and names_no_one(word)
    return is_everyday and not (word.isupper() or _is_a_term(word))


@cache
def _listed_under(initial: str) -> list[str]:
    listed = vocabulary().words
    return sorted(one for one in listed if one[0] == initial and len(one) >= _SHORTEST_SLIP)


def _is_a_term(word: str) -> bool:
    return key(word) in everyday_terms().meanings or key(word) in ontology_terms().meanings


@cache
def _names_by_concept() -> dict[str, list[str]]:
    """Only names that mean nothing else, since a record is searched for them."""
    names = defaultdict(list)
    for phrase, term in everyday_terms().meanings.items():
        if not term.mark and len(phrase) >= _SHORTEST_SYNONYM:
            names[term.concept].append(phrase)
    for phrase, fields in ontology_terms().meanings.items():
        _, concept, mark = fields.split("\t")
        if concept and not mark:
            names[concept].append(phrase)
    return dict(names)
