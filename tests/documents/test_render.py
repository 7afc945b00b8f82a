import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medgate.documents.render import COLUMNS, ROWS, paginate, render
from tests.papers import pdf_pages

PIECES = ["word ", "é", "\n", "\n" * 20, "\r\n", "\f", "\t", " " * 120, "x" * 200, "ab cd " * 300]


def squeezed(text):
    return "".join(text.split())


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.integers(0, 8))
def test_paginate_gives_the_text_of_each_rendered_page(text, header_lines):
    header = ["Header"] * header_lines
    spans = paginate(text)
    pages = pdf_pages(render("Title", header, [text]))
    assert "".join(text[start:end] for start, end in spans) == text
    for number, ((start, end), page) in enumerate(zip(spans, pages, strict=True), 1):
        expected = f"Title{''.join(header)}{text[start:end]}Page {number} of {len(spans)}"
        assert squeezed(page) == squeezed(expected)


def test_each_item_starts_a_page_and_flows_on():
    pages = pdf_pages(render("Note", ["MRN 1"], ["row\n" * (ROWS + 1), "last"]))
    assert [page.count("row") for page in pages] == [ROWS, 1, 0]
    assert "last" in pages[2]


def test_a_full_page_makes_no_blank_one():
    assert len(paginate(("x" * COLUMNS + "\n") * ROWS)) == 1


def test_lines_break_between_words():
    (page,) = pdf_pages(render("Note", [], ["hydroxychloroquine " * 30]))
    assert page.count("hydroxychloroquine") == 30


@pytest.mark.parametrize(
    "text",
    ["<b>ANA</b> <1:40 &amp; (x) \\n ) Tj", "Nguyễn Łukasz Ольга β2 ≥ 5 µg °C", "王小明 さくら 김"],
)
def test_text_stays_text(text):
    (page,) = pdf_pages(render(text, [text], [text]))
    assert page.count(text) == 3


def test_missing_characters_are_marked_and_explained():
    assert "font lacks" in pdf_pages(render("Note", [], ["王"]))[0]
    assert "font lacks" not in pdf_pages(render("Note", [], ["Nguyễn"]))[0]
    assert "<U+20BB7><U+0000>" in pdf_pages(render("Note", [], ["\U00020bb7\0"]))[0]


def boxes_of(mark, body):
    with pypdfium2.PdfDocument(body) as pdf:
        text = pdf[0].get_textpage()
        found = [at for at in range(text.count_chars()) if text.get_text_range(at, 1) == mark]
        return [text.get_charbox(at) for at in found]


def test_columns_stay_aligned():
    body = render("Note", [], ["iii     #\nWWWWWW  #\n王\t#"])
    assert len({round(left) for left, *_ in boxes_of("#", body)}) == 1


def test_nothing_runs_off_the_page():
    wide = "long " * 60 + "#"
    boxes = boxes_of("#", render(wide, [wide], ["\t" * 40 + "#"]))
    assert [right < 560 for _, _, right, _ in boxes] == [True] * 3


def test_the_same_text_gives_the_same_bytes_in_any_thread():
    texts = ["Ольга 王", "Zoë"] * 8
    with ThreadPoolExecutor(4) as pool:
        bodies = list(pool.map(lambda text: render("Note", [], [text]), texts))
    assert bodies == bodies[:2] * 8
    assert b"FontFile2" in bodies[0]


def test_paginate_does_not_load_reportlab():
    code = "import sys, medgate.documents.render as r; r.paginate('x'); print(list(sys.modules))"
    assert b"reportlab" not in subprocess.check_output([sys.executable, "-c", code])
