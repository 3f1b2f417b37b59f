"""Self-contained HTML pages, from templates that escape all text."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from cc_monitor.files import write_bytes


def jpeg_url(data: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


def embedded_jpeg(path: Path) -> str:
    return jpeg_url(path.read_bytes()) if path.is_file() else ""


def _plotly() -> str:
    from plotly.offline import get_plotlyjs  # Only pages with plots need it.

    return str(get_plotlyjs())


def write_page(path: Path, template: str, **content: Any) -> None:
    loader = jinja2.PackageLoader(__package__ or "", "templates")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.globals["plotly"] = _plotly
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    write_bytes(
        path, pages.get_template(template).render(content).encode(errors="backslashreplace")
    )
