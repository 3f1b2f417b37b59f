"""Made-up solid objects, textured from training frames. They stand in for outlier data."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from cc_monitor.arrays import Floats, Image
from cc_monitor.corruptions.fields import smooth_noise

CANVAS = 128


def _blank() -> Image:
    return np.zeros((CANVAS, CANVAS), np.uint8)


def _polygon(points: Floats) -> Image:
    return cv2.fillPoly(_blank(), [(points * CANVAS).astype(np.int32)], 1)


def _ellipse(mask: Image, centre: Floats, radii: Floats, angle: float, value: int = 1) -> None:
    box = ((centre * CANVAS).tolist(), (2 * radii * CANVAS).tolist(), angle)
    cv2.ellipse(mask, box, value, -1)


def _lump(rng: Generator) -> Image:
    corners = rng.integers(4, 24)
    angles = np.sort(rng.uniform(0, 2 * np.pi, corners))
    radii = 0.48 * rng.uniform(rng.uniform(0.5, 0.95), 1, corners)
    outline = 0.5 + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)
    parts = _polygon(outline)
    _ellipse(parts, np.array([0.5, 0.5]), rng.uniform(0.15, 0.4, 2), rng.uniform(0, 180))
    return parts


def _crate(rng: Generator) -> Image:
    edge, top, lean = rng.uniform(0.5, 0.9), rng.uniform(0.08, 0.3), rng.uniform(0, 0.12)
    front = _polygon(np.array([[0, top], [edge, top + lean], [edge, 1], [0, 1 - lean]]))
    side = _polygon(np.array([[edge, top + lean], [1, lean], [1, 1 - top], [edge, 1]]))
    lid = _polygon(np.array([[0, top], [1 - edge, 0], [1, lean], [edge, top + lean]]))
    return np.maximum.reduce([front, 2 * side, 3 * lid])


def _turned(rng: Generator) -> Image:
    """Round about an upright axis, as cones, barrels and bottles are."""
    knots = rng.uniform(0.08, 0.48, rng.integers(2, 6))
    half_width = np.interp(np.linspace(0, 1, CANVAS), np.linspace(0, 1, len(knots)), knots)
    inside = np.abs(np.linspace(-0.5, 0.5, CANVAS)) < half_width[:, None]
    bands = 1 + (np.arange(CANVAS) // rng.integers(16, 160)) % 2
    return (inside * bands[:, None]).astype(np.uint8)


def _ring(rng: Generator) -> Image:
    parts, centre = _blank(), np.array([0.5, 0.5])
    _ellipse(parts, centre, np.array([0.48, 0.48]), 0)
    _ellipse(parts, centre - [0, rng.uniform(0, 0.15)], rng.uniform(0.1, 0.3, 2), 0, 2)
    return parts


def _legged(rng: Generator) -> Image:
    parts, body, radii = _blank(), np.array([0.45, 0.42]), rng.uniform([0.22, 0.14], [0.38, 0.24])
    for offset in rng.permutation([-0.8, -0.55, 0.5, 0.75])[: rng.integers(2, 5)]:
        hip = body + [offset * radii[0], 0]
        leg = np.array([hip, hip + [rng.normal(0, 0.03), 0.3], hip + [rng.normal(0, 0.05), 0.52]])
        cv2.polylines(parts, [(leg * CANVAS).astype(np.int32)], False, 1, int(rng.integers(4, 13)))
    _ellipse(parts, body, radii, rng.normal(0, 8))
    head = body + [radii[0] + 0.05, rng.uniform(-0.3, 0.15)]
    _ellipse(parts, (head + body + [0.7 * radii[0], 0]) / 2, np.array([0.08, 0.14]), 30)
    _ellipse(parts, head, rng.uniform(0.06, 0.12, 2), rng.uniform(0, 180), int(rng.integers(1, 3)))
    return parts


def _heap(rng: Generator) -> Image:
    parts = _blank()
    for part in range(1, rng.integers(3, 8)):
        centre, radii = rng.uniform(0.35, 0.65, 2), rng.uniform(0.08, 0.33, 2)
        _ellipse(parts, centre, radii, rng.uniform(0, 180), 1 + part % 3)
    return parts


def _machine(rng: Generator) -> Image:
    """A body with wheels and thin rods, which teach the upsampler to follow fine outlines."""
    left, top = rng.uniform([0.05, 0.25], [0.3, 0.5])
    parts = _polygon(np.array([[left, top], [0.8, top], [0.9, 0.8], [left, 0.8]]))
    for _ in range(rng.integers(2, 6)):
        rod = np.array([rng.uniform(0.35, 0.7, 2), rng.uniform(0.02, 0.98, 2)]) * CANVAS
        cv2.polylines(parts, [rod.astype(np.int32)], False, 3, int(rng.integers(2, 7)))
    for across in (left + 0.1, 0.75):
        _ellipse(parts, np.array([across, 0.8]), np.full(2, rng.uniform(0.06, 0.17)), 0, 2)
    return parts


SHAPES: tuple[Callable[[Generator], Image], ...] = (
    _lump, _crate, _turned, _ring, _legged, _legged, _heap, _machine,
)  # fmt: skip


def _colour(rng: Generator) -> Floats:
    grey = rng.uniform(15, 235)
    if rng.random() < 0.4:
        return grey * (1 + rng.uniform(0, 0.4) * np.array([0.6, -0.1, -0.9]))
    return grey + rng.beta(1, 1.5) * (rng.uniform(0, 255, 3) - grey)


def texture(rng: Generator, source: Image) -> Floats:
    """A CANVAS-sized surface: a patch of a real frame in a new colour, with grain."""
    side = int(rng.integers(12, min(*source.shape[:2], 140)))
    top, left = (rng.integers(0, extent - side + 1) for extent in source.shape[:2])
    patch = np.rot90(source[top : top + side, left : left + side], int(rng.integers(4)))
    detail = cv2.resize(np.ascontiguousarray(patch), (CANVAS, CANVAS)).astype(np.float32)
    detail = (detail - detail.mean((0, 1)))[..., rng.permutation(3)] * rng.uniform(0.1, 1)
    cells = rng.integers(3, 90, 2)
    grain = smooth_noise(rng, (CANVAS, CANVAS, 1), (cells[0], cells[1]))
    return (_colour(rng) + detail) * (1 + rng.uniform(0, 0.2) * grain)


def solid(rng: Generator, source: Image) -> Floats:
    """One shaded object as float RGBA, cut to its outline, alpha in [0, 1]."""
    parts = SHAPES[rng.integers(len(SHAPES))](rng)
    colour = texture(rng, source)
    for part in (2, 3):
        if (chosen := parts == part).any():
            other = texture(rng, source) if rng.random() < 0.5 else colour * rng.uniform(0.5, 1.4)
            colour[chosen] = other[chosen]
    inside = (parts > 0).astype(np.uint8)
    relief = np.sqrt(cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3))[1:-1, 1:-1]
    relief = relief + rng.uniform(0, 0.5) * smooth_noise(rng, relief.shape, (9, 9))
    down, across = np.gradient(cv2.GaussianBlur(relief, (0, 0), 2))
    light = 1 + rng.uniform(0.5, 2) * (down + rng.uniform(-1, 1) * across)
    x, y, width, height = cv2.boundingRect(inside)
    rgba = np.dstack([np.clip(colour * np.clip(light, 0.3, 1.5)[..., None], 0, 255), inside])
    rgba = rgba[y : y + height, x : x + width].astype(np.float32)
    return np.ascontiguousarray(rgba[:, :: rng.choice([-1, 1])])
