"""Between a camera's pixels and the network's: rotation, region of interest and size."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cc_monitor.arrays import Floats, Image, Mask

Box = tuple[int, int, int, int]
"""x0, y0, x1, y1; the ends are exclusive."""


def resize(image: Image, size: tuple[int, int]) -> Image:
    """Stretch to `size` (height, width) without aliasing.

    INTER_AREA is slow unless it halves exactly, so halve while possible and interpolate the rest.
    """
    while image.shape[0] >= 2 * size[0] and image.shape[1] >= 2 * size[1]:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        even = image[: 2 * height, : 2 * width]
        image = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size[::-1], interpolation=cv2.INTER_LINEAR)


def smooth_classes(cells: Image) -> Image:
    """A map of class ids at four times its size, with the steps of its outlines rounded off."""
    fine = cv2.resize(cells, None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    # A cell learns the label of its top left pixel, whose middle is a quarter cell off its own.
    return cv2.medianBlur(cv2.copyMakeBorder(fine[1:, 1:], 0, 1, 0, 1, cv2.BORDER_REPLICATE), 5)


@dataclass(frozen=True)
class Geometry:
    """Where the network's upright view lies in a frame of `shape` (height, width)."""

    shape: tuple[int, int]
    roi: tuple[float, ...] = (0, 0, 1, 1)
    rotate: int = 0

    @cached_property
    def box(self) -> Box:
        """The region of interest, in the camera's own pixels."""
        x0, y0, x1, y1 = self.roi
        for _ in range(self.rotate // 90):
            x0, y0, x1, y1 = y0, 1 - x1, y1, 1 - x0
        height, width = self.shape
        left, top = min(round(x0 * width), width - 1), min(round(y0 * height), height - 1)
        return left, top, max(round(x1 * width), left + 1), max(round(y1 * height), top + 1)

    def crop(self, image: Image) -> Image:
        x0, y0, x1, y1 = self.box
        return image[y0:y1, x0:x1]

    def to_network(self, image: Image, size: tuple[int, int]) -> Image:
        small = resize(self.crop(image), size[::-1] if self.rotate % 180 else size)
        return np.ascontiguousarray(np.rot90(small, -self.rotate // 90))

    def unrotate(self, upright: Image) -> Image:
        return np.ascontiguousarray(np.rot90(upright, self.rotate // 90))

    def to_camera(self, upright: Image, interpolation: int, outside: int = 0) -> Image:
        """One of the network's maps at the camera's size."""
        x0, y0, x1, y1 = self.box
        full = cv2.resize(self.unrotate(upright), (x1 - x0, y1 - y0), interpolation=interpolation)
        if full.shape[:2] == self.shape:
            return full
        margins = (y0, self.shape[0] - y1, x0, self.shape[1] - x1)
        return cv2.copyMakeBorder(full, *margins, cv2.BORDER_CONSTANT, value=(outside,))

    def region(self, signed: Floats) -> tuple[Box, Mask]:
        """Where an unrotated map is positive, at the camera's size: a tight box, and its pixels."""
        left, top, right, bottom = self.box
        scale = np.array([right - left, bottom - top]) / signed.shape[::-1]
        x, y, width, height = cv2.boundingRect((signed > 0).view(np.uint8))
        start = np.maximum(np.floor((np.array([x, y]) - 0.5) * scale), 0).astype(int)
        stop = np.ceil((np.array([x + width, y + height]) + 0.5) * scale).astype(int)
        size = np.minimum(stop, [right - left, bottom - top]) - start
        to_map = np.column_stack([np.diag(1 / scale), (start + 0.5) / scale - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        full = cv2.warpAffine(signed, to_map, size.tolist(), None, flags, cv2.BORDER_REPLICATE)
        inside = full > 0
        if not inside.any():  # In a tiny frame an object can fall between the pixels.
            inside = full == full.max()
        x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
        x0, y0 = left + int(start[0]) + x, top + int(start[1]) + y
        return (x0, y0, x0 + width, y0 + height), inside[y : y + height, x : x + width]
