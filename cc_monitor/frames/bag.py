"""One camera topic of a ROS 1 or ROS 2 bag, read with no ROS installation."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from natsort import natsorted
from rosbags.highlevel import AnyReader

from cc_monitor.errors import FrameError, InputError, MonitorError, first_line
from cc_monitor.frames.messages import (
    IMAGE_TYPES,
    Loader,
    MessageDecoder,
    failing,
    frame_id_of,
    stamp_of,
)
from cc_monitor.frames.source import Frame
from cc_monitor.frames.typestore import typestore

STORAGE_SUFFIXES = (".bag", ".db3", ".mcap", ".zstd")
REPAIRS = {
    ".bag": "rosbag reindex FILE",
    ".mcap": "mcap recover FILE -o fixed.mcap",
    ".db3": "sqlite3 FILE .recover | sqlite3 fixed.db3",
    ".zstd": "zstd -d FILE",
}


def bag_parts(path: Path) -> list[Path]:
    """What to open, in order; nothing if `path` is no bag."""
    if path.name == "metadata.yaml":
        return [path.parent]
    if (path / "metadata.yaml").is_file():
        return [path]
    files = natsorted(path.glob("[!.]*")) if path.is_dir() else [path]
    return [file for file in files if file.suffix in STORAGE_SUFFIXES]


@contextmanager
def _reading(part: Path) -> Iterator[AnyReader]:
    try:
        with AnyReader([part], default_typestore=typestore()) as reader:
            yield reader
    except MonitorError:
        raise
    except Exception as error:  # Damage surfaces from SQLite, zstd, struct and rosbags alike.
        kinds = [file.suffix for file in [part, *part.glob("*")] if file.suffix in REPAIRS]
        repair = f" To repair it: {REPAIRS[kinds[0]]}" if kinds else ""
        raise InputError(
            f"{part} cannot be read; it may be damaged or cut off ({first_line(error)}).{repair}"
        ) from None


def image_topics(path: Path) -> Counter[str]:
    """The bag's image topics, with their numbers of messages."""
    topics: Counter[str] = Counter()
    for part in bag_parts(path):
        with _reading(part) as reader:
            for connection in reader.connections:
                if connection.msgtype in IMAGE_TYPES:
                    topics[connection.topic] += connection.msgcount
    return +topics


def _choose(path: Path, topics: list[str], wanted: str) -> str:
    if not topics:
        raise InputError(f"{path} has no image topic with messages")
    matches = [topic for topic in topics if not wanted or topic.lstrip("/") == wanted.lstrip("/")]
    if len(matches) != 1:
        problem = f"no image topic {wanted}" if wanted else "several image topics"
        raise InputError(f"{path} has {problem}; choose with --topic from: {', '.join(topics)}")
    return matches[0]


class BagSource:
    def __init__(self, path: Path, topic: str, bit_depth: int) -> None:
        topics = image_topics(path)
        self.topic = _choose(path, sorted(topics), topic)
        self.count: int | None = topics[self.topic]
        self._path, self._bit_depth = path, bit_depth

    def _messages(self) -> Iterator[tuple[int, Any]]:
        """Log times and messages; None stands for one that cannot be deserialised."""
        for part in bag_parts(self._path):
            with _reading(part) as reader:
                ours = [c for c in reader.connections if c.topic == self.topic]
                for connection, logged_ns, data in reader.messages(ours) if ours else ():
                    try:
                        message = reader.deserialize(data, connection.msgtype)
                    except Exception:  # rosbags raises whatever its generated code runs into.
                        message = None
                    yield logged_ns, message

    def _pictures(self) -> Iterator[tuple[int, str, Loader]]:
        decoder, logged = MessageDecoder(self._bit_depth), dict[int, int]()

        def stamped(ready: list[tuple[Any, Loader]]) -> Iterator[tuple[int, str, Loader]]:
            for message, load in ready:
                logged_ns = logged.pop(id(message))
                yield stamp_of(message) or logged_ns, frame_id_of(message), load

        for logged_ns, message in self._messages():
            if message is None:
                yield logged_ns, "", failing(FrameError("the message is damaged"))
            else:
                logged[id(message)] = logged_ns
                yield from stamped(decoder.feed(message))
        yield from stamped(decoder.finish())

    def __iter__(self) -> Iterator[Frame]:
        for index, (stamp_ns, frame_id, load) in enumerate(self._pictures()):
            yield Frame(index, stamp_ns, str(self._path), load, frame_id)
