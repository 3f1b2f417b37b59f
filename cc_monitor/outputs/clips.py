"""Saving clips as bags on a thread of their own, within limits on memory and disk."""

import logging
import queue
import shutil
import threading
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import interfaces

from cc_monitor.errors import first_line
from cc_monitor.frames.typestore import typestore
from cc_monitor.outputs.bags import open_bag
from cc_monitor.settings import RecordSettings, path_of

log = logging.getLogger(__name__)
PREFIX = "event_"
UNFINISHED = ".unfinished"
RESERVE = 200e6
"""Bytes of the disk that are left to the rest of the vehicle."""
_UNSET = interfaces.QosTime(0, 0)
LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST, 100, interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL, _UNSET, _UNSET, interfaces.QosLiveliness.AUTOMATIC,
    _UNSET, False,
)  # fmt: skip


class Message(NamedTuple):
    topic: str
    kind: str
    logged_ns: int
    data: bytes
    latched: bool = False


def _size(clip: Path) -> int:
    return sum(file.stat().st_size for file in clip.glob("*"))


class ClipWriter(threading.Thread):
    """A clip stays in a hidden folder until it is whole. Nothing here blocks the caller."""

    def __init__(self, settings: RecordSettings) -> None:
        super().__init__(name="clips", daemon=True)
        self._settings, self._folder = settings, path_of(settings.directory)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._queue: queue.SimpleQueue[Message | str] = queue.SimpleQueue()
        self._queued = self._taken = self._used = 0
        self._bag: Any = None
        self._refused = False
        self.saved = self.lost = 0
        self.problem = ""
        self.start()

    def write(self, message: Message) -> None:
        """The first message after an `end` starts a clip."""
        if self._queued - self._taken + len(message.data) > self._settings.max_memory_mb * 1e6 / 2:
            self.lost += 1
        else:
            self._queued += len(message.data)
            self._queue.put(message)

    def end(self) -> None:
        self._queue.put("end")

    def close(self) -> None:
        self.end()
        self._queue.put("stop")
        self.join()

    def run(self) -> None:
        while (item := self._queue.get()) != "stop":
            try:
                if isinstance(item, Message):
                    self._taken += len(item.data)
                    self._store(item)
                else:
                    self._refused = False
                    self._finish()
            except Exception as error:
                self._refuse(f"a clip could not be written: {first_line(error)}")

    def _refuse(self, problem: str) -> None:
        """The rest of this clip. The next one tries again."""
        if problem != self.problem:
            log.error("Recording has stopped: %s", problem)
        self.problem, self._refused = problem, True
        with suppress(OSError):
            self._finish()

    def _store(self, message: Message) -> None:
        if self._refused:
            return
        if self._bag is None:
            self._used = sum(map(_size, self._folder.glob(f"**/{PREFIX}*/")))
        if not self._make_room(len(message.data) + 100):
            self._refuse(f"{self._folder} has reached its disk limit")
            return
        if self._bag is None:
            self._name = f"{PREFIX}{datetime.now(timezone.utc):%Y%m%d_%H%M%S_%f}"
            # Uncompressed, since the processor is the perception stack's.
            self._bag, self._connections = (
                open_bag(self._folder / UNFINISHED / self._name, False),
                dict[Any, Any](),
            )
            self.problem = ""
        if (key := message[:2]) not in self._connections:
            profiles = [LATCHED] * message.latched
            self._connections[key] = self._bag.add_connection(
                *key, typestore=typestore(), offered_qos_profiles=profiles
            )
        self._bag.write(self._connections[key], message.logged_ns, message.data)

    def _make_room(self, needed: int) -> bool:
        while (
            self._used + needed > self._settings.max_disk_mb * 1e6
            or shutil.disk_usage(self._folder).free < RESERVE
        ):
            oldest = min(self._folder.glob(f"{PREFIX}{'[0-9]' * 8}_*"), default=None)
            if not (self._settings.delete_oldest and oldest):
                return False
            self._used -= _size(oldest)
            shutil.rmtree(oldest)
        self._used += needed
        return True

    def _finish(self) -> None:
        bag, self._bag = self._bag, None
        if bag is not None:
            bag.close()
            (self._folder / UNFINISHED / self._name).rename(self._folder / self._name)
            self.saved += 1
            log.info("Saved %s.", self._folder / self._name)
