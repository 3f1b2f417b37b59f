"""A run's optional outputs: an overlay video, masks, and a bag with the node's topics."""

import shutil
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from cc_monitor.frames.typestore import typestore
from cc_monitor.frames.video_writer import VideoWriter
from cc_monitor.outputs.bags import open_bag
from cc_monitor.outputs.overlay import draw_unscored
from cc_monitor.outputs.rows import Row
from cc_monitor.outputs.topics import TOPICS, Scored, flag, serialised, unscored_status
from cc_monitor.rig import NODE_NAME


class Sink(Protocol):
    def __init__(self, path: Path, camera: str) -> None: ...

    def write(self, header: Any, row: Row, scored: Scored | None) -> None: ...

    def close(self) -> None: ...


class VideoSink:
    """Timed by the stamps, from the first scored frame on."""

    def __init__(self, path: Path, camera: str) -> None:
        self._path = path
        self._video: VideoWriter | None = None
        self._tick = self._stamp_ms = 0

    def write(self, header: Any, row: Row, scored: Scored | None) -> None:
        stamp_ms = int(row["stamp_ns"]) // 10**6
        if self._video:
            step = stamp_ms - self._stamp_ms
            self._tick += step if 0 < step < 10_000 else 100
        elif scored:
            self._video = VideoWriter(self._path, scored.overlay.shape)
        else:
            return
        self._stamp_ms = stamp_ms
        self._video.write(
            scored.overlay if scored else draw_unscored(self._video.shape), self._tick
        )

    def close(self) -> None:
        if self._video:
            self._video.close()


class MaskSink:
    """Three PNG files a frame; the uncertainty is scaled to 16 bits."""

    def __init__(self, path: Path, camera: str) -> None:
        path.mkdir(exist_ok=True)
        self._folder = path

    def write(self, header: Any, row: Row, scored: Scored | None) -> None:
        if scored:
            maps = {
                "instances": scored.result.instance_mask,
                "semantics": scored.result.semantics,
                "uncertainty": (65535 * scored.result.uncertainty + 0.5).astype(np.uint16),
            }
            for name, pixels in maps.items():
                path = self._folder / f"{int(row['frame']):06d}_{name}.png"
                path.write_bytes(cv2.imencode(".png", pixels)[1].data)

    def close(self) -> None:
        pass


class BagSink:
    def __init__(self, path: Path, camera: str) -> None:
        shutil.rmtree(path, ignore_errors=True)  # an interrupted run's
        self._writer, self._camera = open_bag(path), camera
        self._connections = {
            name: self._writer.add_connection(
                f"/{NODE_NAME}/{camera}/{name}", topic.kind, typestore=typestore()
            )
            for name, topic in TOPICS.items()
        }

    def write(self, header: Any, row: Row, scored: Scored | None) -> None:
        if scored:
            messages = {name: topic.build(scored) for name, topic in TOPICS.items()}
        else:
            messages = {
                "status": unscored_status(self._camera, header, row),
                "corner_case": flag(True),
            }
        for name, message in messages.items():
            self._writer.write(
                self._connections[name], max(int(row["stamp_ns"]), 0), serialised(message)
            )

    def close(self) -> None:
        self._writer.close()


SINKS: dict[str, type[Sink]] = {"overlay.mp4": VideoSink, "masks": MaskSink, "bag": BagSink}
RESUMABLE = {"masks"}
"""A video or a bag cannot be appended to, so a run with either starts again."""
