"""Each named condition in many forms, since real faults will not look like any one of ours."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from cc_monitor.arrays import Floats, Image
from cc_monitor.corruptions import faults, fog
from cc_monitor.corruptions.fields import log_uniform, smooth_noise, to_uint8


def _field(rng: Generator, image: Image, cells: int) -> Floats:
    return smooth_noise(rng, image.shape[:2], (cells, cells + 1))


def _fog(rng: Generator, image: Image) -> Image:
    camera = fog.Camera.typical(image.shape, rng.uniform(0.4, 0.65))
    sideways = np.abs(np.linspace(-0.5, 0.5, image.shape[1]) + rng.normal(0, 0.1)) + 0.01
    walls = (log_uniform(rng, 8, 80) / sideways).astype(np.float32)
    ground = fog.ground_depth(image.shape, camera, far=log_uniform(rng, 70, 400))
    metres = np.minimum(ground, walls) + rng.uniform(0, 8)
    metres *= np.exp(rng.uniform(0, 0.3) * _field(rng, image, 4))
    light = rng.uniform(130, 255) * rng.normal(0.99, 0.025, 3)
    foggy = fog.add_fog(image, metres, log_uniform(rng, 0.008, 0.035), light)
    # Fog also hides the sun, and with it strong colours.
    grey = cv2.cvtColor(cv2.cvtColor(foggy, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    dull = rng.uniform(0, 0.6)
    return cv2.addWeighted(foggy, 1 - dull, grey, dull, 0)


def _low_light(rng: Generator, image: Image) -> Image:
    height, width = image.shape[:2]
    pixels = (image.astype(np.float32) / 255) ** np.float32(rng.uniform(1, 1.8))
    lamps = np.zeros((90, 160, 3), np.float32)
    if rng.random() < 0.7:  # Night: a black sky, a lit road, and lamps.
        lit = np.clip(np.linspace(-0.6, 1.6, height), rng.uniform(0.03, 0.3), 1)[:, None]
        pixels *= (lit * np.exp(0.4 * _field(rng, image, 4)))[..., None]
        pixels *= 1 + rng.uniform(0, 0.4) * np.array([1, 0, -1], np.float32)
        for _ in range(rng.integers(3, 40)):
            colour = (4.0, rng.uniform(1, 4), rng.uniform(0.5, 4))
            spot = (int(rng.integers(160)), int(rng.normal(38, 12)))
            cv2.circle(lamps, spot, int(rng.random() < 0.25), colour, -1)
    glow = cv2.GaussianBlur(lamps, (0, 0), 0.5) + cv2.GaussianBlur(lamps, (0, 0), 3)
    pixels *= log_uniform(rng, 5, 42) / max(float(pixels.mean()), 1e-3)
    return to_uint8(pixels + 110 * cv2.resize(glow, (width, height)))


def _overexposure(rng: Generator, image: Image) -> Image:
    clipped_from = np.percentile(image[::8, ::8], rng.uniform(15, 48))
    lift = rng.uniform(0, 120) * (rng.random() < 0.5)
    return cv2.convertScaleAbs(image, alpha=(255 - lift) / max(clipped_from, 8), beta=lift)


def _blur(rng: Generator, image: Image) -> Image:
    sigma = image.shape[1] * log_uniform(rng, 0.003, 0.012)
    if rng.random() < 0.4:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    reach = max(2, round(2.5 * sigma))
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    if rng.random() < 0.4:
        cv2.circle(kernel, (reach, reach), round(0.75 * reach), 1, -1)
    else:
        cv2.ellipse(kernel, (reach, reach), (reach, 0), rng.uniform(0, 180), 0, 360, 1, 1)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def _noise(rng: Generator, image: Image) -> Image:
    kind, sigma = rng.integers(4), log_uniform(rng, 0.035, 0.2)
    if kind == 0:
        return faults.dead_pixels(rng, image, log_uniform(rng, 0.01, 0.1))
    if kind == 1:
        return faults.gaussian_noise(rng, image, sigma)
    grain = rng.standard_normal((*image.shape[:2], rng.choice([1, 3])), "f4")
    shot = np.sqrt(image.astype(np.float32) / 100) if kind == 2 else 1
    return to_uint8(image + 255 * sigma * shot * grain)


def _blockage(rng: Generator, image: Image) -> Image:
    height, width = image.shape[:2]
    share = rng.uniform(0.2, 0.95)
    if rng.random() < 0.35:
        rows = round(height * rng.uniform(share, 1))
        columns = min(width, round(share * height * width / rows))
        top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
        cover = np.zeros((height, width), np.float32)
        cover[top : top + rows, left : left + columns] = 1
    else:
        field = _field(rng, image, int(rng.integers(2, 6))) + 0.1 * _field(rng, image, 15)
        edge = np.quantile(field[::8, ::8], 1 - share)
        cover = np.clip(0.5 + (field - edge) * log_uniform(rng, 2, 40), 0, 1)
    colours = [(0, 0, 0), (20, 18, 15), (85, 62, 40), (130, 130, 130), (250, 250, 250)]
    colour = colours[rng.integers(5)] if rng.random() < 0.85 else rng.uniform(0, 200, 3)
    grain = 1 + rng.uniform(-0.1, 0.2) * _field(rng, image, int(rng.integers(3, 40)))
    dirt = np.array(colour, np.float32) * (grain[..., None] if rng.random() < 0.6 else 1)
    return to_uint8(image + cover[..., None] * (dirt - image))


GENERATORS: dict[str, Callable[[Generator, Image], Image]] = {
    "fog": _fog,
    "low_light": _low_light,
    "overexposure": _overexposure,
    "blur": _blur,
    "noise": _noise,
    "blockage": _blockage,
}


def other_camera(rng: Generator, image: Image) -> Image:
    """A fault-free frame as another camera might give it: shape, size, tone and grain."""
    full = np.array(image.shape[:2])
    extent = (full * np.minimum(1, rng.uniform([0.45, 0.6], 1.3))).astype(int).clip(1)
    top, left = (rng.uniform([0.1, 0], [0.7, 1]) * (full - extent)).astype(int)
    crop = image[top : top + extent[0], left : left + extent[1], :][:, :: rng.choice([-1, 1])]
    scale = log_uniform(rng, 320, 1000) / extent[1]
    smooth = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    size = (max(16, round(side * scale)) for side in extent[::-1])
    pixels = cv2.resize(np.ascontiguousarray(crop), tuple(size), interpolation=smooth)
    grey = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    colour = rng.uniform(0.5, 1.4) * (rng.random() > 0.06)
    pixels = cv2.addWeighted(pixels, colour, grey, 1 - colour, 0)
    if rng.random() < 0.3:
        sharpen = rng.uniform(0.5, 2)
        pixels = cv2.addWeighted(pixels, 1 + sharpen, cv2.blur(pixels, (3, 3)), -sharpen, 0)
    curve = (np.arange(256) / 255) ** np.exp(rng.normal(-0.12, 0.18)) * rng.uniform(225, 290)
    pixels = cv2.LUT(pixels, to_uint8(curve + rng.uniform(0, 12)))
    return faults.gaussian_noise(rng, pixels, rng.uniform(0, 0.012) * rng.integers(2))


def maybe_compressed(rng: Generator, image: Image) -> Image:
    if rng.random() < 0.5:
        return image
    _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 98))])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
