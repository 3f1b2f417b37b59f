"""What every kind of recording provides."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from cc_monitor.arrays import Image
from cc_monitor.errors import FrameError
from cc_monitor.frames.messages import Loader


@dataclass(frozen=True)
class Frame:
    index: int
    stamp_ns: int
    source: str
    load: Loader
    frame_id: str = "camera"
    camera: int = 0
    """Its position among the cameras that are read together."""


class Source(Protocol):
    count: int | None
    """The number of frames, where the recording states it."""

    def __iter__(self) -> Iterator[Frame]: ...


class Decoded(NamedTuple):
    frame: Frame
    rgb: Image | FrameError


def _decode_next(frames: Iterator[Frame]) -> Decoded | None:
    if (frame := next(frames, None)) is None:
        return None
    try:
        return Decoded(frame, frame.load())
    except FrameError as error:
        return Decoded(frame, error)


def decoded(frames: Iterable[Frame], ahead: int = 2) -> Iterator[Decoded]:
    """Read and decode on a second thread, a little ahead of the caller."""
    remaining = iter(frames)
    with ThreadPoolExecutor(1, "decode") as pool:
        queue: deque[Future[Decoded | None]] = deque(
            pool.submit(_decode_next, remaining) for _ in range(ahead)
        )
        while (item := queue.popleft().result()) is not None:
            queue.append(pool.submit(_decode_next, remaining))
            yield item
