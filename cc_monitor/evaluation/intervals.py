"""Labelled intervals, from a CSV file as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cc_monitor.errors import InputError
from cc_monitor.files import read_text
from cc_monitor.temporal.events import KINDS

TIME = re.compile(r"\+?(?:(?:(\d+):)?(\d+):)?(\d*\.?\d+(?:e[+-]?\d+)?)\s*s?", re.IGNORECASE)


COMMENT = re.compile(r"#(?![A-Z][A-Z/0]*[!?]?$|#{2,}$)")
"""Not a spreadsheet's error value, such as #N/A, whose row would otherwise vanish."""


@dataclass(frozen=True)
class Interval:
    start: float
    """Seconds after the recording's first frame."""
    end: float
    kind: str
    """Empty if either flag may answer."""
    source: str
    line: int


def _column(title: str) -> str:
    """`Start (s)` and `start_s` are `start`."""
    return re.sub(r"[\s_]*[(\[]?(s|sec|seconds)[)\]]?$", "", title.strip(" \t\"'\xa0").lower())


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The delimiter is the one that splits some line into a header; lines above that are titles."""
    text = read_text(path)
    for delimiter in ",;\t|":
        table = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        titles = ([_column(cell) for cell in row] for row in table)
        if header := next((row for row in titles if {"start", "end"} <= {*row}), None):
            if any(header.count(name) > 1 for name in ("start", "end", "kind", "source")):
                raise InputError(f"{path}, line {table.line_num}: a column is named twice")
            for row in table:
                cells = [cell.strip() for cell in row]
                if any(cells[len(header) :]):
                    raise InputError(
                        f"{path}, line {table.line_num} has more cells than the header"
                    )
                if any(cells) and not COMMENT.match(cells[0]) and [*map(_column, cells)] != header:
                    yield table.line_num, dict(zip(header, cells, strict=False))
            return
    raise InputError(f"{path} needs a header with the columns start and end, in seconds")


def _seconds(cell: str, where: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise InputError(
            f"{where}: '{cell}' may have a decimal or a thousands comma; use a point or none"
        )
    if not (match := TIME.fullmatch(cell.replace(",", "."))):
        raise InputError(f"{where}: '{cell}' is no time; write seconds, m:ss or h:mm:ss")
    return sum(
        unit * float(part or 0) for unit, part in zip((3600, 60, 1), match.groups(), strict=True)
    )


def read_intervals(path: Path) -> list[Interval]:
    intervals = []
    try:
        rows = list(_rows(path))
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as CSV: {error}") from None
    for line, row in rows:
        where = f"{path}, line {line}"
        start, end = (_seconds(row.get(name, ""), where) for name in ("start", "end"))
        kind = row.get("kind", "").lower().replace("-", "")
        if end < start:
            raise InputError(f"{where}: the end is before the start")
        if kind not in (*KINDS, ""):
            raise InputError(f"{where}: the kind is '{kind}', and must be {' or '.join(KINDS)}")
        intervals.append(Interval(start, end, kind, row.get("source", ""), line))
    return intervals
