"""A video file, upright and timed as a player shows it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from cc_monitor.arrays import Image
from cc_monitor.errors import FrameError, InputError
from cc_monitor.frames.encodings import check_size
from cc_monitor.frames.messages import failing, video_to_rgb
from cc_monitor.frames.source import Frame


def _upright(picture: Any) -> Image:
    return np.ascontiguousarray(np.rot90(video_to_rgb(picture), round(picture.rotation / 90)))


class VideoSource:
    def __init__(self, path: Path, fps: float) -> None:
        self._path = path
        with self._open() as container:
            stream = next(iter(container.streams.video), None)
            # FFmpeg would draw a text file as ANSI art.
            if stream is None or stream.codec_context is None or container.format.name == "tty":
                raise InputError(f"{path} holds no video")
            check_size(stream.codec_context.height or 1, stream.codec_context.width or 1)
            self.count: int | None = stream.frames or None
            self._period_ns = round(1e9 / (stream.guessed_rate or fps))

    def _open(self) -> Any:
        try:
            # Files only: a playlist must not make us fetch addresses.
            return av.open(f"file:{self._path}", options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise InputError(
                f"{self._path} is no bag, video or picture that can be read: {error.strerror}"
            ) from None

    def _pictures(self) -> Iterator[Any]:
        """None stands for a packet that cannot be decoded."""
        with self._open() as container:
            packets = 0
            try:
                for packet in container.demux(video=0):
                    packets += packet.size > 0
                    try:
                        yield from packet.decode()
                    except av.FFmpegError:
                        yield None
            except av.FFmpegError:
                yield None
            # A file that is cut off ends early and quietly.
            yield from [None] * ((self.count or 0) > packets + 1)

    def __iter__(self) -> Iterator[Frame]:
        stamp_ns = -self._period_ns
        for index, picture in enumerate(self._pictures()):
            stamp_ns += self._period_ns
            if picture is None:
                load = failing(FrameError("the video is damaged or cut off here"))
            else:
                load = partial(_upright, picture)
                if picture.pts is not None:
                    stamp_ns = round(picture.pts * picture.time_base * 10**9)
            yield Frame(index, stamp_ns, str(self._path), load)
