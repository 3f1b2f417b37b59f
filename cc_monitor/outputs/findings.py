"""What a benchmark found: tables for the terminal, and the same as JSON and as a page."""

import html
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tabulate import tabulate

from cc_monitor.arrays import Floats, Image
from cc_monitor.files import write_json
from cc_monitor.outputs.overlay import scaled, to_jpeg
from cc_monitor.outputs.pages import jpeg_url, write_page

Table = list[dict[str, Any]]
MAX_POINTS = 1000


def _shown(cell: Any) -> str:
    if cell is None:
        return "-"
    if isinstance(cell, float):
        return f"{cell:.2f}" if abs(cell) >= 0.1 or cell == 0 else f"{cell:.2g}"
    return str(cell)


@dataclass
class Findings:
    name: str
    """Of the files."""
    title: str
    tables: dict[str, Table] = field(default_factory=dict)
    plots: dict[str, dict[str, Any]] = field(default_factory=dict)
    galleries: dict[str, list[tuple[str, str]]] = field(default_factory=dict)

    def add_row(self, table: str, row: dict[str, Any]) -> None:
        """NaN stands for a figure that is undefined."""
        defined = {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in row.items()}
        self.tables.setdefault(table, []).append(defined)

    def add_series(
        self, plot: str, axes: tuple[str, str], name: str, x: Floats, y: Floats, mode: str = "lines"
    ) -> None:
        layout = {
            f"{axis}axis": {"title": {"text": text}} for axis, text in zip("xy", axes, strict=True)
        }
        figure = self.plots.setdefault(
            plot, {"data": [], "layout": {**layout, "showlegend": True, "margin": {"t": 10}}}
        )
        kept = np.linspace(0, len(x) - 1, min(len(x), MAX_POINTS)).astype(int)
        points = {"x": np.asarray(x)[kept].tolist(), "y": np.asarray(y)[kept].tolist()}
        figure["data"].append(
            {"name": html.escape(name, False), "mode": mode, **points}
        )  # Plotly reads tags.

    def add_picture(self, gallery: str, caption: str, rgb: Image) -> None:
        small = scaled(rgb, min(1, 700 / rgb.shape[1]), cv2.INTER_AREA)
        self.galleries.setdefault(gallery, []).append((caption, jpeg_url(to_jpeg(small).tobytes())))

    def _as_text(self) -> dict[str, Table]:
        return {
            name: [{column: _shown(cell) for column, cell in row.items()} for row in rows]
            for name, rows in self.tables.items()
        }

    def __str__(self) -> str:
        tables = self._as_text().items()
        parts = (
            f"{name}\n{tabulate(rows, 'keys', 'github', disable_numparse=True)}"
            for name, rows in tables
        )
        return "\n\n".join([self.title, *parts])

    def write(self, folder: Path) -> None:
        write_json(folder / f"{self.name}.json", {"title": self.title, "tables": self.tables})
        content = {"title": self.title, "plots": self.plots, "galleries": self.galleries}
        write_page(folder / f"{self.name}.html", "findings.html", tables=self._as_text(), **content)
