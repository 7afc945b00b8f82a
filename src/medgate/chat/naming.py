"""Decides which patients a clinician's message names. Anything short of certain is asked back."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from medgate.chat.clues import Clue, Weight, clues_in
from medgate.chat.near_names import NearName, near_names
from medgate.deid import Span
from medgate.errors import InvalidInputError
from medgate.fhir.identity import Identity, identifier_term

MAX_PATIENTS = 10
MOST_CANDIDATES = 10

# What may stand between clues to one person, as in "Ada Okafor (62 F, DOB 3/4/1961, MRN 5512)".
_SAME_PERSON = re.compile(
    r"(?:[\s,:;#()\[\].-]|\b(?:mrn|id|no|number|d\.?o\.?b|born|on|date|of|birth|with|record)\b"
    r"|\b(?:jr|sr|male|female|[mf]|y/?o|\d{1,3} ?(?:y/?o)? ?[mf]?)\b)*+",
    re.IGNORECASE,
)

_Index = dict[str, list[Identity]]


@dataclass(frozen=True)
class Mention:
    """One person, as a message names them."""

    clues: tuple[Clue, ...]
    candidates: tuple[Identity, ...]
    """Empty for a stranger: someone whom no patient fits."""
    contradictory: bool = False

    @property
    def weight(self) -> Weight:
        # A birth date or number that agrees confirms a name that was only near.
        agree = len(self.clues) > 1 and not self.contradictory
        return max(
            Weight.LIKELY if agree else Weight.BYSTANDER, *(one.weight for one in self.clues)
        )

    @property
    def ids(self) -> set[str]:
        return {candidate.patient_id for candidate in self.candidates}

    @property
    def certain(self) -> bool:
        return len(self.candidates) == 1 and self.weight >= Weight.LIKELY and not self.contradictory

    def overlaps(self, start: int, end: int) -> bool:
        return any(start < clue.end and clue.start < end for clue in self.clues)

    def has(self, kind: str) -> bool:
        return any(clue.kind == kind for clue in self.clues)


class Naming:
    def __init__(
        self, message: str, spans: Sequence[Span], focus: Collection[str], picked: bool
    ) -> None:
        """`spans` are what the de-identifier finds, with the open charts to help.

        `focus` are the patients so far, and `picked` says that the clinician gave them outright.
        """
        self._message, self._spans, self._focus, self._picked = message, spans, set(focus), picked
        self._clues = sorted(clues_in(message), key=_place)
        self._near = near_names(message, spans)

    @property
    def terms(self) -> set[str]:
        # The index gives only so many namesakes, and the patients so far must be among them.
        terms = set(map(identifier_term, self._focus))
        return terms.union(*(one.terms for one in self._clues))

    def near_terms(self, identities: Sequence[Identity]) -> set[str]:
        """Each leads to all who share a word of a name, so they wait until none fits in full."""
        matched = list(self._matched(_indexed(identities)))
        is_needed = any(self._is_new(near, matched) for near in self._near)
        return {term for near in self._near for term in near.terms if is_needed}

    def shortlist(self, identities: Sequence[Identity]) -> list[Identity]:
        return [one for mention in self.mentions(identities) for one in mention.candidates]

    def mentions(self, identities: Sequence[Identity]) -> list[Mention]:
        index = _indexed(identities)
        found = list(self._matched(index))
        found += [self._nearly(near, index) for near in self._near if self._is_new(near, found)]
        people = self._one_for_each_person(sorted(found, key=lambda one: one.clues[0].start))
        people = self._meant(people)
        if len({frozenset(mention.ids) for mention in people if mention.ids}) > MAX_PATIENTS:
            raise InvalidInputError(f"A conversation can be about {MAX_PATIENTS} patients at most.")
        return [self._settled(mention, people) for mention in people]

    def _matched(self, index: _Index) -> Iterator[Mention]:
        """From the left, the longest reading first: "Mary Ann Lee" does not also name Ann Lee."""
        taken = 0
        for (start, _), grouped in groupby(self._clues, key=_place):
            readings = list(grouped)
            hits = [clue for clue in readings if not index.keys().isdisjoint(clue.terms)]
            unfitted = [clue for clue in readings if clue.kind != "name" and _is_cued(clue)]
            if start >= taken and (counted := hits or unfitted):
                terms = (term for clue in hits for term in clue.terms)
                fitting = dict.fromkeys(one for term in terms for one in index.get(term, ()))
                yield Mention((max(counted, key=lambda clue: clue.weight),), tuple(fitting))
                taken = counted[0].end

    def _is_new(self, near: NearName, matched: list[Mention]) -> bool:
        """Whether it is more than another way of naming someone whom the message names in full."""
        return not any(
            mention.overlaps(near.start, near.end)
            or (
                mention.weight >= Weight.LIKELY
                and any(map(near.is_part_of, mention.candidates[:1]))
            )
            for mention in matched
        )

    def _nearly(self, near: NearName, index: _Index) -> Mention:
        fitting = near.ranked({one for term in near.terms for one in index.get(term, ())})
        clue = Clue("name", near.start, near.end, frozenset(), Weight.DOUBTFUL)
        weight = clue.weight if fitting or near.is_surely_a_patient else Weight.BYSTANDER
        return Mention((replace(clue, weight=weight),), fitting)

    def _one_for_each_person(self, found: list[Mention]) -> list[Mention]:
        people: list[Mention] = []
        for mention in found:
            [clue] = mention.clues
            last = people[-1] if people else None
            if last and not last.has(clue.kind) and self._goes_with(last, mention):
                people[-1] = _together(last, mention)
            elif clue.kind == "name" or clue.weight > Weight.BYSTANDER:
                people.append(mention)
        return people

    def _goes_with(self, earlier: Mention, mention: Mention) -> bool:
        [clue] = mention.clues
        if _SAME_PERSON.fullmatch(self._message, earlier.clues[-1].end, clue.start):
            return True
        # Further on, a birth date is still that person's, but an MRN may be a second patient's.
        if clue.weight == Weight.LABELLED and earlier.ids and earlier.weight > Weight.BYSTANDER:
            return clue.kind == "birth" or not mention.candidates
        return clue.kind != "name" and not earlier.certain and bool(earlier.ids & mention.ids)

    def _meant(self, people: list[Mention]) -> list[Mention]:
        """Once it is clear whom a question is about, weaker clues to others are let pass."""
        is_clear = self._focus or any(one.ids and one.weight >= Weight.LIKELY for one in people)

        def is_meant(mention: Mention) -> bool:
            if mention.weight >= Weight.LIKELY:
                return True
            if not is_clear:
                return bool(mention.candidates) or mention.has("name")
            is_a_person = any(mention.overlaps(span.start, span.end) for span in self._spans)
            is_name = mention.weight == Weight.DOUBTFUL and mention.has("name") and is_a_person
            return is_name and (not self._picked or not self._focus.isdisjoint(mention.ids))

        return list(filter(is_meant, people))

    def _settled(self, mention: Mention, people: list[Mention]) -> Mention:
        """Narrow a mention by the clinician's choice, or by a clue elsewhere in the message."""
        if mention.certain or not mention.candidates:
            return mention
        choices = [self._focus] if self._picked or not mention.contradictory else []
        if not mention.contradictory:
            choices = [*(other.ids for other in people if other.certain), *choices]
        for ids in choices:
            narrowed = tuple(one for one in mention.candidates if one.patient_id in ids)
            if len(narrowed) == 1:
                sure = tuple(replace(clue, weight=Weight.LIKELY) for clue in mention.clues)
                return Mention(sure, narrowed)
        return replace(mention, candidates=mention.candidates[:MOST_CANDIDATES])


def _indexed(identities: Sequence[Identity]) -> _Index:
    index: _Index = defaultdict(list)
    for identity in identities:
        for term in identity.terms:
            index[term].append(identity)
    return index


def _place(clue: Clue) -> tuple[int, int]:
    return clue.start, -clue.end


def _is_cued(clue: Clue) -> bool:
    return clue.weight == Weight.LABELLED or (clue.kind, clue.weight) == ("birth", Weight.DOUBTFUL)


def _together(first: Mention, second: Mention) -> Mention:
    """Two clues to one person. If they disagree, the clinician has to say who was meant."""
    clues = first.clues + second.clues
    if both := tuple(one for one in first.candidates if one.patient_id in second.ids):
        return Mention(clues, both, first.contradictory)
    return Mention(clues, second.candidates + first.candidates, contradictory=True)
