"""Plain picture statistics. They see what a pooled encoder is trained to ignore."""

from functools import lru_cache

import cv2
import numpy as np

from cc_monitor.arrays import Floats, Image

BANDS = 4
TILE, TILES = 12, (6, 8)
THUMBNAIL = (128, 72)
GROUPS = {"tone": 6 * BANDS, "chroma": 3, "grain": 5, "patches": 3}
COUNT = sum(GROUPS.values())


def _tone(grey: Image, darkest: Image, brightest: Image) -> Floats:
    """For each band from sky to road: level, dark and bright end, colour, and two contrasts."""
    level = grey.astype(np.float32)
    fine = np.abs(cv2.Laplacian(level, -1))
    coarse = np.abs(level - cv2.blur(level, (9, 9)))
    means = [
        layer.reshape(BANDS, -1).mean(1) for layer in (level, brightest - darkest, fine, coarse)
    ]
    ends = [
        np.sort(layer.reshape(BANDS, -1), kind="stable")[:, round(share * layer.size / BANDS)]
        for layer, share in ((darkest, 0.03), (brightest, 0.97))
    ]
    offsets = np.array([8, 4, 0.5, 0.5, 8, 8])[:, None]
    return np.log(np.stack(means + ends) + offsets).ravel()


@lru_cache(maxsize=32)
def _tile_index(height: int, width: int) -> tuple[Image, Image]:
    rows, columns = (
        np.linspace(0, extent - TILE, count + 2).astype(int)[1:-1, None] + np.arange(TILE)
        for extent, count in zip((height, width), TILES, strict=True)
    )
    return rows.ravel().clip(0, height - 1)[:, None], columns.ravel().clip(0, width - 1)


def _grain(frame: Image, small_grey: Image) -> Floats:
    """Noise in tiles at the camera's own resolution, where no resizing has averaged it away."""
    rows, columns = _tile_index(*frame.shape[:2])
    red, green, blue = cv2.split(frame[rows, columns].astype(np.float32))
    figures = []
    for channel in (red + blue - 2 * green, green):
        tiles = channel.reshape(TILES[0], TILE, TILES[1], TILE)
        energy = np.abs(np.diff(np.diff(tiles, axis=1), axis=3)).mean((1, 3)).ravel()
        figures += list(np.log(np.sort(energy)[[9, 24, 38]] + 0.15))
    # Blur: how much of the strongest edges' step is made within one pixel, each way.
    sample = small_grey.astype(np.int16)
    for lines in (sample[::6], sample[:, ::8].T):
        near, far = (np.abs(lines[:, gap:] - lines[:, :-gap]).astype(np.float32) for gap in (1, 6))
        figures.append(np.log((np.square(near).mean() + 0.01) / (np.square(far).mean() + 0.2)))
    return np.array(figures)


def _patches(grey: Image, darkest: Image, brightest: Image) -> Floats:
    """Shares of solid white, black and featureless ground: local faults that no mean shows."""
    block = np.ones((5, 5), np.uint8)
    white = cv2.erode(darkest, block) >= 250
    black = cv2.dilate(brightest, block) <= 3
    flat = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, block) <= 1
    ground = slice(len(grey) * 2 // 5, None)  # A sky may be any of these.
    return np.sqrt([share[ground].mean() for share in (white, black, flat)])


def picture_statistics(frame: Image, small: Image) -> Floats:
    """COUNT numbers in the order of GROUPS, from a frame and its copy at the network's size."""
    half = cv2.resize(small, (2 * THUMBNAIL[0], 2 * THUMBNAIL[1]))
    thumbnail = cv2.resize(half, THUMBNAIL, interpolation=cv2.INTER_AREA)
    red, green, blue = cv2.split(thumbnail)
    layers = (
        cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY),
        cv2.min(red, cv2.min(green, blue)),
        cv2.max(red, cv2.max(green, blue)),
    )
    grain = _grain(frame, cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))
    return np.concatenate([_tone(*layers), grain, _patches(*layers)]).astype(np.float32)
