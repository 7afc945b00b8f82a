"""A PDF's text, page by page: its text layer, its filled-in fields, and what was scanned."""

import ctypes
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from math import sqrt
from threading import Lock
from typing import Any, NamedTuple

from medgate.documents.pdf_order import in_reading_order
from medgate.documents.pdf_streams import check_expansion
from medgate.documents.reading import MAX_PAGES, MAX_PIXELS, Reading, UnrecognisedError
from medgate.documents.scans import (
    ILLEGIBLE,
    MAX_SCANNED_PAGES,
    TOO_MANY_PIXELS,
    recognised,
    require_tesseract,
)
from medgate.errors import InvalidInputError

# PDFium is not thread-safe, even across documents.
_PDFIUM = Lock()
_DOTS_PER_POINT = 300 / 72
_RENDERED_PIXELS = 20 * 10**6
# The share of a page that pictures cover. Logos cover less than the first, figures the second.
_WORTH_READING, _A_SCAN = 0.08, 0.5


class _Page(NamedTuple):
    text: str
    pictured: float
    """The share of the page that may hold text which the text layer lacks."""


def pdf_reading(body: bytes) -> Reading:
    check_expansion(body)
    with _opened(body) as pdf:
        with _PDFIUM:
            if len(pdf) > MAX_PAGES:
                raise InvalidInputError(f"it has more than the limit of {MAX_PAGES:,} pages")
            pages = [_surveyed(pdf, number) for number in range(len(pdf))]
            causes = ["it has another file embedded in it"] * pdf.count_attachments()
        texts = [page.text for page in pages]
        scans = [number for number, page in enumerate(pages) if page.pictured >= _WORTH_READING]
        if len(scans) > MAX_SCANNED_PAGES:
            causes.append(f"it has more than the limit of {MAX_SCANNED_PAGES:,} scanned pages")
            scans = []
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            for number, (found, cause) in zip(
                scans, pool.map(partial(_scan, pdf), scans), strict=True
            ):
                texts[number] = "\n".join(filter(None, [texts[number], *found]))
                if cause and (cause != ILLEGIBLE or pages[number].pictured >= _A_SCAN):
                    causes.append(cause)
    return Reading(tuple(texts), min(causes, default=None))


@contextmanager
def _opened(body: bytes) -> Iterator[Any]:
    import pypdfium2

    try:
        with _PDFIUM:
            pdf = pypdfium2.PdfDocument(body)
        try:
            with _PDFIUM:
                pdf.init_forms()
            yield pdf
        finally:
            with _PDFIUM:
                pdf.close()
    except pypdfium2.PdfiumError:
        raise InvalidInputError("the PDF is damaged or needs a password") from None


def _surveyed(pdf: Any, number: int) -> _Page:
    from pypdfium2 import raw

    with closing(pdf[number]) as page:
        layer = page.get_textpage()
        text = in_reading_order(layer, layer.get_text_bounded().replace("\r\n", "\n"))
        # PDFium marks a hyphen at the end of a line with a control character.
        text = text.replace("\x02", "-").replace("\xa0", " ")
        # On a page with no text, letters may be drawn as outlines.
        pictured = _pictured(page) if text.strip() else float(raw.FPDFPage_CountObjects(page) > 0)
        return _Page("\n".join(filter(None, [text, *_annotations(pdf, page)])), pictured)


def _pictured(page: Any) -> float:
    from pypdfium2 import raw

    area = 0.0
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        bounds, form = picture.get_bounds(), picture.container
        while form:
            bounds, form = form.get_matrix().on_rect(*bounds), form.container
        left, bottom, right, top = bounds
        area += (right - left) * (top - bottom)
    # Invisible text is a scanner's own reading of the picture.
    modes = map(raw.FPDFTextObj_GetTextRenderMode, page.get_objects([raw.FPDF_PAGEOBJ_TEXT]))
    if not area or raw.FPDF_TEXTRENDERMODE_INVISIBLE in modes:
        return 0
    return float(area / max(page.get_width() * page.get_height(), 1))


def _annotations(pdf: Any, page: Any) -> Iterator[str]:
    """Comments, and each filled-in field under its name. Neither is in the text layer."""
    from pypdfium2 import raw

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET and pdf.formenv:
            field = pdf.formenv, annotation
            is_box = raw.FPDFAnnot_GetFormFieldType(*field) in (
                raw.FPDF_FORMFIELD_CHECKBOX,
                raw.FPDF_FORMFIELD_RADIOBUTTON,
            )
            value = _string(raw.FPDFAnnot_GetFormFieldValue, *field)
            if value and (not is_box or raw.FPDFAnnot_IsChecked(*field)):
                name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, *field)
                yield f"{name or _string(raw.FPDFAnnot_GetFormFieldName, *field)}: {value}"
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            yield _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        raw.FPDFPage_CloseAnnot(annotation)


def _string(function: Any, *arguments: Any) -> str:
    """Call one of PDFium's functions that fill a buffer with UTF-16."""
    size = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    function(*arguments, buffer, size)
    return " ".join(bytes(buffer).decode("utf-16-le", "replace").replace("\0", "").split())


def _scan(pdf: Any, number: int) -> Reading:
    try:
        require_tesseract()
        with _PDFIUM:
            picture = _without_text_layer(pdf, number)
        return Reading((recognised(picture),))
    except UnrecognisedError as error:
        return Reading((), str(error))


def _without_text_layer(pdf: Any, number: int) -> Any:
    """The page as a picture, blank wherever its text is already known."""
    from pypdfium2 import raw

    with closing(pdf[number]) as page:
        sizes = (picture.get_px_size() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        if any(width * height > MAX_PIXELS for width, height in sizes):
            raise UnrecognisedError(TOO_MANY_PIXELS)
        scale = sqrt(_RENDERED_PIXELS / max(page.get_width() * page.get_height(), 1))
        bitmap = page.render(
            min(scale, _DOTS_PER_POINT), grayscale=True, draw_annots=False, may_draw_forms=False
        )
        picture, place = bitmap.to_pil().copy(), bitmap.get_posconv(page).to_bitmap
        bitmap.close()
        text = page.get_textpage()
        for left, bottom, right, top in map(text.get_rect, range(text.count_rects())):
            across, down = zip(place(left - 1, bottom - 1), place(right + 1, top + 1), strict=True)
            picture.paste(255, (min(across), min(down), max(across), max(down)))
        return picture
