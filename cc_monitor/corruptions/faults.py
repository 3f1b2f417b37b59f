"""Rain and sensor faults, each with one level."""

import cv2
import numpy as np
from numpy.random import Generator

from cc_monitor.arrays import Image
from cc_monitor.corruptions.fields import to_uint8


def gaussian_noise(rng: Generator, image: Image, sigma: float) -> Image:
    """`sigma` is a standard deviation on the scale [0, 1], for each channel by itself."""
    return to_uint8(image + np.float32(255 * sigma) * rng.standard_normal(image.shape, "f4"))


def white_box(rng: Generator, image: Image, share: float) -> Image:
    """A white square over `share` of the area, in the lower 60% of the frame where it fits."""
    height, width = image.shape[:2]
    area = share * height * width
    rows = min(height, max(1, round(area**0.5), int(np.ceil(area / width))))
    columns = min(width, max(1, round(area / rows)))
    top = rng.integers(min(round(0.4 * height), height - rows), height - rows + 1)
    left = rng.integers(width - columns + 1)
    boxed = image.copy()
    boxed[top : top + rows, left : left + columns] = 255
    return boxed


def dead_pixels(rng: Generator, image: Image, share: float) -> Image:
    """`share` of the pixels, stuck at black or at white."""
    broken = image.reshape(-1, 3).copy()
    chosen = rng.choice(len(broken), round(share * len(broken)), replace=False)
    broken[chosen] = 255 * rng.integers(2, size=(len(chosen), 1))
    return broken.reshape(image.shape)


def rain(rng: Generator, image: Image, strength: float) -> Image:
    """Slanted streaks and a light veil; a `strength` of 1 is a downpour."""
    height, width = image.shape[:2]
    count = round(1500 * strength)
    starts = rng.uniform(0, [width, height], (count, 2))
    fall = height * rng.uniform(0.02, 0.07, (count, 1)) * [rng.uniform(-0.35, 0.35), 1]
    streaks = np.zeros((height, width), np.uint8)
    lines = list(np.stack([starts, starts + fall], 1).astype(np.int32))
    cv2.polylines(streaks, lines, False, 110, max(1, height // 700), cv2.LINE_AA)
    cover = cv2.GaussianBlur(streaks, (0, 0), height / 900).astype(np.float32) / 255
    cover = (cover + 0.15 * strength).clip(0, 1)[..., None]
    return to_uint8(image * (1 - cover) + 210 * cover)
