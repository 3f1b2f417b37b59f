"""Writing H.264 that any player shows."""

from fractions import Fraction
from pathlib import Path

import av

from cc_monitor.arrays import Image

MILLISECOND = Fraction(1, 1000)
MAX_SIDE = 1920


class VideoWriter:
    """Frames are scaled to about `shape`, whose sides H.264 needs even."""

    def __init__(self, path: Path, shape: tuple[int, ...], quality: int = 23) -> None:
        self._container = av.open(f"file:{path}", "w")
        options = {"preset": "veryfast", "bf": "0", "crf": str(quality)}
        self._stream = self._container.add_stream("libx264", 30, options)
        scale, codec = min(1, MAX_SIDE / max(shape)), self._stream.codec_context
        self.shape = (
            max(2, round(shape[0] * scale / 2) * 2),
            max(2, round(shape[1] * scale / 2) * 2),
        )
        codec.height, codec.width = self.shape
        self._stream.time_base = codec.time_base = MILLISECOND

    def write(self, rgb: Image, milliseconds: int) -> None:
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        frame.pts, frame.time_base = milliseconds, MILLISECOND
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        self._container.mux(self._stream.encode())
        self._container.close()
