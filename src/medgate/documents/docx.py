"""The text of a Word document: its body, tables, notes, scanned pictures, headers and footers."""

import re
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from medgate.documents.markup import html_text, xml_root
from medgate.documents.reading import Reading
from medgate.documents.scans import image_reading
from medgate.errors import InvalidInputError

MAX_XML_BYTES = 32 * 2**20
MAX_UNPACKED_BYTES = 512 * 2**20

_MARGIN = re.compile(r"word/(?:header|footer)\d*\.xml")
_STYLES = "p[style-name='Title'] => h1:fresh\ncomment-reference => sup"
# A smaller picture is taken for a logo or a signature.
_LEAST_PICTURE_BYTES = 10_000


def docx_reading(body: bytes, charset: str | None) -> Reading:
    import mammoth

    causes: list[str] = []

    def picture(image: Any) -> list[Any]:
        with image.open() as stream:
            pixels = stream.read()
        try:
            found = image_reading(pixels) if len(pixels) >= _LEAST_PICTURE_BYTES else Reading(())
        except InvalidInputError as error:
            found = Reading((), str(error))
        causes.extend(filter(None, [found.unread]))
        return [mammoth.html.element("pre", {}, [mammoth.html.text(page)]) for page in found.pages]

    try:
        with ZipFile(BytesIO(body)) as package:
            _check_size(package)
            names = package.namelist()
            margins = [_margin(package.read(name)) for name in filter(_MARGIN.match, names)]
            if any(name.startswith(("word/embeddings/", "word/afchunk")) for name in names):
                causes.append("it has another file embedded in it")
        page = mammoth.convert_to_html(
            BytesIO(body),
            style_map=_STYLES,
            convert_image=picture,
            include_embedded_style_map=False,
        ).value
    except InvalidInputError:
        raise
    # The library lets out whatever a damaged part makes its parsers raise.
    except Exception:
        raise InvalidInputError("the DOCX is damaged or needs a password") from None
    text = html_text(f"<body>{page}".encode(), "utf-8").replace(" ↑", "")
    lines = dict.fromkeys(line for margin in margins for line in margin if line)
    # They come first, so that no heading of the body seems to stand over them.
    return Reading(
        ("\n\n".join(filter(None, ["\n".join(lines), text])),), min(causes, default=None)
    )


def _check_size(package: ZipFile) -> None:
    """zipfile unpacks no more of a member than its stated size."""
    parts = package.infolist()
    markup = [part for part in parts if part.filename.lower().endswith((".xml", ".rels"))]
    for some, limit in ((parts, MAX_UNPACKED_BYTES), (markup, MAX_XML_BYTES)):
        if sum(part.file_size for part in some) > limit:
            raise InvalidInputError(f"the DOCX unpacks to more than the limit of {limit >> 20} MB")
    if any(b"<!ENTITY" in package.read(part) for part in markup):
        raise InvalidInputError("its XML declares entities, which are never expanded")


def _margin(part: bytes) -> list[str]:
    """The lines of a header or a footer, which the library leaves out."""
    return [
        " ".join("".join(run.text or " " for run in line.iter("{*}t", "{*}tab", "{*}br")).split())
        for line in xml_root(part, None).iter("{*}p")
    ]
