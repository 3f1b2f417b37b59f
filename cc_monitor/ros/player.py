"""A recording as a camera topic."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from cc_monitor.arrays import Image
from cc_monitor.errors import FormatError, FrameError, InputError, SettingsError, first_line
from cc_monitor.frames.messages import COMPRESSED_TYPE, RAW_TYPE
from cc_monitor.frames.source import Frame, decoded
from cc_monitor.outputs import topics
from cc_monitor.ros.session import message_class

log = logging.getLogger(__name__)
MAX_PAUSE = 5.0
SETTLING = 0.5
"""Seconds that DDS needs to match both ends, and to deliver the last frame."""


def _pictures(source: Iterable[Frame]) -> Iterator[tuple[Frame, Image]]:
    played, problem = False, FrameError("it is empty")
    for frame, rgb in decoded(source):
        if not isinstance(rgb, FrameError):
            played = True
            yield frame, rgb
        elif isinstance(problem := rgb, FormatError) and not played:
            break
        else:
            log.warning("Frame %d is passed over: %s", frame.index, rgb)
    if not played:
        raise InputError(f"no frame can be played: {problem}")


@dataclass
class Player:
    node: Any
    topic: str
    compressed: bool = False
    pause: Callable[[float], None] = time.sleep

    def __post_init__(self) -> None:
        kind = message_class(COMPRESSED_TYPE if self.compressed else RAW_TYPE)
        try:
            self._publisher = self.node.create_publisher(kind, self.topic, 5)
        except Exception as error:  # rclpy's own types differ between releases.
            raise SettingsError(f"cannot publish on '{self.topic}': {first_line(error)}") from None

    def await_subscriber(self, seconds: float, count: int = 1) -> bool:
        deadline = time.monotonic() + seconds
        while self._publisher.get_subscription_count() < count:
            if time.monotonic() >= deadline:
                return False
            self.pause(0.05)
        self.pause(SETTLING)
        return True

    def play(self, source: Iterable[Frame], speed: float = 1, loop: bool = False) -> None:
        """With the recording's own stamps and pace. On a loop, the stamps count on."""
        due, last_ns, offset_ns, step = time.monotonic(), None, 0, 0.1
        while True:
            for number, (frame, rgb) in enumerate(_pictures(source)):
                if last_ns is not None:
                    if number == 0:
                        offset_ns = last_ns + round(step * 1e9) - frame.stamp_ns
                    gap = (frame.stamp_ns + offset_ns - last_ns) / 1e9
                    step = min(gap, MAX_PAUSE) if gap > 0 else step
                    due = max(due + step / speed, time.monotonic() - step)
                last_ns = frame.stamp_ns + offset_ns
                head = topics.header(last_ns, frame.frame_id)
                message = (
                    topics.jpeg(head, rgb) if self.compressed else topics.image(head, rgb, "rgb8")
                )
                data = topics.serialised(message)
                self.pause(max(0, due - time.monotonic()))
                self._publisher.publish(data)
            if not loop:
                self.pause(SETTLING)
                return
