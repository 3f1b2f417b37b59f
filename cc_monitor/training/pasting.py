"""Adds unknown objects to a view, and look-alikes that must stay ordinary."""

import cv2
import numpy as np
from numpy.random import Generator

from cc_monitor.arrays import Floats, Image, Mask
from cc_monitor.corruptions.fields import log_uniform, smooth_noise
from cc_monitor.training.solids import solid, texture


def _place(sprite: Floats, foot: tuple[int, int], size: tuple[float, float], like: Image) -> Floats:
    """The RGBA sprite on a clear layer as large as `like`, its bottom centre at `foot`."""
    height, width = (max(2, round(side)) for side in size)
    sprite = cv2.resize(sprite, (width, height), interpolation=cv2.INTER_AREA)
    shift = np.array([[1, 0, foot[1] - width // 2], [0, 1, foot[0] - height]], np.float32)
    return cv2.warpAffine(sprite, shift, (like.shape[1], like.shape[0]), flags=cv2.INTER_NEAREST)


def _spot(rng: Generator, allowed: Mask) -> tuple[int, int]:
    # Row first: the far road has few pixels, yet that is where obstacles are first seen.
    row = rng.choice(np.flatnonzero(allowed.any(1)))
    return int(row), int(rng.choice(np.flatnonzero(allowed[row])))


def vary_road(rng: Generator, image: Floats, road: Mask, source: Image) -> None:
    """Other surfaces, shadows, paint and patches: all flat, and all still road."""
    weight = cv2.GaussianBlur(road.astype(np.float32), (0, 0), 1)[..., None]
    if rng.random() < 0.35:
        cells = int(rng.integers(30, 200))
        grain = smooth_noise(rng, weight.shape, (cells, int(cells * rng.uniform(0.4, 1.2)) + 1))
        tint = rng.uniform(0.7, 1.6) * (1 + rng.uniform(-0.05, 0.25) * np.array([0.7, 0, -1]))
        image *= 1 + weight * (tint * (1 + rng.uniform(0, 0.18) * grain) - 1)
    if rng.random() < 0.3:
        shade = smooth_noise(
            rng, weight.shape, (int(rng.integers(8, 50)), int(rng.integers(3, 16)))
        )
        image *= 1 - rng.uniform(0.3, 0.7) * weight * np.clip(5 * shade - 2, 0, 1)
    for _ in range(rng.poisson(1.2)):
        width = log_uniform(rng, 15, 120)
        layer = _place(
            solid(rng, source), _spot(rng, road), (width / rng.uniform(4, 12), width), road
        )
        paints = [(235, 235, 235), (225, 195, 90), image * 0.65, image * 1.25]
        paint = np.asarray(paints[rng.integers(len(paints))], np.float32)
        image += layer[..., 3:] * weight * rng.uniform(0.4, 0.9) * (paint - image)


def _cut_out(rng: Generator, source: Image) -> Floats:
    """A solid's outline round a barely changed piece of a real frame, for natural detail."""
    sprite = solid(rng, source)
    piece = texture(rng, source) if rng.random() < 0.3 else source[source.shape[0] // 4 :]
    side = rng.integers(24, min(piece.shape[:2]))
    top, left = (rng.integers(0, extent - side + 1) for extent in piece.shape[:2])
    piece = np.rot90(piece[top : top + side, left : left + side], int(rng.integers(1, 4)))
    piece = cv2.resize(piece.astype(np.float32), (sprite.shape[1], sprite.shape[0]))
    sprite[..., :3] = 0.35 * sprite[..., :3] + 0.65 * piece * rng.uniform(0.6, 1.6, 3)
    return sprite


def paste_unknown(rng: Generator, image: Floats, ground: Mask, source: Image) -> Mask:
    """Stand one object on `ground`, with its shadow. Returns the pixels that it covers."""
    sprite = (_cut_out if rng.random() < 0.3 else solid)(rng, source)
    foot = _spot(rng, ground)
    large = rng.random() < 0.35
    height = log_uniform(rng, *((30, 0.65 * len(image)) if large else (4, 30)))
    width = height * sprite.shape[1] / sprite.shape[0] * log_uniform(rng, 0.6, 1.8)
    layer = _place(sprite, foot, (height, width), image)
    if rng.random() < 0.75:
        depth = height * rng.uniform(0.1, 0.3)
        under = (int(foot[0] + depth / 2), int(foot[1] + width * rng.normal(0, 0.15)))
        shadow = _place(sprite[..., 3], under, (depth, width * 1.15), image)
        shadow = cv2.GaussianBlur(shadow, (0, 0), 0.5 + depth / 6)
        image *= 1 - rng.uniform(0.2, 0.7) * shadow[..., None]
    exposure = np.clip(image[::8, ::8].mean() / 110, 0.3, 1.1) * rng.uniform(0.7, 1.1)
    layer[..., :3] *= exposure * layer[..., 3:]
    layer = cv2.GaussianBlur(layer, (0, 0), rng.uniform(0.3, 0.8))
    image *= 1 - layer[..., 3:]
    image += layer[..., :3]
    return np.asarray(layer[..., 3] > 0.5)
