"""Pictures of pages: their text, through Tesseract where it is installed."""

import os
import re
import shutil
import subprocess
import warnings
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from io import BytesIO
from typing import TYPE_CHECKING

from medgate.documents.reading import MAX_PIXELS, Reading, UnrecognisedError
from medgate.errors import InvalidInputError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SCANNED_PAGES = 1000
ILLEGIBLE = "it has a picture in which no text could be recognised"

_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP")
TOO_MANY_PIXELS = f"a picture in it is larger than the limit of {MAX_PIXELS // 10**6} megapixels"
_SECONDS_A_PAGE = 120
_LEAST_CONFIDENCE = 65
# Tesseract's layout analysis would read a table column by column, parting each test from its value.
_ROW_BY_ROW, _ORIENTATION_ONLY = "6", "0"
_ROTATION = re.compile(r"Rotate: (\d+)")
# A live source reads its attachments again each time that it fetches a chart.
_RECENT: dict[tuple[bytes, str], str] = {}
_PAGES_REMEMBERED = 500


def image_reading(body: bytes) -> Reading:
    pages, causes = [], []
    for picture in _frames(body):
        try:
            pages.append(recognised(picture))
        except UnrecognisedError as error:
            pages.append("")
            causes.append(str(error))
    return Reading(tuple(pages), min(causes, default=None if any(pages) else ILLEGIBLE))


def as_pdf(body: bytes) -> bytes:
    """An image as a PDF, with a page for each of its frames."""
    written = BytesIO()
    for number, picture in enumerate(_frames(body)):
        letter_width = picture.width / 8.5
        picture.save(written, "PDF", append=number > 0, resolution=letter_width, quality=90)
    return written.getvalue()


def require_tesseract() -> str:
    if not (program := shutil.which("tesseract")):
        raise UnrecognisedError("it has pictures, and Tesseract is not installed to read them")
    return program


def recognised(picture: "Image") -> str:
    """Its text, which is empty for a blank page."""
    grey = picture.convert("L")
    text, confidence = _read(grey)
    if confidence < _LEAST_CONFIDENCE:
        rotation = _ROTATION.search(_tesseract(grey, _ORIENTATION_ONLY) or "")
        if rotation and int(rotation[1]):
            text, confidence = _read(grey.rotate(-int(rotation[1]), expand=True))
    if confidence < _LEAST_CONFIDENCE:
        raise UnrecognisedError(ILLEGIBLE)
    return text


def _read(picture: "Image") -> tuple[str, float]:
    """The lines, and how sure Tesseract is of the average character, out of 100."""
    if (table := _tesseract(picture, _ROW_BY_ROW, "tsv")) is None:
        raise UnrecognisedError("Tesseract failed on a page of it")
    lines: dict[tuple[str, ...], list[str]] = defaultdict(list)
    weighted = length = 0.0
    for row in table.splitlines()[1:]:
        *place, confidence, word = row.split("\t")
        if word.strip():
            lines[tuple(place[1:5])].append(word)
            weighted += float(confidence) * len(word)
            length += len(word)
    return "\n".join(map(" ".join, lines.values())), weighted / length if length else 100


def _tesseract(picture: "Image", mode: str, *output: str) -> str | None:
    """The picture goes through a pipe, so that no copy of it is left on disk."""
    program, pixels = require_tesseract(), BytesIO()
    picture.save(pixels, "PPM")
    key = sha256(pixels.getbuffer()).digest(), mode
    if (known := _RECENT.get(key)) is not None:
        return known
    if len(_RECENT) >= _PAGES_REMEMBERED:
        _RECENT.clear()
    try:
        written = _RECENT[key] = subprocess.run(
            [program, "stdin", "stdout", "--psm", mode, *output],
            input=pixels.getvalue(),
            capture_output=True,
            check=True,
            timeout=_SECONDS_A_PAGE,
            # Its threads cost more than they gain.
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        ).stdout.decode()
    except (subprocess.SubprocessError, OSError):
        return None
    return written


def _frames(body: bytes) -> Iterator["Image"]:
    """Each page of an image as it would be shown: upright, in proportion, and on white."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(BytesIO(body), formats=_FORMATS)
        # Other formats' frames are an animation or a preview.
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        if count > MAX_SCANNED_PAGES:
            raise InvalidInputError(
                f"it has more than the limit of {MAX_SCANNED_PAGES:,} scanned pages"
            )
        for number in range(count):
            image.seek(number)
            if image.width * image.height > MAX_PIXELS:
                raise InvalidInputError(TOO_MANY_PIXELS)
            frame = ImageOps.exif_transpose(image)
            if frame.has_transparency_data:
                white = Image.new("RGBA", frame.size, "white")
                frame = Image.alpha_composite(white, frame.convert("RGBA"))
            # A standard fax has half as many lines to the inch as it has columns.
            across, down = image.info.get("dpi", (1, 1))
            if down and 1.5 < across / down < 2.5:
                frame = frame.resize((frame.width, frame.height * 2))
            yield frame if frame.mode in ("1", "L") else frame.convert("RGB")
    except Image.DecompressionBombError:
        raise InvalidInputError(TOO_MANY_PIXELS) from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError):
        raise InvalidInputError("the image is damaged, or in an unknown format") from None
