"""Text as the stems that BM25 counts."""

import re
import unicodedata
from functools import lru_cache

from Stemmer import Stemmer

_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d]")
_BRITISH = re.compile(r"(?<=\w)[ao](?=e\w\w)|(?<=\w{3}o)u(?=rs?$)|^o(?=e[ds])")
_GREEK = {code: f" {unicodedata.name(chr(code)).split()[-1]} " for code in range(0x3B1, 0x3CA)}
_COMMON = """a about an and any anyone are as at be been being but by can could did do does ever for
    from had has have having he her hers him his how i if in into is it its me my no not of on or
    our s she should so than that the their them then there these they this those to us was we were
    what when where whether which who whom whose why will with would you your"""
_STOP_WORDS = frozenset(_COMMON.split())
_LETTERED = "hepatitis hep vitamin vit influenza flu emophilia troponin protein type group stage"
_AFTER_LETTERED = "|".join(f"(?<={word} .)" for word in _LETTERED.split())
_NAMING_LETTER = re.compile(rf" [ais]\b(?:{_AFTER_LETTERED})")


def stems(text: str) -> list[str]:
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold().translate(_GREEK)
    # The A of hepatitis A is no stop word. NFKD has left no other such mark.
    marked = _NAMING_LETTER.sub(lambda letter: f"{letter[0]}ª", text.casefold())
    return list(filter(None, map(_stem, _WORD.findall(marked))))


@lru_cache(maxsize=1 << 18)
def _stem(word: str) -> str:
    if word in _STOP_WORDS:
        return ""
    # A stemmer is not for threads to share. AIDS is no plural of a hearing aid.
    return word if word == "aids" else Stemmer("english", 0).stemWord(_BRITISH.sub("", word))
