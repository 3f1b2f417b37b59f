"""A rendered country road, for the demo and for checking back ends. It needs no data."""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from cc_monitor.arrays import Floats, Image
from cc_monitor.corruptions.fields import smooth_noise, to_uint8
from cc_monitor.frames import sprites

CAMERA_HEIGHT = 1.4
HORIZON = 0.5
FOCAL = 0.85
"""In frame widths."""
ROAD_CENTRE, ROAD_HALF_WIDTH = -1.8, 3.8
FAR = 260.0
TREE_SPACING = 7.0
FOG_COLOUR = np.array([202, 206, 211], np.float32)


@cache
def _grain() -> Floats:
    rng = np.random.default_rng(1)
    octaves = [smooth_noise(rng, (512, 512), (cells, cells)) for cells in (16, 64, 200, 512)]
    return np.asarray(sum(octaves) / 2, np.float32)


def _band(offset: Floats, half_width: float, footprint: Floats) -> Floats:
    """Antialiased share of a pixel within `half_width` of a line."""
    return np.asarray(np.clip(0.5 + (half_width - np.abs(offset)) / footprint, 0, 1))[..., None]


class SyntheticDrive:
    """Renders the view from a given distance along the road; distances are in metres."""

    def __init__(self, size: tuple[int, int] = (360, 640), crate_height: float = 1.0) -> None:
        self._crate_height = crate_height
        self.size = height, width = size
        self._focal, self._horizon = FOCAL * width, round(HORIZON * height)
        rows = np.arange(height - self._horizon, dtype=np.float32)[:, None] + 0.5
        self._ahead = np.minimum(CAMERA_HEIGHT * self._focal / rows, FAR).repeat(width, 1)
        self._across = (np.arange(width, dtype=np.float32) - width / 2) * self._ahead / self._focal
        self._sky = sprites.sky((self._horizon, width))

    def _ground(self, travelled: float) -> Floats:
        along, across = self._ahead + np.float32(travelled), self._across - ROAD_CENTRE
        grain = sum(
            cv2.remap(
                _grain(), across * k, along * k % 512, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP
            )
            / (1 + self._ahead * k / 900)
            for k in (3, 45)
        )
        grain = np.asarray(grain)[..., None]
        footprint = 1.5 * self._ahead / self._focal
        ruts = np.cos(across * np.float32(3.4))[..., None]
        colour = np.array([88, 116, 52], np.float32) + grain * np.array([15, 14, 8], np.float32)
        dashes = _band(along % 12 - 6, 2, footprint * self._ahead / CAMERA_HEIGHT)
        edges = _band(np.abs(across) - ROAD_HALF_WIDTH + 0.3, 0.07, footprint)
        for cover, paint in (
            (_band(across + 0.1 * grain[..., 0], 4.4, footprint), (138, 130, 112) + 12 * grain),
            (_band(across, ROAD_HALF_WIDTH, footprint), (104, 105, 110) + 3.5 * (grain + ruts)),
            (edges + dashes * _band(across, 0.07, footprint), 222 + 9 * grain),
        ):
            colour += cover * (paint - colour)
        return colour

    def _scenery(self, travelled: float) -> Iterator[tuple[float, float, float, Floats]]:
        """Position along and across, height and sprite of all that stands by the road."""
        first = int(travelled // TREE_SPACING)
        for slot in range(first, first + int(FAR * 0.7 // TREE_SPACING)):
            rng = np.random.default_rng(slot)
            for side in (-1, 1):
                along = (slot + rng.random()) * TREE_SPACING
                across = ROAD_CENTRE + side * (9 + rng.exponential(7))
                yield along, across, rng.uniform(6, 12), sprites.tree(int(rng.integers(8)))

    def _draw(
        self, image: Floats, sprite: Floats, ahead: float, across: float, tall: float
    ) -> None:
        """Stand a premultiplied sprite on the ground."""
        pixels = self._focal / ahead
        while len(sprite) > 2 * tall * pixels and len(sprite) > 8:
            sprite = cv2.pyrDown(sprite)
        scale = tall * pixels / len(sprite)
        left = self.size[1] / 2 + across * pixels - scale * sprite.shape[1] / 2
        top = self._horizon + (CAMERA_HEIGHT - tall) * pixels
        x0, y0 = max(0, int(left)), max(0, int(top))
        x1, y1 = (
            max(0, int(end) + 1) for end in (left + scale * sprite.shape[1], top + tall * pixels)
        )
        if (window := image[y0:y1, x0:x1]).size:
            placing = np.array([[scale, 0, left - x0], [0, scale, top - y0]])
            layer = cv2.warpAffine(sprite, placing, window.shape[1::-1])
            window *= 1 - layer[..., 3:]
            window[..., :3] += layer[..., :3]
            window[..., 3:] += ahead * layer[..., 3:]

    def render(self, travelled: float, obstacle_at: float | None = None, fog: float = 0) -> Image:
        """`fog` is the extinction coefficient per metre."""
        sky = np.dstack([self._sky, np.full(self._sky.shape[:2], FAR, np.float32)])
        scene = np.vstack([sky, np.dstack([self._ground(travelled), self._ahead])])  # RGB, depth
        standing = list(self._scenery(travelled))
        if obstacle_at is not None:
            standing.append((obstacle_at, 0.9, self._crate_height, sprites.crate()))
        for along, across, tall, sprite in sorted(standing, key=lambda item: -item[0]):
            if along - travelled > 1.5:
                self._draw(scene, sprite, along - travelled, across, tall)
        clear = np.exp(-np.float32(fog + 0.0012) * scene[..., 3:])
        sensor = np.random.default_rng(int(travelled * 100)).standard_normal(clear.shape, "f4")
        return to_uint8(clear * (scene[..., :3] - FOG_COLOUR) + FOG_COLOUR + sensor)
