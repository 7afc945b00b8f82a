"""The vocabulary's veto on the tagger: medicine, plain words and whole countries are kept."""

import re
from string import ascii_lowercase

from medgate.deid import context
from medgate.deid.cues import FUNCTION_WORDS, GENERIC_PLACE_WORDS, UNITS, cue
from medgate.deid.span import Kind
from medgate.deid.tagger import Tags
from medgate.deid.text import Text
from medgate.deid.vocabulary import look_up

_SITE_WORDS = cue("site_words")
_NAME_A_HOSPITAL = frozenset({"general", "regional", "community"})
_NEVER_ALONE = cue("weekdays") | cue("peoples") | cue("public_names") | {"jr", "sr"}
_NAME_NOTHING = (cue("number_labels") - cue("weak_labels")) | {"network", "foundation", "company"}
_NAME_NOTHING |= {"billing", "scheduling", "admitting", "anti"}
_LETTERS = frozenset(ascii_lowercase)
_WIDE_AREAS = frozenset(
    {"new england", "midwest", "middle east", "gulf war", "pacific northwest", "appalachia"}
    | {"caribbean", "england", "scotland", "wales", "southeast asia", "latin america"}
)
_OF_BODIES = cue("authorities") | {"society", "association", "america", "of", "for", "and", "the"}
_MEDICINE = UNITS | cue("rare_medicine")
_NAMED_DRUGS = cue("named_drugs")
_BEFORE_DRUG = re.compile(
    r"\b(?:takes?|taking|took|start(?:s|ed)?|stop(?:s|ped)?|prescribed?|refill|continue|tab"
    r"|(?:is|was|been|currently|still|now|started|woman|female|f|pt|patient) on"
    r"|(?:switch(?:ed)?|allergic) to|(?:dose|effects) of|(?:meds?|medications?|rx|drug):) $"
)
_NOT_AFTER_DRUG = frozenset({"to", "home", "out", "back", "along", "with"})
_OF_DRUGS = cue("of_named_drugs")
_NEARLY_SURE = 0.8


def identifies(text: Text, tags: Tags, run: list[int], kind: Kind) -> bool:
    words = [text.words[at] for at in run]
    if context.title_before(text, run[0]):
        return words[0].isalpha()
    if all(word.isdigit() or word in FUNCTION_WORDS or word in _LETTERS for word in words):
        # Only initials, such as J.K.
        is_noun = text.word(run[0] - 1) in ("the", "a", "an")
        return len(words) > 1 and _LETTERS.issuperset(words) and not is_noun
    if len(run) == 2 and text.gaps[run[1]] == ". " and text.written(run[1]).isupper():
        traits = look_up(words[1])
        if words[0] in _LETTERS and traits.english and traits.clinical < 2:
            return True
    is_public = all(word in _NEVER_ALONE or word == "and" for word in words)
    if is_public or not any(_could_name(text, at, kind) for at in run):
        return False
    if _is_term(text, run) or (kind == "LOCATION" and _is_too_wide(words)):
        return False
    joined = look_up("".join(words))
    if kind == "LOCATION" and (not _is_particular(text, run) or joined.region > joined.place):
        return False
    # A lone everyday word, with no capital to mark it.
    if len(run) == 1 and joined.clinical == 2 and not text.written(run[0]).istitle():
        is_listed = joined.place if kind == "LOCATION" else joined.given
        return tags.chance.get(run[0], 0) > _NEARLY_SURE and is_listed > 0
    return True


def _is_term(text: Text, run: list[int]) -> bool:
    """A label, a drug, a unit, an antibody or a reason for care."""
    words = [text.words[at] for at in run]
    if len(run) == 1 and (words[0] in _NAME_NOTHING or _is_drug(text, run[0])):
        return True
    if text.word(run[0] - 1) == "for" and all(map(_is_plain_clinical, words)):
        return True
    if len(run) < 3 and all(word.isdigit() or _is_only_medicine(word) for word in words):
        return True
    is_antibody = words[0] == "anti" if len(run) == 2 else text.word(run[0] - 1) == "anti"
    # As a field's whole value, White and Black give a race.
    return (is_antibody and len(run) < 3) or text.words in (["white"], ["black"])


def _is_too_wide(words: list[str]) -> bool:
    """`New England` or `Infectious Diseases Society`, but not `Erie Historical Society`."""
    is_plain = all(look_up(word).clinical or word in _OF_BODIES for word in words)
    is_learned_body = is_plain and not {"society", "association"}.isdisjoint(words)
    return is_learned_body or " ".join(words) in _WIDE_AREAS


def _is_only_medicine(word: str) -> bool:
    """A unit, a brand, an eponym that is nobody's name today, or a clinical word's plural."""
    traits = look_up(word)
    if traits.is_name or traits.place:
        return False
    stem = look_up(word.removesuffix("s"))
    is_plural = not traits.is_word and (stem.clinical == 2 or stem.eponym == 2) and not stem.is_name
    return word in _MEDICINE or traits.eponym == 2 or (is_plural and len(word) > 5)


def _is_plain_clinical(word: str) -> bool:
    traits = look_up(word)
    could_name = traits.is_name or traits.place or traits.proper or word in GENERIC_PLACE_WORDS
    return traits.clinical > 0 and not could_name and word not in _SITE_WORDS


def _is_drug(text: Text, at: int) -> bool:
    """`takes Camila daily`, but not `takes Camila to school` or `Camila is on the pill`."""
    if text.words[at] not in _NAMED_DRUGS:
        return False
    start, following = text.starts[at], text.word(at + 1)
    if _BEFORE_DRUG.search(text.folded, max(0, start - 20), start):
        is_led = text.word(at - 1) != "on" and following in _NOT_AFTER_DRUG
        return not ((is_led and text.gaps[at + 1] == " ") or context.is_possessive(text, at))
    if following in ("or", "vs", "versus") and text.word(at + 2) in _NAMED_DRUGS:
        return True
    if text.word(at - 1) in ("or", "vs", "versus") and text.word(at - 2) in _NAMED_DRUGS:
        return True
    ahead = (word for word in text.words[at + 1 : at + 4] if not word.isdigit())
    return next(ahead, "") in _OF_DRUGS


def _is_particular(text: Text, run: list[int]) -> bool:
    """`General Hospital` is a place, and `a general hospital` or `the cardiology clinic` is not."""
    words = [text.words[at] for at in run]
    if not GENERIC_PLACE_WORDS.issuperset(words):
        return True
    is_named = not (_NAME_A_HOSPITAL.isdisjoint(words) or _SITE_WORDS.isdisjoint(words[1:]))
    return is_named and text.word(run[0] - 1) not in ("a", "an")


def _could_name(text: Text, at: int, kind: Kind) -> bool:
    traits = look_up(text.words[at])
    if traits.is_name or not (traits.is_everyday or traits.english):
        return True
    if kind == "LOCATION" and (traits.place or traits.region or text.words[at] in _SITE_WORDS):
        return True
    if text.written(at).islower() or text.opens_sentence(at):
        return False
    return kind == "LOCATION" or (text.written(at).istitle() and traits.clinical < 2)
