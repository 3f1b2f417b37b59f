"""`eval events`: saved runs against labelled intervals, and a sweep with no second inference."""

import csv
import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from cc_monitor.errors import InputError
from cc_monitor.evaluation.intervals import Interval
from cc_monitor.outputs.findings import Findings
from cc_monitor.outputs.rows import evidence_of
from cc_monitor.replay.saved_run import FRAMES, RunRecord, read_record, read_timeline
from cc_monitor.temporal.events import KINDS, replay_events
from cc_monitor.temporal.flags import Evidence

TOLERANCE = 1.0
"""Seconds after an interval in which a flag still answers it."""
OBJECT_THRESHOLDS = (0.55, 0.65, 0.75, 0.85, 0.92, 0.97)
SHIFT_THRESHOLDS = (0.6, 0.8, 1.0, 1.3, 1.7, 2.2)
CONDITION_THRESHOLDS = (0.3, 0.4, 0.5, 0.65, 0.8, 0.9)
RISES = (0.1, 0.25, 0.5, 1.0)
Changes = dict[str, Any]


@dataclass
class LabelledRun:
    record: RunRecord
    frames: list[tuple[int, Evidence]]
    """With nanoseconds since the recording's first frame."""
    end: float
    truth: list[Interval] = field(default_factory=list)


@dataclass
class Tally:
    hours: float
    intervals: int = 0
    events: int = 0
    false_alarms: int = 0
    delays: list[float] = field(default_factory=list)

    def figures(self) -> dict[str, float]:
        return {
            "intervals": self.intervals,
            "events": self.events,
            "recall": len(self.delays) / self.intervals if self.intervals else math.nan,
            "precision": 1 - self.false_alarms / self.events if self.events else math.nan,
            "mean delay (s)": float(np.mean(self.delays)) if self.delays else math.nan,
            "false alarms/h": self.false_alarms / max(self.hours, 1e-9),
        }

    @property
    def merit(self) -> float:
        """F1, with each false alarm and each miss as an error."""
        found = len(self.delays)
        return (2 * found + 1e-9) / (found + self.intervals + self.false_alarms + 1e-9)


def _load_run(folder: Path) -> LabelledRun:
    record, frames, elapsed_ns = read_record(folder), [], 0
    if record.checkpoint:
        raise InputError(f"the run in {folder} is unfinished: run it again to resume")
    try:
        for elapsed_ns, row in read_timeline(folder):
            if row["valid"] == "1":
                frames.append((round(record.offset * 1e9) + elapsed_ns, evidence_of(row)))
        if len(frames) == record.scored:
            return LabelledRun(record, frames, record.offset + elapsed_ns / 1e9)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, csv.Error):
        pass
    raise InputError(f"{folder / FRAMES} was changed or damaged after the run: run it again")


def load_runs(folders: Sequence[Path], intervals: Sequence[Interval]) -> list[LabelledRun]:
    runs = [_load_run(folder) for folder in folders]
    for interval in intervals:
        wanted = PurePath(interval.source).parts
        named = [
            run
            for run in runs
            if not wanted or PurePath(run.record.source).parts[-len(wanted) :] == wanted
        ]
        if len(named) != 1:
            sources = ", ".join(run.record.source for run in runs)
            raise InputError(
                f"line {interval.line} of the labels needs a source that names one of: {sources}"
            )
        if interval.start > named[0].end or interval.end < named[0].record.offset:
            raise InputError(
                f"line {interval.line} of the labels, from {interval.start:g} s, lies outside the "
                f"run, which covers {named[0].record.offset:g} s to {named[0].end:g} s"
            )
        named[0].truth.append(interval)
    return runs


def tally(runs: Sequence[LabelledRun], changes: Changes) -> dict[str, Tally]:
    hours = sum(run.end - run.record.offset for run in runs) / 3600
    tallies = {kind: Tally(hours) for kind in (*KINDS, "all")}
    for run in runs:
        events = replay_events(
            run.frames, run.record.settings.model_copy(update=changes), run.record.card
        )
        by_kind = {kind: [event for event in events if event.kind == kind] for kind in KINDS}
        ends = {kind: [event.end_ns / 1e9 for event in by_kind[kind]] for kind in KINDS}
        answering = set()
        for interval in run.truth:
            starts = []
            for kind in [interval.kind] if interval.kind else KINDS:
                for event in by_kind[kind][bisect_left(ends[kind], interval.start) :]:
                    if event.start_ns / 1e9 > interval.end + TOLERANCE:
                        break
                    answering.add(event.id)
                    starts.append(event.start_ns / 1e9)
            for kind in ["all", interval.kind] if interval.kind else tallies:
                tallies[kind].intervals += 1
                tallies[kind].delays += [max(0, min(starts) - interval.start)] if starts else []
        for event in events:
            for kind in (event.kind, "all"):
                tallies[kind].events += 1
                tallies[kind].false_alarms += event.id not in answering
    return tallies


def sweep(findings: Findings, runs: Sequence[LabelledRun]) -> Changes:
    """The changes that serve each flag best. The runs' own settings win a tie."""
    trials = [({kind: Changes() for kind in KINDS}, tally(runs, {}))]
    levels = zip(OBJECT_THRESHOLDS, SHIFT_THRESHOLDS, CONDITION_THRESHOLDS, strict=True)
    for (score, shift, condition), rise in product(levels, RISES):
        semantic = {"object_threshold": score, "semantic_rise": rise}
        covariate = {
            "shift_threshold": shift,
            "condition_threshold": condition,
            "covariate_rise": rise,
        }
        trials.append(
            ({"semantic": semantic, "covariate": covariate}, tally(runs, semantic | covariate))
        )
    chosen: Changes = {}
    for kind in KINDS:
        rows = [changes[kind] | tallies[kind].figures() for changes, tallies in trials[1:]]
        for row in rows:
            findings.add_row(f"Sweep of the {kind} flag", row)
        x, y = (np.nan_to_num([row[name] for row in rows]) for name in ("false alarms/h", "recall"))
        findings.add_series("Trade-off", ("false alarms an hour", "recall"), kind, x, y, "markers")
        chosen |= trials[int(np.argmax([tallies[kind].merit for _, tallies in trials]))][0][kind]
    return chosen
