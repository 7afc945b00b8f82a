import base64
import gzip
import zlib

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader

from medgate.documents import docx as word
from medgate.documents import pdf_streams, pdf_text, scans
from medgate.documents.formats import DOCX, PDF, read
from medgate.errors import InvalidInputError
from tests.papers import cda, docx, needs_tesseract, paragraph, pdf, picture, saved, section, zipped

SCANNED = "Potassium 5.9 mmol/L\nHold the lisinopril today"


def lines(content_type, body):
    pages, unread = read(content_type, body.encode() if isinstance(body, str) else body)
    assert unread is None
    return [line for page in pages for line in page.splitlines() if line]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (
            "<table><tr><th>Drug<th>Dose<tr><td rowspan=2>Warfarin<td>5 mg<tr><td>2 mg</table>",
            ["- Drug: Warfarin | Dose: 5 mg", "- Drug: Warfarin | Dose: 2 mg"],
        ),
        (
            "<table><tr><th>Date<th>3 May<th>9 May<tr><th>INR<td><td>2.4</table>",
            ["- INR | 9 May: 2.4"],
        ),
        ("<table><tr><th>No<th>rows</table>", ["- No | rows"]),
        (
            "<table><tr><td><h2>Plan</h2><p>Rest</p><td>Fluids</table>",
            ["## Plan", "Rest", "Fluids"],
        ),
        (
            "<ul><li>Gout<ul><li>left toe</ul><li>Asthma</ul>",
            ["- Gout", "  - left toe", "- Asthma"],
        ),
        ("<input type=checkbox checked>DNR <input type=checkbox>CPR", ["[x] DNR [ ] CPR"]),
        ("<font>" * 3000 + "Still here", ["Still here"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_html_keeps_what_belongs_together(page, expected):
    assert lines("text/html", page) == expected


def test_rtf_keeps_its_header_its_rows_and_its_powers():
    body = r"{\rtf1{\header Ward 4\par}\trowd WBC\cell 4 x10{\super 9}/L\cell\row Seen.}"
    assert lines("application/msword", body) == ["Ward 4", "- WBC | 4 x10^9/L", "Seen."]


def test_a_large_picture_that_is_not_read_is_counted():
    body = rb"{\rtf1 Seen.{\pict{\*\picprop{\sp x}}\pngblip " + b"89504e47\r\n" * 15000 + b"}}"
    pages, unread = read("text/rtf", body)
    assert pages == ("Seen.",) and "picture" in unread


@needs_tesseract
def test_a_scan_pasted_into_a_docx_is_read():
    drawing = """<w:p><w:r><w:pict><v:imagedata r:id="a" xmlns:v="urn:schemas-microsoft-com:vml"
        xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"/>
        </w:pict></w:r></w:p>"""
    links = """<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
        <Relationship Id="a" Type="image" Target="a.bmp"/></Relationships>"""
    parts = {"word/a.bmp": saved(picture(SCANNED), "BMP"), "word/_rels/document.xml.rels": links}
    assert lines(DOCX, docx(drawing, parts)) == SCANNED.split("\n")


def test_docx_gives_margins_tables_and_only_the_accepted_text():
    cells = "".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in ("INR", "2.4"))
    dose = """<w:p><w:r><w:t xml:space="preserve">Give </w:t></w:r>
        <w:del><w:r><w:delText>50</w:delText></w:r></w:del><w:ins><w:r><w:t>25</w:t></w:r></w:ins>
        <w:r><w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t></w:r></w:p>"""
    body = docx(
        f"{dose}<w:tbl><w:tr>{cells}</w:tr></w:tbl>",
        header=paragraph("Ward 4"),
        footer=paragraph("Draft"),
    )
    assert lines(DOCX, body) == ["Ward 4", "Draft", "Give 25μg", "- INR | 2.4"]


def test_a_pdf_drawn_column_by_column_is_read_row_by_row():
    def columns(canvas):
        for left, words in ((20, "Sodium Potassium Urea"), (200, "140 5.9 12")):
            for row, text in enumerate(words.split()):
                canvas.drawString(left, 170 - 18 * row, text)

    assert lines(PDF, pdf(columns)) == ["Sodium 140", "Potassium 5.9", "Urea 12"]


def test_a_pdfs_filled_in_fields_are_read():
    def form(canvas):
        canvas.drawString(20, 170, "Orders")
        canvas.acroForm.textfield(name="a", tooltip="Allergy", value="latex")
        canvas.acroForm.checkbox(name="b", tooltip="Do not resuscitate", checked=True, y=50)
        canvas.acroForm.checkbox(name="c", tooltip="Full treatment", y=90)

    assert lines(PDF, pdf(form)) == ["Orders", "Allergy: latex", "Do not resuscitate: Yes"]


def stamped_scan(canvas):
    canvas.drawImage(ImageReader(picture(SCANNED)), 0, 0, 420, 200)
    canvas.drawString(20, 20, "Received by fax")


@needs_tesseract
def test_a_mixed_pdf_is_read_page_by_page():
    body = pdf("Typed page", picture(SCANNED), picture(""), stamped_scan)
    assert read(PDF, body) == (("Typed page", SCANNED, "", "Received by fax\n" + SCANNED), None)


@needs_tesseract
def test_images_are_read_frame_by_frame_and_upright():
    long = "\n".join(["The wound is clean and dry, and the sutures are to come out soon."] * 6)
    frames = [picture(SCANNED), picture(long).rotate(90, expand=True)]
    body = saved(frames[0], "TIFF", save_all=True, append_images=frames[1:])
    assert read("application/octet-stream", body) == ((SCANNED, long), None)
    assert len(read(PDF, scans.as_pdf(body)).pages) == 2


@needs_tesseract
def test_a_picture_with_no_text_is_unread():
    assert read("image/png", saved(Image.linear_gradient("L"), "PNG")) == ((), scans.ILLEGIBLE)


def test_without_tesseract_the_typed_pages_are_kept_and_the_rest_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    pages, unread = read(PDF, pdf("Typed page", picture(SCANNED)))
    assert pages == ("Typed page", "")
    assert "Tesseract is not installed" in unread


def observation(name, more="", attributes=""):
    value = f'<value code="1" displayName="{name}"/>' if name else '<value code="86406008"/>'
    return f"<entry><observation {attributes}>{more}{value}</observation></entry>"


def test_cda_gives_sections_and_the_entries_that_no_narrative_tells():
    aunt = '<subject><relatedSubject><code displayName="aunt"/></relatedSubject></subject>'
    drug = """<entry><substanceAdministration><statusCode code="aborted"/>
        <doseQuantity value="5" unit="mg"/><consumable><manufacturedProduct><manufacturedMaterial>
        <code code="1" displayName="Warfarin"/></manufacturedMaterial></manufacturedProduct>
        </consumable></substanceAdministration></entry>"""
    body = cda(
        section("Problems", "Gout", observation("Gout") + observation("Asthma")),
        section("Findings", "", observation("Rash", attributes='negationInd="true"')),
        section("Family", "", observation("Ovarian cancer", aunt) + section("Drugs", "", drug)),
    )
    assert lines("text/plain", body) == [
        "# Summary of Care",
        *("## Problems", "Gout", "- Asthma", "## Findings", "- No Rash"),
        *("## Family", "- Family history, aunt | Ovarian cancer"),
        *("### Drugs", "- Warfarin | Status: aborted | Dose: 5 mg"),
    ]


def test_a_code_with_no_words_is_counted_and_never_shown():
    [page], unread = read("text/xml", cda(section("Problems", "", observation(""))))
    assert "86406008" not in page
    assert "code" in unread


def embedding(content, attributes):
    text = f'<text representation="B64" {attributes}>{base64.b64encode(content).decode()}</text>'
    return cda(body=f"<nonXMLBody>{text}</nonXMLBody>")


@pytest.mark.parametrize(
    "body",
    [
        embedding(pdf("Lungs clear.", "Go home."), 'mediaType="application/pdf"'),
        embedding(gzip.compress(b"Lungs clear.\r\nGo home."), 'compression="GZ"'),
        cda(body="<nonXMLBody><text>Lungs clear.\nGo home.</text></nonXMLBody>"),
    ],
    ids=["pdf", "compressed", "plain"],
)
def test_a_body_that_is_not_xml_is_read(body):
    assert lines("text/xml", body) == ["Lungs clear.", "Go home."]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("content_type", "text"),
    [
        ("text/plain", "Give 5 µg.\nThen rest."),
        ("text/html", '<meta charset="utf-8">Give 5 µg.<br>\nThen rest.'),
        ("text/xml", cda(section("Plan", "Give 5 µg.")).decode()),
        ("text/rtf", "{\\rtf1 Give 5 \\'b5g.\\par\nThen rest.}"),
    ],
    ids=lambda value: value[:10],
)
def test_a_document_saved_again_on_windows_reads_the_same(content_type, text, encoding):
    again = f"\n{text}\n".replace("\n", "\r\n").encode(encoding)
    assert lines(content_type, again) == lines(content_type, text)


