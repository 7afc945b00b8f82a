"""Small documents of each format, for tests."""

import io
import shutil
import zipfile

import pypdfium2
import pytest
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from medgate.documents.pdf_text import pdf_reading

needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def pdf(*pages):
    """Each page is text, a picture, or a function that draws on a canvas."""
    canvas = Canvas(None, (420, 200))
    for page in pages:
        if isinstance(page, str):
            for number, line in enumerate(page.split("\n")):
                canvas.drawString(20, 170 - 18 * number, line)
        elif callable(page):
            page(canvas)
        else:
            canvas.drawImage(ImageReader(page), 0, 0, 420, 200)
        canvas.showPage()
    return canvas.getpdfdata()


def pdf_pages(body):
    pages, unread = pdf_reading(body)
    assert not unread
    return pages


def picture(text):
    with pypdfium2.PdfDocument(pdf(text)) as document:
        return document[0].render(200 / 72, grayscale=True).to_pil().copy()


def saved(image, kind, **options):
    written = io.BytesIO()
    image.save(written, kind, **options)
    return written.getvalue()


def zipped(members):
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return written.getvalue()


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def docx(body, more=(), **margins):
    parts = {f"word/{name}1.xml": f"<w:hdr {WORD}>{text}</w:hdr>" for name, text in margins.items()}
    document = f"<w:document {WORD}><w:body>{body}</w:body></w:document>"
    return zipped({"word/document.xml": document} | parts | dict(more))


def section(title, text="", more=""):
    narrative = f"<text>{text}</text>" if text else ""
    return f"<component><section><title>{title}</title>{narrative}{more}</section></component>"


def cda(*sections, given="Imre", family="Halloran", born="19610409", secrecy="N", body=None):
    body = body or f"<structuredBody>{''.join(sections)}</structuredBody>"
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<ClinicalDocument xmlns="urn:hl7-org:v3">
<code code="34133-9" codeSystem="2.16.840.1.113883.6.1"/><title>Summary of Care</title>
<effectiveTime value="20240305101500-0500"/><confidentialityCode code="{secrecy}"/>
<recordTarget><patientRole><id root="1.2.3" extension="kestrel-lane"/>
<addr><streetAddressLine>Old Mill Cottage</streetAddressLine></addr>
<patient><name><given>{given}</given><family>{family}</family></name><birthTime value="{born}"/>
<guardian><guardianPerson><name><given>Quillon</given><family>Vantreese</family></name>
</guardianPerson></guardian></patient></patientRole></recordTarget>
<component>{body}</component></ClinicalDocument>""".encode()
