"""Pictures of each event's peak, kept while a run goes on, for its report."""

from pathlib import Path

import cv2
import numpy as np

from cc_monitor.outputs.overlay import draw_overlay, scaled, to_jpeg
from cc_monitor.outputs.topics import Scored
from cc_monitor.temporal.events import Event, EventLog

WIDTH, CROP = 560, 128


def thumbnail_paths(folder: Path, event: Event) -> tuple[Path, Path]:
    """The overlay, and a crop of the unknown object."""
    return folder / f"{event.id}.jpg", folder / f"{event.id}-object.jpg"


def look_path(folder: Path, event: Event) -> Path:
    """The peak frame's descriptor, by which look-alike events are grouped."""
    return folder / f"{event.id}.npy"


class Thumbnails:
    """Draws late, since an event's peak moves many times before it settles."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._peaks: dict[int, Scored] = {}

    def update(self, log: EventLog, peaked: list[Event], scored: Scored) -> None:
        self._peaks |= {event.id: scored for event in peaked}
        for number in self._peaks.keys() - log.open.values():
            self._write(log.events[number], self._peaks.pop(number))

    def flush(self, log: EventLog) -> None:
        while self._peaks:
            number, scored = self._peaks.popitem()
            self._write(log.events[number], scored)

    def _write(self, event: Event, scored: Scored) -> None:
        np.save(look_path(self._folder, event), scored.result.descriptor)
        overlay_path, crop_path = thumbnail_paths(self._folder, event)
        overlay = draw_overlay(scored.rgb, scored.result, min(1, WIDTH / max(scored.rgb.shape)))
        overlay_path.write_bytes(to_jpeg(overlay, 75).data)
        if event.kind == "semantic" and (instances := scored.result.instances):
            x0, y0, x1, y1 = max(instances, key=lambda found: (found.on_road, found.score)).box
            pad = max(x1 - x0, y1 - y0) // 5 + 4
            crop = scored.rgb[max(y0 - pad, 0) : y1 + pad, max(x0 - pad, 0) : x1 + pad]
            crop_path.write_bytes(
                to_jpeg(scaled(crop, CROP / max(crop.shape), cv2.INTER_AREA)).data
            )
