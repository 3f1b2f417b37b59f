"""The demo's two stretches of the synthetic road."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from cc_monitor.arrays import Image
from cc_monitor.corruptions.fields import to_uint8
from cc_monitor.files import replacing
from cc_monitor.frames.synthetic import SyntheticDrive
from cc_monitor.frames.video_writer import VideoWriter
from cc_monitor.progress import track

FPS = 10
SPEED = 11.0
"""Metres a second."""


def clean_stretch() -> Iterator[Image]:
    """In changing light, as on a real drive. With none, any close object would be a shift."""
    road, rng = SyntheticDrive(), np.random.default_rng(0)
    for frame in range(120):
        rgb = road.render(1000 + 9.7 * frame, fog=rng.uniform(0, 0.001))
        light = rng.uniform(0.75, 1.15) * (1 + rng.normal(0, 0.05) * np.array([1, 0, -1]))
        yield to_uint8(rgb * light)


def eventful_stretch() -> Iterator[Image]:
    """Quiet, then a crate that is passed at 10 s, then fog from 13 s to 18 s, then quiet."""
    road = SyntheticDrive(crate_height=0.6)
    for frame in range(22 * FPS):
        seconds = frame / FPS
        fog = float(np.interp(seconds, [13, 14, 17, 18], [0, 0.04, 0.04, 0]))
        yield road.render(SPEED * seconds, SPEED * 10 if seconds > 4 else None, fog)


def write_video(path: Path, frames: Iterable[Image]) -> None:
    with replacing(path) as draft, closing(VideoWriter(draft, SyntheticDrive().size, 16)) as video:
        for number, rgb in enumerate(track(frames, path.name)):
            video.write(rgb, number * 1000 // FPS)
