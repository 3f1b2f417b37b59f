"""One camera topic's messages to pictures, for the node and for bags alike."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from cc_monitor.arrays import Image
from cc_monitor.errors import FormatError, FrameError
from cc_monitor.frames.encodings import MAX_PIXELS, check_size, decode_compressed, decode_raw

RAW_TYPE = "sensor_msgs/msg/Image"
COMPRESSED_TYPE = "sensor_msgs/msg/CompressedImage"
IMAGE_TYPES = (
    RAW_TYPE,
    COMPRESSED_TYPE,
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "foxglove_msgs/msg/CompressedVideo",
)
CODECS = {"h264": r"[hx]\.?264|avc", "hevc": r"[hx]\.?265|hevc"}
OTHER_CODECS = r"av1|vp[89]|theora|mpeg|[hx]\.?266"

Loader = Callable[[], Image]
"""Finishes decoding, or raises FrameError. A frame that is dropped never pays for that."""


def failing(error: FrameError) -> Loader:
    def load() -> Image:
        raise error

    return load


def stamp_of(message: Any) -> int:
    stamp = message.header.stamp if hasattr(message, "header") else message.timestamp
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def frame_id_of(message: Any) -> str:
    return str(getattr(message, "header", message).frame_id)


class MessageDecoder:
    """Feed it every message in order, since video packets depend on earlier ones."""

    def __init__(self, bit_depth: int) -> None:
        self._bit_depth = bit_depth
        self._codec: Any = None
        self._waiting: dict[int, Any] = {}
        self._sent = 0

    def feed(self, message: Any) -> list[tuple[Any, Loader]]:
        """The messages whose outcome is now known, each with its picture's loader."""
        if hasattr(message, "step"):
            return [(message, partial(decode_raw, message, self._bit_depth))]
        name = message.format if hasattr(message, "format") else message.encoding
        for codec, pattern in CODECS.items():
            if re.search(pattern, name, re.IGNORECASE):
                return self._feed_packet(message, codec)
        if re.search(OTHER_CODECS, name, re.IGNORECASE) or not hasattr(message, "format"):
            refusal = FormatError(f"'{name}' video is not supported; H.264 and H.265 are")
            return [(message, failing(refusal))]
        return [(message, partial(decode_compressed, message, self._bit_depth))]

    def finish(self) -> list[tuple[Any, Loader]]:
        """What the video decoder still holds at the end of a recording."""
        pictures = self._collect(None) if self._codec else []
        return pictures + self._give_up(self._sent)

    def _feed_packet(self, message: Any, codec: str) -> list[tuple[Any, Loader]]:
        import av

        if self._codec is None or self._codec.name != codec:
            self._codec = av.CodecContext.create(codec, "r")
            self._codec.options = {"max_pixels": str(MAX_PIXELS)}
        packet = av.Packet(bytes(message.data))
        packet.pts = self._sent
        self._waiting[self._sent] = message
        self._sent += 1
        # An empty packet would end the stream.
        return (self._collect(packet) if packet.size else []) + self._give_up(self._sent - 16)

    def _collect(self, packet: Any) -> list[tuple[Any, Loader]]:
        import av

        try:
            pictures = self._codec.decode(packet)
        except av.FFmpegError:
            return []
        ready = []
        for picture in pictures:
            if picture.key_frame:
                ready += self._give_up(picture.pts)
            if picture.pts in self._waiting:
                ready.append((self._waiting.pop(picture.pts), partial(video_to_rgb, picture)))
        return ready

    def _give_up(self, before: int) -> list[tuple[Any, Loader]]:
        lost = failing(FrameError("the video packet is damaged, or precedes the first keyframe"))
        return [(self._waiting.pop(key), lost) for key in list(self._waiting) if key < before]


def video_to_rgb(picture: Any) -> Image:
    check_size(picture.height, picture.width)
    if picture.is_corrupt:
        raise FrameError("the video frame is damaged")
    return picture.to_ndarray(format="rgb24")
