"""`report.html`: one file that opens offline."""

import math
from array import array
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from cc_monitor.arrays import Floats
from cc_monitor.outputs.pages import embedded_jpeg, write_page
from cc_monitor.outputs.rows import Row, evidence_of
from cc_monitor.replay.saved_run import REPORT, THUMBNAILS, RunRecord, read_events, read_timeline
from cc_monitor.replay.thumbnails import thumbnail_paths
from cc_monitor.settings import CONDITIONS

MAX_POINTS = 20_000
MAX_MAP_POINTS = 2000
MAX_EVENTS, MAX_PICTURES = 2000, 200
SERIES = ("frame", "time", "object", "score", *CONDITIONS, "map_x", "map_y", "flagged")


def _values(row: Row, seconds: float, on_road_only: bool) -> list[float]:
    if row["valid"] != "1":
        return [int(row["frame"]), seconds] + [math.nan] * (len(SERIES) - 2)
    sightings = (s.score for s in evidence_of(row).sightings if s.on_road or not on_road_only)
    plain = (float(row[name]) for name in ("covariate_score", *CONDITIONS, "map_x", "map_y"))
    return [int(row["frame"]), seconds, max(sightings, default=0), *plain, bool(row["causes"])]


def _read(folder: Path, record: RunRecord) -> tuple[dict[str, Floats], Counter[str]]:
    table, problems = array("d"), Counter[str]()
    for elapsed_ns, row in read_timeline(folder):
        table.extend(_values(row, record.offset + elapsed_ns / 1e9, record.settings.on_road_only))
        if row["problem"]:
            problems[row["problem"]] += 1
    return dict(zip(SERIES, np.reshape(table, (-1, len(SERIES))).T, strict=True)), problems


def _listed(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.round(3).tolist()]


def _plots(series: dict[str, Floats], record: RunRecord) -> dict[str, Any]:
    """Long runs are drawn by each stretch's maximum, so that no peak is lost."""
    count, card, settings = len(series["time"]), record.card, record.settings
    starts = np.arange(0, count, count // MAX_POINTS + 1)
    peaks = {
        name: np.fmax.reduceat(series[name], starts) for name in ("object", "score", *CONDITIONS)
    }
    gaps = np.logical_or.reduceat(np.isnan(series["score"]), starts)
    sample = np.s_[:: count // MAX_MAP_POINTS + 1]
    typical, threshold = card.covariate.typical, card.covariate.threshold
    return {
        "time": _listed(series["time"][starts]),
        "frame": series["frame"][starts].astype(int).tolist(),
        "object": _listed(peaks["object"]),
        "score": _listed(peaks["score"]),
        "conditions": {
            name: _listed(peaks[name]) for name in CONDITIONS if (peaks[name] > 0.1).any()
        },
        "unscored": _listed(series["time"][starts][gaps]),
        "thresholds": [
            settings.object_threshold or card.thresholds.object,
            typical + settings.shift_threshold * (threshold - typical),
            settings.condition_threshold,
        ],
        "fitted": record.fitted_points,
        "drive": {
            name: _listed(series[name][sample]) for name in ("map_x", "map_y", "frame", "flagged")
        },
    }


def write_report(folder: Path, record: RunRecord) -> None:
    series, problems = _read(folder, record)
    events = read_events(folder)
    listed = []
    for rank, event in enumerate(sorted(events, key=lambda event: -event.severity)[:MAX_EVENTS]):
        start, end = np.interp(
            [event.first_frame, event.last_frame], series["frame"], series["time"]
        )
        paths = thumbnail_paths(folder / THUMBNAILS, event)
        overlay, crop = (embedded_jpeg(path) if rank < MAX_PICTURES else "" for path in paths)
        listed.append({**vars(event), "start": start, "end": end, "overlay": overlay, "crop": crop})
    listed.sort(key=lambda event: event["id"])
    plots = _plots(series, record)
    plots["events"] = [
        {name: event[name] for name in ("id", "kind", "start", "end")} for event in listed
    ]
    write_page(
        folder / REPORT,
        "report.html",
        run=record,
        duration=series["time"][-1] - record.offset,
        flagged=100 * np.nanmean(series["flagged"]),
        kinds=Counter(event.kind for event in events),
        events=listed,
        unlisted=len(events) - len(listed),
        problems=problems.most_common(20),
        plots=plots,
    )
