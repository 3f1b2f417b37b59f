"""Training views: a frame cropped, recoloured and given unknown objects, with its labels."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from cc_monitor.arrays import Floats, Image
from cc_monitor.corruptions.varied import GENERATORS
from cc_monitor.frames.class_lists import UNKNOWN
from cc_monitor.frames.geometry import resize
from cc_monitor.training.pasting import paste_unknown, vary_road

MAX_SEGMENTS = 20
MAX_PASTED = 6


class View(NamedTuple):
    image: Image
    labels: Image
    """Class ids, UNKNOWN or VOID."""
    instances: Image
    """0 outside things; otherwise one number for each thing."""


def _crop(rng: Generator, view: View, size: tuple[int, int]) -> View:
    full = np.array(view.labels.shape)
    extent = (full * np.minimum(1, rng.uniform(0.55, 1.2) * rng.uniform(0.85, 1.15, 2))).astype(int)
    top, left = rng.integers(0, full - extent + 1)
    step = rng.choice([-1, 1])
    image, labels, instances = (
        np.ascontiguousarray(layer[top : top + extent[0], left : left + extent[1]][:, ::step])
        for layer in view
    )
    return View(
        resize(image, size),
        *(
            cv2.resize(layer, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            for layer in (labels, instances)
        ),
    )


def _develop(rng: Generator, image: Floats) -> Image:
    """Another camera's tone, colour and noise, which also hides the seams of pasted objects."""
    grey = image.mean(2, keepdims=True)
    image = (grey + (image - grey) * rng.uniform(0.6, 1.6)) * rng.normal(1, 0.04, 3).astype("f4")
    image += rng.uniform(0, 3) * rng.standard_normal(grey.shape, dtype=np.float32)
    curve = 255 * (np.arange(256) / 255) ** np.exp(rng.normal(-0.05, 0.22))
    return cv2.LUT(np.clip(image, 0, 255).astype(np.uint8), curve.astype(np.uint8))


def _renumber(instances: Image) -> Image:
    """Number the largest things from 1, so that a batch needs few segments."""
    areas = np.bincount(instances.ravel())
    areas[0] = 0
    largest = np.argsort(-areas)[: min(MAX_SEGMENTS - 1, np.count_nonzero(areas))]
    numbers = np.zeros(len(areas), np.uint8)
    numbers[largest] = np.arange(1, len(largest) + 1)
    return numbers[instances]


def augment(
    rng: Generator, frame: View, size: tuple[int, int], road: list[int], source: Image | None
) -> View:
    """A random view of `frame`. With a `source` of textures, it may hold unknown objects."""
    image, labels, instances = _crop(rng, frame, size)
    pixels, on_road = image.astype(np.float32), np.isin(labels, road)
    if source is not None:
        lower_half = np.indices(size)[0] > size[0] // 2
        covered = np.zeros(size, bool)
        if on_road.any():
            vary_road(rng, pixels, on_road, source)
        for _ in range(min(rng.poisson(2.2), MAX_PASTED)):
            ground = on_road if on_road.any() and rng.random() < 0.85 else lower_half
            if covered.any() and rng.random() < 0.3:  # Touching objects, for the embedding.
                ground = covered & ~np.roll(covered, -3, 0) if not covered[-1].any() else covered
                ground = np.roll(ground, rng.choice([-1, 1]) * (covered.any(0).sum() // 2), 1)
            covered = paste_unknown(rng, pixels, ground, source)
            labels[covered], instances[covered] = UNKNOWN, instances.max() + 1
    image = _develop(rng, pixels)
    if source is not None and rng.random() < 0.1:  # Weather alone must not look like an object.
        faulty = GENERATORS[rng.choice(["fog", "low_light", "noise"])](rng, image)
        image = cv2.addWeighted(faulty, 0.75, image, 0.25, 0)
    return View(image, labels, _renumber(instances))
