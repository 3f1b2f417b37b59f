"""What the monitor says about one frame. Full-size arrays are computed when first read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from cc_monitor.arrays import Floats, Image, Mask
from cc_monitor.frames.geometry import Box, Geometry, smooth_classes
from cc_monitor.temporal.flags import Evidence, Flags

NOT_SCORED = 255
"""The class id outside the region of interest."""


@dataclass(frozen=True)
class Instance:
    id: int
    """The same from frame to frame, while the object is tracked."""
    box: Box
    area: int
    score: float
    on_road: bool


class Found(NamedTuple):
    label: int
    id: int
    score: float
    on_road: bool


class Coarse(NamedTuple):
    """The frame's maps at the network's resolution, upright."""

    uncertainty: Floats
    semantics: Image
    labels: Image
    threshold: float


@dataclass(frozen=True)
class Result:
    stamp_ns: int
    covariate_score: float
    covariate_outlier: bool
    flags: Flags
    evidence: Evidence = field(repr=False)
    descriptor: Floats = field(repr=False)
    place: Floats = field(repr=False)
    """The frame as a point among the fitted data."""
    found: tuple[Found, ...] = field(repr=False)
    coarse: Coarse = field(repr=False)
    geometry: Geometry = field(repr=False)

    @property
    def conditions(self) -> Mapping[str, float]:
        return self.evidence.conditions

    @property
    def mean_uncertainty(self) -> float:
        return float(self.descriptor[-1])

    @cached_property
    def uncertainty(self) -> Floats:
        return self.geometry.to_camera(self.coarse.uncertainty, cv2.INTER_LINEAR)

    @cached_property
    def semantics(self) -> Image:
        classes = smooth_classes(self.coarse.semantics.astype(np.uint8))
        return self.geometry.to_camera(classes, cv2.INTER_NEAREST_EXACT, NOT_SCORED)

    @cached_property
    def instance_mask(self) -> Image:
        ids = np.zeros(self.geometry.shape, np.uint16)
        for instance, inside in self.outlines:
            x0, y0, x1, y1 = instance.box
            np.copyto(ids[y0:y1, x0:x1], np.uint16(instance.id), where=inside)
        return ids

    @property
    def instances(self) -> list[Instance]:
        return [instance for instance, _ in self.outlines]

    @cached_property
    def outlines(self) -> list[tuple[Instance, Mask]]:
        """Each instance with its pixels, within its box."""
        if not self.found:
            return []
        labels = self.geometry.unrotate(self.coarse.labels)
        margin = np.abs(self.geometry.unrotate(self.coarse.uncertainty) - self.coarse.threshold)
        outlines = []
        for found in self.found:
            # Interpolating the signed margin puts the outline between the map's cells.
            box, inside = self.geometry.region(
                np.where(labels == found.label, margin + 1e-6, -margin)
            )
            area = int(np.count_nonzero(inside))
            outlines.append((Instance(found.id, box, area, found.score, found.on_road), inside))
        return outlines
