"""The text of notes written in HTML, XML or RTF."""

import codecs
import html
import re
from typing import Any

from medgate.documents.layout import Layout
from medgate.documents.reading import WRONG_CHARSET, Reading, decoded
from medgate.errors import InvalidInputError

Element = Any
"""One of lxml's."""

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_UNREAD_PICTURE = "it has a large picture, which is not read in this format"
# Of about 50 KB or more. A smaller one is taken for a logo or a signature.
_HTML_PICTURE = re.compile(rb";base64,[\w+/]{65000}")
_RTF_PICTURE = re.compile(r"(?<![0-9a-fA-F\s])[0-9a-fA-F\s]{100000}")
_MOST_FONT_WORDS = 5000
# The library would drop these groups, and run 10 and its power together.
_RTF_ASIDE = re.compile(r"\{\\(?:\*\\)?(?:(?:header|footer)[lrf]?|footnote)\b ?")
_RTF_POWER = re.compile(r"(?<!\\)\\super\b ?")
_RTF_ROW = re.compile(r"(?m)^(.+)\|$")


def html_reading(body: bytes, charset: str | None) -> Reading:
    unread = _UNREAD_PICTURE if _HTML_PICTURE.search(body) else None
    return Reading((html_text(body, charset),), unread)


def html_text(body: bytes, charset: str | None) -> str:
    from lxml import etree

    body, charset = _unmarked(body, charset)
    # With none given here or in the page, the parser would assume Latin-1.
    declared = re.search(rb"(?i)charset=|encoding=", body[:2048])
    try:
        encoding = charset or (None if declared else "utf-8")
        parser = etree.HTMLParser(target=Layout(True), encoding=encoding, huge_tree=True)
        text = str(etree.fromstring(body, parser))
    except (etree.LxmlError, LookupError):
        raise InvalidInputError("its HTML cannot be read") from None
    # The parser blanks what it cannot decode, which could turn µg into g.
    if "\ufffd" in text and "\ufffd".encode() not in body:
        raise InvalidInputError(WRONG_CHARSET)
    return text


def xml_root(body: bytes, charset: str | None, recover: bool = False) -> Element:
    from lxml import etree

    body, charset = _unmarked(body, charset)
    if b"<!ENTITY" in body and not recover:
        raise InvalidInputError("its XML declares entities, which are never expanded")
    try:
        parser = etree.XMLParser(
            encoding=charset,
            resolve_entities=False,
            remove_comments=True,
            remove_pis=True,
            huge_tree=True,
            recover=recover,
        )
        return etree.fromstring(body.lstrip(), parser)
    except (etree.LxmlError, LookupError):
        raise InvalidInputError("its XML is malformed, or not in its declared charset") from None


def narrative_of(element: Element) -> str:
    from lxml import etree

    layout = Layout(False)
    for event, inner in etree.iterwalk(element, events=("start", "end")):
        is_entity = not isinstance(inner.tag, str)
        if event == "start":
            layout.start("span" if is_entity else inner.tag, {} if is_entity else inner.attrib)
            layout.data(html.unescape(inner.text) if is_entity else inner.text or "")
        else:
            layout.end("span" if is_entity else inner.tag)
            layout.data("" if inner is element else inner.tail or "")
    return layout.close()


def rtf_reading(body: bytes, charset: str | None) -> Reading:
    from striprtf.striprtf import font_table_group, rtf_to_text

    body, charset = _unmarked(body, charset)
    # The library's search of a huge or unterminated font table would take minutes.
    fonts = font_table_group(body.decode("latin-1"))  # type: ignore[no-untyped-call]
    if fonts.count("\\f") > _MOST_FONT_WORDS or fonts.rpartition(";")[2].count("\\fcharset") > 1:
        raise InvalidInputError("its RTF is malformed")
    try:
        written = body.decode(charset or "cp1252")
        shown = _RTF_POWER.sub("^", _RTF_ASIDE.sub("{", written))
        text = rtf_to_text(shown)  # type: ignore[no-untyped-call]
        # RTF writes a character beyond 16 bits as two surrogates.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16").strip("\0 \t\r\n")
    except (ValueError, LookupError, TypeError, OverflowError):
        raise InvalidInputError("its RTF is malformed") from None
    text = _RTF_ROW.sub(lambda row: "- " + " | ".join(map(str.strip, row[1].split("|"))), text)
    return Reading((text,), _UNREAD_PICTURE if _RTF_PICTURE.search(written) else None)


def _unmarked(body: bytes, charset: str | None) -> tuple[bytes, str | None]:
    """A byte-order mark overrules a declaration, which an editor leaves as it was."""
    return (decoded(body).encode(), "utf-8") if body.startswith(_MARKS) else (body, charset)
