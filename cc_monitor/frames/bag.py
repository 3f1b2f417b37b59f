"""The camera topics of a ROS 1 or ROS 2 bag, read with no ROS installation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count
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


@lru_cache(maxsize=256)
def _image_topics(path: Path, _fingerprint: str) -> Counter[str]:
    """With their numbers of messages. Kept, since opening a zstd bag unpacks all of it."""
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
    def __init__(self, path: Path, fingerprint: str, topic: str, bit_depth: int) -> None:
        topics = _image_topics(path, fingerprint)
        self.topic = _choose(path, sorted(topics), topic)
        self.count: int | None = topics[self.topic]
        self.path, self.bit_depth = path, bit_depth

    def __iter__(self) -> Iterator[Frame]:
        return (frame for _, frame in read_together([self]))


class _Camera:
    """Numbers and stamps one topic's frames, which a video decoder may give out late."""

    def __init__(self, source: BagSource) -> None:
        self._decoder, self._path = MessageDecoder(source.bit_depth), str(source.path)
        self._numbers, self._logged = count(), dict[int, int]()

    def feed(self, logged_ns: int, message: Any) -> Iterator[Frame]:
        if message is None:
            damaged = failing(FrameError("the message is damaged"))
            yield Frame(next(self._numbers), logged_ns, self._path, damaged, "")
        else:
            self._logged[id(message)] = logged_ns
            yield from self._frames(self._decoder.feed(message))

    def finish(self) -> Iterator[Frame]:
        return self._frames(self._decoder.finish())

    def _frames(self, ready: list[tuple[Any, Loader]]) -> Iterator[Frame]:
        for message, load in ready:
            logged_ns = self._logged.pop(id(message))
            stamp_ns = stamp_of(message) or logged_ns
            yield Frame(next(self._numbers), stamp_ns, self._path, load, frame_id_of(message))


def _messages(path: Path, topics: set[str]) -> Iterator[tuple[str, int, Any]]:
    """Topics, log times and messages; None stands for one that cannot be deserialised."""
    for part in bag_parts(path):
        with _reading(part) as reader:
            ours = [connection for connection in reader.connections if connection.topic in topics]
            for connection, logged_ns, data in reader.messages(ours) if ours else ():
                try:
                    message = reader.deserialize(data, connection.msgtype)
                except Exception:  # rosbags raises whatever its generated code runs into.
                    message = None
                yield connection.topic, logged_ns, message


def read_together(sources: Sequence[BagSource]) -> Iterator[tuple[int, Frame]]:
    """Cameras of one bag in a single pass: each frame with its source's position."""
    cameras = [_Camera(source) for source in sources]
    for topic, logged_ns, message in _messages(sources[0].path, {s.topic for s in sources}):
        for number, camera in enumerate(cameras):
            if sources[number].topic == topic:
                yield from ((number, frame) for frame in camera.feed(logged_ns, message))
    for number, camera in enumerate(cameras):
        yield from ((number, frame) for frame in camera.finish())
