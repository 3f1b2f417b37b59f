"""The synthetic drive's sky, trees and obstacle. Sprites are float RGBA, premultiplied."""

from functools import cache

import cv2
import numpy as np

from cc_monitor.arrays import Floats
from cc_monitor.corruptions.fields import smooth_noise


def _fractal(rng: np.random.Generator, shape: tuple[int, int], cells: tuple[int, int]) -> Floats:
    octaves = (smooth_noise(rng, shape, (cells[0] * k, cells[1] * k)) / k for k in (1, 2, 4, 8))
    return np.sum(list(octaves), 0)


def sky(shape: tuple[int, int]) -> Floats:
    """With clouds, and wooded hills on the horizon."""
    rng = np.random.default_rng(7)
    down = np.linspace(0, 1, shape[0], dtype=np.float32)[:, None, None]
    colour = (1 - down) * (52, 112, 208) + down * (168, 200, 236)
    cloud = np.clip(0.6 * _fractal(rng, shape, (5, 5)) - 0.15, 0, 0.95)[..., None]
    colour = colour + cloud * (250 - colour)
    # They part where the road runs out.
    rise = np.abs(np.linspace(-5, 5, shape[1]))[:, None].clip(0, 1)
    ridge = 1 - rise * (0.11 + 0.025 * _fractal(rng, (1, shape[1]), (1, 6))[..., None])
    hill = np.clip((down - ridge) * shape[0], 0, 1)
    woods = (58, 88, 62) + 7 * _fractal(rng, shape, (20, 30))[..., None]
    return np.asarray(colour + hill * (woods - colour), np.float32)


@cache
def tree(seed: int) -> Floats:
    rng = np.random.default_rng(seed)
    sprite = np.zeros((384, 320, 4), np.float32)
    cv2.ellipse(sprite, (160, 379), (110, 4), 0, 0, 360, (0, 0, 0, 0.45), -1)
    cv2.line(sprite, (160, 376), (160, 150), (66, 54, 42, 1), 13)
    green = np.array([74, 108, 44]) * rng.normal(1, 0.09, 3)
    for _ in range(70):
        angle, reach = rng.uniform(0, 2 * np.pi), np.sqrt(rng.random())
        bough = np.array([160 + 108 * reach * np.cos(angle), 172 + 128 * reach * np.sin(angle)])
        cv2.line(sprite, (160, 300), bough.astype(int).tolist(), (56, 48, 38, 1), 1)
        light = rng.uniform(0.6, 1.15) * (1.3 - bough[1] / 420)
        for offset in rng.normal(0, (13, 10), (110, 2)):
            shade = light * (1 - offset[1] / 32) * rng.uniform(0.7, 1.3)
            leaf = (*np.clip(green * shade, 8, 220).tolist(), 1)
            cv2.circle(
                sprite, (bough + offset).astype(int).tolist(), int(rng.integers(1, 4)), leaf, -1
            )
    return cv2.GaussianBlur(sprite, (0, 0), 0.6)


@cache
def crate() -> Floats:
    """A wooden crate that has fallen off a lorry."""
    sprite = np.zeros((200, 260, 4), np.float32)
    cv2.ellipse(sprite, (130, 190), (128, 9), 0, 0, 360, (0, 0, 0, 0.6), -1)
    faces = (
        ([(60, 24), (230, 24), (230, 192), (60, 192)], 1.0),
        ([(28, 10), (60, 24), (60, 192), (28, 172)], 0.6),
        ([(28, 10), (190, 10), (230, 24), (60, 24)], 1.25),
    )
    for corners, light in faces:
        cv2.fillPoly(sprite, [np.array(corners)], (190 * light, 132 * light, 70 * light, 1))
    for row in range(52, 192, 28):
        cv2.line(sprite, (60, row), (230, row), (84, 54, 28, 1), 2)
    battens = np.array([(68, 32), (222, 32), (222, 184), (68, 184), (68, 32), (222, 184)])
    for colour, thickness in (((90, 58, 30, 1), 19), ((216, 164, 98, 1), 15)):
        cv2.polylines(sprite, [battens], False, colour, thickness)
    sprite[..., :3] *= 1 + 0.07 * smooth_noise(np.random.default_rng(0), (200, 260, 1), (120, 12))
    return cv2.GaussianBlur(sprite, (0, 0), 0.7)
