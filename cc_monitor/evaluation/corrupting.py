"""Corrupted copies of a data set's frames, Foggy Lost & Found among them."""

import functools
import json
import os
import shutil
import zlib
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cc_monitor.arrays import Floats, Image, Mask
from cc_monitor.corruptions import faults, fog
from cc_monitor.errors import InputError
from cc_monitor.files import new_folder, write_json
from cc_monitor.frames.anomaly_sets import open_anomaly_set
from cc_monitor.frames.datasets import read_labels
from cc_monitor.frames.folder import list_pictures, read_picture
from cc_monitor.progress import track

FAULTS = {
    "rain": faults.rain,
    "noise": faults.gaussian_noise,
    "box": faults.white_box,
    "dead_pixels": faults.dead_pixels,
}
NOT_FRAMES = (
    "label",
    "annot",
    "gtfine",
    "gtcoarse",
    "disparity",
    "mask",
    "fishyscapes_lostandfound",
)


def frames_under(root: Path) -> list[Path]:
    """The camera pictures of a data set or a plain folder, without its labels."""
    frames = [
        path
        for path in list_pictures(root, "**/*")
        if not any(
            word in part.lower()
            for part in path.relative_to(root).parent.parts
            for word in NOT_FRAMES
        )
    ]
    if not frames:
        raise InputError(f"{root} holds no pictures")
    return frames


def _beside(image: Path, kind: str, suffix: str) -> Path | None:
    """A frame's disparity or camera file, in the layout of Cityscapes."""
    if not image.stem.endswith("_leftImg8bit") or "leftImg8bit" not in image.parts:
        return None
    level = len(image.parts) - 1 - image.parts[::-1].index("leftImg8bit")
    path = Path(
        *image.parts[:level],
        kind,
        *image.parts[level + 1 : -1],
        image.stem.replace("leftImg8bit", kind) + suffix,
    )
    return path if path.is_file() else None


def _camera(path: Path) -> fog.Camera:
    try:
        content = json.loads(path.read_bytes())
        inner, outer = content["intrinsic"], content["extrinsic"]
        lens = (inner[name] for name in ("fx", "fy", "u0", "v0"))
        return fog.Camera(*map(float, (*lens, outer["baseline"], outer["z"], outer["pitch"])))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is no Cityscapes camera file: {error!r}") from None


def depth_method(image: Path) -> str:
    return "stereo" if _beside(image, "disparity", ".png") else "ground-plane approximation"


def _metres(image: Path, shape: tuple[int, ...], upright: Mask | None) -> Floats:
    disparity, calibration = _beside(image, "disparity", ".png"), _beside(image, "camera", ".json")
    camera = _camera(calibration) if calibration else fog.Camera.typical(shape)
    if disparity is None:
        return fog.distance(fog.ground_depth(shape, camera, upright), camera)
    if calibration is None:
        raise InputError(f"{disparity} needs its camera file, for the baseline and focal length")
    depth = fog.stereo_depth(read_labels(disparity), camera)
    if depth.shape != shape[:2]:
        raise InputError(f"{disparity} is not of the same size as {image}")
    return fog.distance(depth, camera)


@dataclass(frozen=True)
class Corruption:
    kind: str = ""
    """`fog`, a name in FAULTS, or nothing."""
    level: float = 0
    seed: int = 0

    def read(self, image: Path, upright: Mask | None = None) -> Image:
        """The corrupted frame. It depends on the seed and the file's name, not on any order."""
        rgb = read_picture(image)
        if self.kind == "fog":
            return fog.add_fog(rgb, _metres(image, rgb.shape, upright), self.level)
        rng = np.random.default_rng([self.seed, zlib.crc32(os.fsencode(image.stem))])
        return FAULTS[self.kind](rng, rgb, self.level) if self.kind else rgb


def _obstacles(root: Path) -> dict[Path, Callable[[], Image]]:
    """Readers of the anomaly labels, if the set has any."""
    try:
        data = open_anomaly_set(root)
        data.labels(data.samples[0])
    except InputError:
        return {}
    return {sample.image: functools.partial(data.labels, sample) for sample in data.samples}


def write_corrupted(root: Path, corruption: Corruption, out: Path) -> Counter[str]:
    """The same tree with PNG frames, which keep faint noise. Returns how depth was found."""
    frames = frames_under(root)
    if out.resolve().is_relative_to(root.resolve()):
        raise InputError(f"--out must lie outside {root}")
    if len({frame.with_suffix("") for frame in frames}) < len(frames):
        raise InputError(f"{root} has pictures whose names differ only in their ending")
    obstacles, pictures = _obstacles(root) if corruption.kind == "fog" else {}, set(frames)

    def write(frame: Path) -> None:
        rgb = corruption.read(frame, obstacles[frame]() == 1 if frame in obstacles else None)
        data = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
        (draft / frame.relative_to(root)).with_suffix(".png").write_bytes(data.data)

    methods = Counter(map(depth_method, frames) if corruption.kind == "fog" else ())
    with new_folder(out) as draft, ThreadPoolExecutor(os.cpu_count()) as pool:
        for path in (path for path in root.rglob("*") if path.is_file()):
            (copy := draft / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            if path not in pictures:
                shutil.copyfile(path, copy)
        list(track(pool.map(write, frames), corruption.kind, len(frames)))
        write_json(
            draft / "corruption.json", {**vars(corruption), "frames": len(frames), "depth": methods}
        )
    return methods
