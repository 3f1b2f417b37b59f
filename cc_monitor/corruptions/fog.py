"""Fog by the Foggy Cityscapes model (Sakaridis et al., IJCV 2018).

I = t R + (1 - t) L with t = exp(-beta l), for a clear picture R, the distance l in metres and the
atmospheric light L. Visibility is 2.996 / beta metres.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from cc_monitor.arrays import Floats, Image, Mask
from cc_monitor.corruptions.fields import to_uint8
from cc_monitor.errors import InputError

FAR = 150.0
"""Depth in metres given to all above the horizon: mostly houses and trees, not sky."""


@dataclass(frozen=True)
class Camera:
    fx: float
    fy: float
    u0: float
    v0: float
    baseline: float = 0.0
    height: float = 1.22
    pitch: float = 0.0

    @classmethod
    def typical(cls, shape: tuple[int, ...], horizon: float = 0.5) -> "Camera":
        """A level camera with the field of view of Cityscapes, for frames with no calibration."""
        return cls(1.1 * shape[1], 1.1 * shape[1], shape[1] / 2, horizon * shape[0])


def stereo_depth(disparity: Image, camera: Camera) -> Floats:
    """From a Cityscapes disparity picture. A hole takes the nearest valid depth."""
    holes = disparity == 0
    if holes.all():
        raise InputError("the disparity map has no valid pixel")
    nearest = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
    pixels = (disparity[tuple(nearest)].astype(np.float32) - 1) / 256
    return camera.baseline * camera.fx / np.maximum(pixels, 1e-6)


def ground_depth(
    shape: tuple[int, ...], camera: Camera, upright: Mask | None = None, far: float = FAR
) -> Floats:
    """Depth of flat ground. Each `upright` object takes the depth of its lowest row."""
    rows = np.arange(shape[0], dtype=np.float32)[:, None]
    slope = np.sin(camera.pitch) + np.cos(camera.pitch) * (rows - camera.v0) / camera.fy
    by_row = (camera.height / np.maximum(slope, camera.height / far)).astype(np.float32)
    depth = np.repeat(by_row, shape[1], 1)
    if upright is not None:
        objects, _ = ndimage.label(upright)
        for number, box in enumerate(ndimage.find_objects(objects), start=1):
            depth[box][objects[box] == number] = by_row[box[0].stop - 1, 0]
    return depth


def distance(depth: Floats, camera: Camera) -> Floats:
    rows, columns = (np.arange(extent, dtype=np.float32) for extent in depth.shape)
    off_axis = ((rows[:, None] - camera.v0) ** 2 + (columns - camera.u0) ** 2) / camera.fx**2
    return np.asarray(depth * np.sqrt(1 + off_axis), np.float32)


def atmospheric_light(image: Image) -> Floats:
    """The pixel of median grey among the brightest 0.1% of the dark channel."""
    red, green, blue = cv2.split(image)
    dark = cv2.erode(cv2.min(red, cv2.min(green, blue)), np.ones((15, 15), np.uint8)).ravel()
    count = dark.size // 1000 | 1
    brightest = image.reshape(-1, 3)[np.argpartition(dark, -count)[-count:]].astype(np.float32)
    return brightest[np.argsort(brightest @ [0.299, 0.587, 0.114])[count // 2]]


def guided_filter(guide: Image, values: Floats, radius: int, eps: float = 1e-3) -> Floats:
    """He et al.'s filter with a colour guide. Its coefficients are smooth, so found at low size."""
    step = max(1, radius // 4)
    colour = guide.astype(np.float32) / 255
    small, target = (
        cv2.resize(layer, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        for layer in (colour, values)
    )

    def mean(layer: Floats) -> Floats:
        flat = layer.reshape(*layer.shape[:2], -1)
        return cv2.blur(flat, (2 * radius // step + 1,) * 2).reshape(layer.shape)

    def outer(vectors: Floats) -> Floats:
        return np.asarray(vectors[..., None] * vectors[..., None, :])

    centre, level = mean(small), mean(target)
    spread = mean(outer(small)) - outer(centre) + eps * np.eye(3, dtype=np.float32)
    joint = mean(small * target[..., None]) - centre * level[..., None]
    gain = np.linalg.solve(spread, joint[..., None])[..., 0]
    offset = level - (gain * centre).sum(2)
    gain, offset = (cv2.resize(mean(layer), values.shape[::-1]) for layer in (gain, offset))
    return np.einsum("hwc,hwc->hw", gain, colour) + offset


def add_fog(image: Image, metres: Floats, beta: float, light: Floats | None = None) -> Image:
    radius = max(1, round(20 * image.shape[1] / 2048))
    transmitted = guided_filter(image, np.exp(-np.float32(beta) * metres), radius).clip(0, 1)
    light = atmospheric_light(image) if light is None else light.astype(np.float32)
    return to_uint8(transmitted[..., None] * (image - light) + light)