def streamed(filters, data, times=1):
    stream = b"1 0 obj <</Filter [%s]>> stream\r\n%s\nendstream endobj\n" % (filters, data)
    return pdf("a") + stream * times


def test_a_pdf_that_unpacks_too_far_is_refused_and_a_blank_scan_is_not(monkeypatch):
    monkeypatch.setattr(pdf_streams, "MAX_STREAM_BYTES", 10**6)
    packed, twice = zlib.compress(b" " * 2 * 10**6), b"/FlateDecode /FlateDecode"
    for body in [
        streamed(b"/FlateDecode", packed),
        streamed(twice, zlib.compress(packed)),
        streamed(b"/ASCII85Decode /FlateDecode", base64.a85encode(packed) + b"~>"),
        streamed(twice, zlib.compress(zlib.compress(b" " * 10**6)), times=3),
    ]:
        with pytest.raises(InvalidInputError, match="unpacks to more than the limit"):
            read(PDF, body)
    monkeypatch.setenv("PATH", "")
    assert read(PDF, pdf("Typed", Image.new("RGB", (1000, 1000), "white"))).pages[0] == "Typed"


LAUGHS = '<!DOCTYPE text [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><text>&b;</text>'


@pytest.mark.parametrize(
    ("content_type", "body", "cause"),
    [
        ("text/xml", LAUGHS.encode(), "entities"),
        ("text/xml", LAUGHS.encode("utf-16"), "entities"),
        ("text/xml", b"<text>" * 100_000, "malformed"),
        (DOCX, zipped({"word/document.xml": LAUGHS}), "entities"),
        (DOCX, docx(paragraph("word " * 2000)), "unpacks to more than the limit"),
        (DOCX, b"no zip", "damaged"),
        (PDF, pdf("a", "b", "c"), "limit of 2 pages"),
        ("image/png", saved(Image.new("1", (9000, 9000)), "PNG"), "megapixels"),
        ("text/plain", "5 µg".encode("cp1252"), "charset"),
        ("audio/mpeg", b"ID3", "format"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_is_damaged_or_past_a_limit_is_refused_by_cause(
    monkeypatch, content_type, body, cause
):
    monkeypatch.setattr(word, "MAX_XML_BYTES", 5000)
    monkeypatch.setattr(pdf_text, "MAX_PAGES", 2)
    with pytest.raises(InvalidInputError, match=cause):
        read(content_type, body)
