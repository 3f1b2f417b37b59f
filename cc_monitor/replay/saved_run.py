"""A run's folder: what is in it, and how a new run takes its place."""

import csv
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from cc_monitor.errors import InputError
from cc_monitor.files import write_bytes
from cc_monitor.model_card import ModelCard
from cc_monitor.outputs.rows import Row
from cc_monitor.settings import StreamSettings
from cc_monitor.stream import State
from cc_monitor.temporal.events import Event, EventLog

FORMAT = 1
RECORD, FRAMES, EVENTS, REPORT = "run.json", "frames.csv", "events.json", "report.html"
THUMBNAILS = "thumbnails"
UNFINISHED = "unfinished"


class Checkpoint(BaseModel):
    """Where an interrupted run goes on."""

    next_frame: int = 0
    csv_bytes: int = 0
    state: State = State()
    log: EventLog = EventLog()


class RunRecord(BaseModel):
    format: int = FORMAT
    job: str
    """A hash of the input, model and settings. Only the same job resumes."""
    source: str
    camera: str
    model: str
    card: ModelCard
    backend: str
    settings: StreamSettings
    outputs: list[str]
    """The files and folders beside this one that belong to the run."""
    fitted_points: list[tuple[float, float]]
    offset: float = 0
    """Seconds from the recording's first frame to the run's."""
    scored: int = 0
    unscored: int = 0
    seconds: float = 0
    """Spent on scoring, start-up aside."""
    checkpoint: Checkpoint | None = None
    """None once the run is complete."""

    def save(self, folder: Path) -> None:
        write_bytes(folder / RECORD, json.dumps(self.model_dump(mode="python")).encode())


def read_record(folder: Path) -> RunRecord:
    path = folder / RECORD
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise InputError(f"{folder} is from a newer cc_monitor (format {content['format']})")
        return RunRecord.model_validate(content)
    except FileNotFoundError:
        raise InputError(f"{folder} is no saved run: it has no {RECORD}") from None
    except (ValidationError, ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is not from cc-monitor run") from None


def read_rows(folder: Path) -> Iterator[Row]:
    with (folder / FRAMES).open(newline="", encoding="utf-8") as file:
        yield from csv.DictReader(file)


def read_timeline(folder: Path) -> Iterator[tuple[int, Row]]:
    """Each row with nanoseconds since the first, which run on where the stamps jump back."""
    elapsed_ns, last_ns = 0, None
    for row in read_rows(folder):
        stamp_ns = int(row["stamp_ns"])
        elapsed_ns += 0 if last_ns is None else max(0, stamp_ns - last_ns)
        last_ns = stamp_ns
        yield elapsed_ns, row


def read_events(folder: Path) -> list[Event]:
    return [Event(**event) for event in json.loads((folder / EVENTS).read_bytes())["events"]]


def _record_in(folder: Path) -> RunRecord | None:
    return read_record(folder) if (folder / RECORD).exists() else None


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def discard(folder: Path) -> None:
    """Delete a run's own files, and the folder if that empties it."""
    if record := _record_in(folder):
        for name in [*record.outputs, RECORD]:
            _remove(folder / Path(name).name)
        if not any(folder.iterdir()) and folder.resolve() != Path.cwd():
            folder.rmdir()


def claim(out: Path, record: RunRecord) -> tuple[Path, RunRecord]:
    """The folder to work in, and the record to go on from.

    Beside an earlier result, work goes on in a subfolder, so that a failure leaves it whole.
    """
    if out.is_file():
        raise InputError(f"{out} is a file; --out names a folder")
    for folder in (out, out / UNFINISHED):
        earlier = _record_in(folder)
        for name in set(record.outputs) - set(earlier.outputs if earlier else ()):
            if (folder / name).exists():
                raise InputError(
                    f"{folder / name} is not from an earlier run: choose another --out"
                )
        if earlier and earlier.checkpoint and earlier.job == record.job:
            return folder, earlier
        if earlier is None:
            break
    else:
        discard(folder)
    record.save(folder)
    return folder, record


def promote(work: Path, out: Path) -> None:
    """Put a finished run in place of the earlier one."""
    if work == out:
        return
    earlier, finished = read_record(out), read_record(work)
    # Until the last step the folder reads as an unfinished run, which the next one replaces.
    owned = sorted({*earlier.outputs, *finished.outputs})
    earlier.model_copy(update={"job": "", "outputs": owned, "checkpoint": Checkpoint()}).save(out)
    for name in owned:
        _remove(out / Path(name).name)
        if (work / name).exists():
            (work / name).replace(out / name)
    (work / RECORD).replace(out / RECORD)
    if not any(work.iterdir()):
        work.rmdir()
