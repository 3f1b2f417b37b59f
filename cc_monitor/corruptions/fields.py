"""Random numbers and random fields that the generators share."""

import cv2
import numpy as np
from numpy.random import Generator

from cc_monitor.arrays import Floats, Image


def smooth_noise(rng: Generator, shape: tuple[int, ...], cells: tuple[int, int]) -> Floats:
    """Zero-mean noise of `shape` with about `cells` bumps down and across."""
    coarse = rng.standard_normal((*cells, *shape[2:]), dtype=np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC).reshape(shape)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def to_uint8(pixels: Floats) -> Image:
    return cv2.convertScaleAbs(np.maximum(pixels, 0, dtype=np.float32)).reshape(pixels.shape)
