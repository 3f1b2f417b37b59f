"""Pixel scores pooled over a data set, in constant memory."""

import numpy as np

from cc_monitor.arrays import Floats, Image
from cc_monitor.evaluation.metrics import Curve

# A float's bits rise with its value, so its leading ones make bins of equal relative width.
DROPPED_BITS = 11
BINS = int(np.float32(1).view(np.int32) >> DROPPED_BITS) + 1


class PixelPool:
    def __init__(self) -> None:
        self._counts = np.zeros((2, BINS), np.int64)

    def add(self, labels: Image, scores: Floats) -> None:
        """`scores` in [0, 1]; labels other than 0 and 1 are ignored."""
        bins = np.ascontiguousarray(scores, np.float32).view(np.int32) >> DROPPED_BITS
        for label, counts in enumerate(self._counts):
            counts += np.bincount(bins[labels == label], minlength=BINS)

    def curve(self) -> Curve:
        scores = (np.arange(BINS, dtype=np.int32) << DROPPED_BITS).view(np.float32)
        return Curve.from_counts(scores, self._counts[1], self._counts[0])

    def figures(self) -> dict[str, float]:
        curve = self.curve()
        return {"AP": 100 * curve.average_precision, "FPR95": 100 * curve.fpr95}
