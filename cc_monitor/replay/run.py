"""`run`: scoring every frame of a recording, with results written as they come."""

import csv
import logging
import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from pathlib import Path

from cc_monitor.errors import BackendError, FormatError, FrameError, InputError
from cc_monitor.files import short_hash, write_json
from cc_monitor.frames.inputs import Input
from cc_monitor.frames.source import Decoded, Frame, Source, decoded
from cc_monitor.monitor import Monitor
from cc_monitor.outputs.rows import COLUMNS, scored_row, unscored_row
from cc_monitor.outputs.topics import Scored, header
from cc_monitor.progress import track
from cc_monitor.replay import saved_run
from cc_monitor.replay.report import write_report
from cc_monitor.replay.saved_run import EVENTS, FRAMES, REPORT, THUMBNAILS, Checkpoint, RunRecord
from cc_monitor.replay.sinks import RESUMABLE, SINKS
from cc_monitor.replay.thumbnails import Thumbnails
from cc_monitor.temporal.events import EventLog

log = logging.getLogger(__name__)
CHECKPOINT_SECONDS = 3
MAX_PENDING_WRITES = 6
MAX_FAILURES = 10
"""Of the back end, in a row, before the run gives up."""


@dataclass(frozen=True)
class Job:
    recording: Input
    camera: str = "camera"
    start: float = 0
    """Seconds after the first frame, like `end`."""
    end: float = math.inf
    stride: int = 1
    extras: tuple[str, ...] = ()
    """Names in SINKS."""

    def select(self, source: Source, record: RunRecord) -> Iterator[Frame]:
        origin, started = None, False
        for frame in source:
            origin = frame.stamp_ns if origin is None else origin
            seconds = (frame.stamp_ns - origin) / 1e9
            if seconds >= self.end:
                return
            if seconds >= self.start and frame.index % self.stride == 0:
                if not started:
                    record.offset, started = seconds, True
                yield frame


def new_record(job: Job, monitor: Monitor) -> RunRecord:
    model, settings, recording = monitor.model, monitor.stream.settings, job.recording
    return RunRecord(
        job=short_hash(job, recording.fingerprint(), model.card, settings),
        source=str(recording.path),
        camera=job.camera,
        model=model.folder.name,
        card=model.card,
        backend=str(monitor.engine.choice),
        settings=settings,
        outputs=[FRAMES, EVENTS, REPORT, THUMBNAILS, *job.extras],
        fitted_points=model.reference["map.points"].astype(float).round(2).tolist(),
        checkpoint=Checkpoint(log=EventLog(job.camera)),
    )


class _Scoring(ExitStack):
    """A run under way in `folder`."""

    def __init__(self, job: Job, monitor: Monitor, folder: Path, record: RunRecord) -> None:
        super().__init__()
        assert record.checkpoint
        self.record, self.log, self.first_problem = record, record.checkpoint.log, ""
        self._job, self._monitor, self._folder, self._failures = job, monitor, folder, 0
        monitor.stream.state = record.checkpoint.state
        self._file = self.enter_context(
            (folder / FRAMES).open("a", 1, "utf-8", "backslashreplace", newline="")
        )
        self._file.truncate(record.checkpoint.csv_bytes)
        self._table = csv.DictWriter(self._file, COLUMNS)
        if not record.checkpoint.csv_bytes:
            self._table.writeheader()
        self._thumbnails = Thumbnails(folder / THUMBNAILS)
        self.callback(self._thumbnails.flush, self.log)
        self._sinks = [
            self.enter_context(closing(SINKS[name](folder / name, job.camera)))
            for name in job.extras
        ]
        self._writer = self.enter_context(ThreadPoolExecutor(1, "write"))
        self._writes: deque[Future[None]] = deque()
        self._saved_at = time.monotonic()

    def add(self, item: Decoded) -> None:
        frame, rgb = item
        head, identity = (
            header(frame.stamp_ns, frame.frame_id),
            (frame.index, frame.stamp_ns, frame.source),
        )
        try:
            if isinstance(rgb, FrameError):
                raise rgb
            result = self._monitor.process(rgb, frame.stamp_ns)
        except (FrameError, BackendError) as error:
            self._note(error)
            row, scored = unscored_row(*identity, str(error)), None
        else:
            self.record.scored, self._failures = self.record.scored + 1, 0
            row = scored_row(*identity, result)
            scored = Scored(self._job.camera, head, rgb, result, row)
            peaked = self.log.update(frame.index, frame.stamp_ns, result.flags, result.evidence)
            self._thumbnails.update(self.log, peaked, scored)
        self._table.writerow(row)
        self._writes.extend(
            self._writer.submit(sink.write, head, row, scored) for sink in self._sinks
        )
        self._await_writes(MAX_PENDING_WRITES)
        if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self.checkpoint(frame.index + 1)

    def _note(self, error: FrameError | BackendError) -> None:
        self._failures += isinstance(error, BackendError)
        if self._failures >= MAX_FAILURES or (
            isinstance(error, FormatError) and not self.record.scored
        ):
            raise error
        self.first_problem = self.first_problem or str(error)
        self.record.unscored += 1

    def _await_writes(self, leaving: int) -> None:
        while len(self._writes) > leaving:
            self._writes.popleft().result()

    def settle(self) -> None:
        self._await_writes(0)
        self._thumbnails.flush(self.log)
        now = time.monotonic()
        self.record.seconds, self._saved_at = self.record.seconds + now - self._saved_at, now

    def checkpoint(self, next_frame: int) -> None:
        self.settle()
        state, position = self._monitor.stream.state, self._file.tell()
        self.record.checkpoint = Checkpoint(
            next_frame=next_frame, csv_bytes=position, state=state, log=self.log
        )
        self.record.save(self._folder)


def _summarise(folder: Path, record: RunRecord, events: EventLog) -> None:
    write_json(
        folder / EVENTS, {"format": saved_run.FORMAT, "events": [asdict(e) for e in events.events]}
    )
    write_report(folder, record)


def run(job: Job, monitor: Monitor, out: Path) -> RunRecord:
    source, fresh = job.recording.open(), new_record(job, monitor)
    folder, record = saved_run.claim(out, fresh)
    if set(job.extras) - RESUMABLE:
        record = fresh
    assert record.checkpoint
    if done := record.checkpoint.next_frame:
        log.info("Resuming at frame %d.", done)
    frames = (frame for frame in job.select(source, record) if frame.index >= done)
    total = source.count and math.ceil((source.count - done) / job.stride)
    scoring = _Scoring(job, monitor, folder, record)
    try:
        with scoring:
            for item in track(decoded(frames), "Scoring", total):
                scoring.add(item)
            scoring.settle()
        if not record.scored:
            reason = scoring.first_problem or "it has none in the chosen range"
            raise InputError(f"no frame of {job.recording.path} can be scored: {reason}")
    except BaseException:
        if record.scored:
            _summarise(folder, record, scoring.log)
            log.warning("The run is unfinished; its results so far are in %s.", folder)
        else:
            saved_run.discard(folder)
        raise
    record.checkpoint = None
    _summarise(folder, record, scoring.log)
    record.save(folder)
    saved_run.promote(folder, out)
    if record.unscored:
        log.warning("%d frames were not scored. %s", record.unscored, scoring.first_problem)
    return record
