"""Metrics on whole objects: SegmentMeIfYouCan's sIoU, PPV and F1, and panoptic quality."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy import sparse

from cc_monitor.arrays import Floats, Image, Mask
from cc_monitor.frames.class_lists import VOID

TAUS = np.arange(25, 76, 5) / 100


def _components(mask: Mask, smallest: int = 0) -> tuple[Image, Mask]:
    """The 8-connected components of at least that size, from 1, and the pixels of the others."""
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    large = stats[:, cv2.CC_STAT_AREA] >= smallest
    large[0] = False
    kept = (large.cumsum() * large).astype(np.int32)[numbers]
    return kept, mask & (kept == 0)


def _overlaps(truth: Image, predicted: Image) -> Floats:
    """Pixels shared by each pair of numbers. Only the background with itself is left out."""
    some = (truth > 0) | (predicted > 0)
    pairs, shape = (truth[some], predicted[some]), (int(truth.max()) + 1, int(predicted.max()) + 1)
    return np.asarray(sparse.coo_array((np.ones(len(pairs[0])), pairs), shape).toarray())


def _percent(values: list[float]) -> float:
    return 100 * float(np.mean(values)) if values else math.nan


@dataclass
class ComponentScores:
    min_predicted: int = 0
    min_true: int = 0
    siou: list[float] = field(default_factory=list)
    ppv: list[float] = field(default_factory=list)

    def add(self, labels: Image, unknown: Mask) -> None:
        predicted, _ = _components(unknown & (labels != VOID), self.min_predicted)
        truth, too_small = _components(labels == 1, self.min_true)
        predicted[too_small] = 0
        table = _overlaps(truth, predicted)
        shared, stray, sizes = table[1:, 1:], table[0, 1:], table[:, 1:].sum(0)
        self.siou += (shared.sum(1) / (table[1:].sum(1) + (shared > 0) @ stray)).tolist()
        self.ppv += (shared.sum(0)[sizes > 0] / sizes[sizes > 0]).tolist()

    def figures(self) -> dict[str, float]:
        hits = (np.array(self.siou)[:, None] >= TAUS).sum(0)
        false = (np.array(self.ppv)[:, None] < TAUS).sum(0)
        f1 = 2 * hits / np.maximum(hits + len(self.siou) + false, 1)
        return {"sIoU": _percent(self.siou), "PPV": _percent(self.ppv), "F1": _percent(f1.tolist())}


@dataclass
class PanopticQuality:
    """Of the one class "unknown". The true instances are connected components."""

    ious: list[float] = field(default_factory=list)
    errors: int = 0

    def add(self, labels: Image, instances: Image) -> None:
        truth, _ = _components(labels == 1)
        table = _overlaps(truth, np.where(labels == VOID, 0, instances))
        sizes, shared = table.sum(0)[1:], table[1:, 1:]
        iou = shared / (table[1:].sum(1, keepdims=True) + sizes - shared)
        matched = iou > 0.5
        whole = np.bincount(instances[instances > 0])[1 : len(sizes) + 1]
        false = ~matched.any(0) & (sizes > 0) & (2 * sizes >= whole)  # Mostly on void is no error.
        self.ious += iou[matched].tolist()
        self.errors += int(false.sum() + (~matched.any(1)).sum())

    @property
    def quality(self) -> float:
        count = len(self.ious) + self.errors / 2
        return 100 * sum(self.ious) / count if count else math.nan
