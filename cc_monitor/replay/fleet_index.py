"""A fleet's runs: their folders, one ranked `events.csv`, and an index page."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from cc_monitor.covariate.descriptor import last_layer
from cc_monitor.errors import InputError
from cc_monitor.files import replacing, short_hash
from cc_monitor.outputs.pages import embedded_jpeg, write_page
from cc_monitor.outputs.rows import path_as_text
from cc_monitor.replay.fleet import Setup
from cc_monitor.replay.run import Job, new_record, run
from cc_monitor.replay.saved_run import (
    RECORD,
    REPORT,
    THUMBNAILS,
    RunRecord,
    read_events,
    read_record,
    read_timeline,
)
from cc_monitor.replay.thumbnails import look_path, thumbnail_paths

COLUMNS = (
    "rank",
    "group",
    "severity",
    "kind",
    "causes",
    "source",
    "camera",
    "offset",
    "seconds",
    "peak_frame",
    "report",
)
ALIKE = 0.9
"""Cosine of two peak frames' descriptors."""
MAX_GROUPS, MAX_LINKS = 300, 30


def run_folder(out: Path, recording: Path) -> Path:
    """It depends on the recording alone, so that a rerun with more recordings finds it."""
    name = re.sub(r"[^\w.-]", "_", recording.resolve().stem, flags=re.ASCII)[:60]
    return out / f"{name}-{short_hash(str(recording.resolve()))[:8]}"


def run_alone(job: Job, setup: Setup, out: Path) -> RunRecord:
    job.recording.open()  # Fail before a model is loaded.
    return run(job, setup.monitor(), out)


def run_unless_done(job: Job, setup: Setup, out: Path) -> RunRecord:
    if (out / RECORD).is_file():
        earlier = read_record(out)
        if earlier.job == new_record(job, setup.monitor()).job and not earlier.checkpoint:
            return earlier
    return run_alone(job, setup, out)


def _entries(out: Path, folder: Path, record: RunRecord) -> list[dict[str, Any]]:
    events = read_events(folder)
    firsts = {event.first_frame for event in events}
    offsets = {
        int(row["frame"]): ns / 1e9
        for ns, row in read_timeline(folder)
        if int(row["frame"]) in firsts
    }
    return [
        {
            **vars(event),
            "causes": "|".join(event.causes),
            "source": path_as_text(record.source),
            "offset": round(record.offset + offsets[event.first_frame], 3),
            "seconds": round((event.end_ns - event.start_ns) / 1e9, 3),
            "report": path_as_text(
                f"{quote(folder.relative_to(out).as_posix())}/{REPORT}#event-{event.id}"
            ),
            "picture": thumbnail_paths(folder / THUMBNAILS, event)[0],
            "look": look_path(folder / THUMBNAILS, event),
        }
        for event in events
    ]


def _group(entries: list[dict[str, Any]], width: int) -> list[list[dict[str, Any]]]:
    """An event joins the first stronger one with its causes and look. Past MAX_GROUPS, any look."""
    groups: list[list[dict[str, Any]]] = []
    leaders: dict[str, list[tuple[int, Any]]] = {}
    for rank, entry in enumerate(entries, 1):
        look = last_layer(np.load(entry["look"]), width)
        others = leaders.setdefault(entry["causes"], [])
        likeness, number = max(((float(look @ other), n) for n, other in others), default=(-1, 0))
        if likeness < ALIKE and (len(groups) < MAX_GROUPS or not others):
            others.append((number := len(groups), look))
            groups.append([])
        entry.update(rank=rank, group=number + 1)
        groups[number].append(entry)
    return groups


def write_index(
    out: Path,
    folders: Sequence[Path],
    sources: Sequence[Path],
    outcomes: Sequence[RunRecord | InputError],
    width: int,
) -> int:
    """Returns the number of events. `width` is that of the model's tokens."""
    done = [
        (f, record)
        for f, record in zip(folders, outcomes, strict=True)
        if isinstance(record, RunRecord)
    ]
    entries = [entry for folder, record in done for entry in _entries(out, folder, record)]
    entries.sort(key=lambda entry: (-entry["severity"], -entry["seconds"]))
    groups = _group(entries, width)
    with (
        replacing(out / "events.csv") as draft,
        draft.open("w", -1, "utf-8", "backslashreplace", "") as file,
    ):
        table = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
        table.writeheader()
        table.writerows(entries)
    write_page(
        out / "index.html",
        "index.html",
        groups=[
            (embedded_jpeg(group[0]["picture"]), len(group), group[:MAX_LINKS]) for group in groups
        ],
        runs=[(f"{quote(folder.name)}/{REPORT}", record) for folder, record in done],
        failures=[
            (s, str(e)) for s, e in zip(sources, outcomes, strict=True) if isinstance(e, InputError)
        ],
    )
    return len(entries)
