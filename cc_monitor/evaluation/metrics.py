"""Ranking and segmentation metrics. The unusual class is the positive one."""

from dataclasses import dataclass

import numpy as np

from cc_monitor.arrays import Floats, Image
from cc_monitor.errors import InputError


@dataclass(frozen=True)
class Curve:
    """Positives and negatives at or above each distinct score, from high to low."""

    thresholds: Floats
    hits: Floats
    false_alarms: Floats

    @classmethod
    def from_counts(cls, scores: Floats, positives: Floats, negatives: Floats) -> "Curve":
        """From counts for each of the ascending `scores`."""
        if not positives.any() or not negatives.any():
            raise InputError("the metrics need both ordinary and unusual samples")
        used = np.flatnonzero(positives + negatives)[::-1]
        return cls(scores[used], positives[used].cumsum(), negatives[used].cumsum())

    @classmethod
    def from_scores(cls, ordinary: Floats, unusual: Floats) -> "Curve":
        scores, bins = np.unique(np.concatenate([ordinary, unusual]), return_inverse=True)
        negatives, positives = (
            np.bincount(part, minlength=len(scores)) for part in np.split(bins, [len(ordinary)])
        )
        return cls.from_counts(scores, positives, negatives)

    @property
    def recall(self) -> Floats:
        return self.hits / self.hits[-1]

    @property
    def precision(self) -> Floats:
        return self.hits / (self.hits + self.false_alarms)

    @property
    def false_positive_rate(self) -> Floats:
        return self.false_alarms / self.false_alarms[-1]

    @property
    def average_precision(self) -> float:
        """Step-wise, as SegmentMeIfYouCan and Fishyscapes have it."""
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    @property
    def aupr(self) -> float:
        """By trapezoids from recall 0 and precision 1, as OpenOOD has it."""
        return _area(np.r_[0, self.recall], np.r_[1, self.precision])

    @property
    def auroc(self) -> float:
        return _area(np.r_[0, self.false_positive_rate], np.r_[0, self.recall])

    @property
    def fpr95(self) -> float:
        return float(self.false_positive_rate[np.argmax(self.recall >= 0.95)])

    @property
    def best_f1_threshold(self) -> float:
        f1 = self.hits / (self.hits + self.false_alarms + self.hits[-1])
        return float(self.thresholds[f1.argmax()])


def _area(x: Floats, y: Floats) -> float:
    return float(np.diff(x) @ (y[1:] + y[:-1]) / 2)


def frame_metrics(ordinary: Floats, unusual: Floats) -> dict[str, float]:
    """OpenOOD's four figures, in percent."""
    curve = Curve.from_scores(ordinary, unusual)
    return {
        "FPR@95": 100 * curve.fpr95,
        "AUROC": 100 * curve.auroc,
        "AUPR-In": 100 * Curve.from_scores(-unusual, -ordinary).aupr,
        "AUPR-Out": 100 * curve.aupr,
    }


class Confusion:
    """One matrix for a whole set. Pixels whose truth is no class are left out."""

    def __init__(self, classes: int) -> None:
        self._counts = np.zeros((classes, classes), np.int64)

    def add(self, truth: Image, predicted: Image) -> None:
        classes = len(self._counts)
        known = truth < classes
        pairs = truth[known].astype(np.int32) * classes + predicted[known]
        self._counts += np.bincount(pairs, minlength=classes**2).reshape(classes, classes)

    @property
    def iou(self) -> Floats:
        """NaN for a class that is neither present nor predicted."""
        both = self._counts.diagonal()
        either = self._counts.sum(0) + self._counts.sum(1) - both
        return np.divide(both, either, out=np.full(len(both), np.nan), where=either > 0)

    @property
    def mean_iou(self) -> float:
        return float(np.nanmean(self.iou))
