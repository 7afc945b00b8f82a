"""A patient's report as CSV, in which no cell is a formula."""

import csv
import io
import re
from dataclasses import astuple, fields

from medgate.audit.report import Entry, Report

# What a spreadsheet would evaluate, also after a separator that another locale splits cells at.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")


def spreadsheet(report: Report) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(["patient_id", *(column.name for column in fields(Entry))])
    writer.writerows(map(_cell, (report.patient_id, *astuple(one))) for one in report.entries)
    # Without a byte order mark, Excel reads the file in the local code page.
    return text.getvalue().encode("utf-8-sig")


def _cell(value: object) -> str:
    return "" if value is None else _FORMULA.sub(r"\1'", str(value))
