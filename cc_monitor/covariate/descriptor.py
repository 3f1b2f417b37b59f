"""A frame's descriptor, and the detectors that a model can have on it.

The vector holds the means of the encoder's earlier layers, that of its last layer, the picture
statistics, and the mean uncertainty, in that order.
"""

from dataclasses import dataclass

import numpy as np

from cc_monitor.arrays import Floats
from cc_monitor.covariate import statistics
from cc_monitor.covariate.detectors import Detector, Gmm, Group, Knn
from cc_monitor.model_card import DescriptorName, DetectorName
from cc_monitor.model_folder import Tensors

STATISTIC_WEIGHTS = {"tone": 1.0, "grain": 0.7, "patches": 0.7}


def describe(pooled: Floats, picture_statistics: Floats, uncertainty: Floats) -> Floats:
    return np.concatenate([pooled, picture_statistics, [uncertainty.mean()]], dtype=np.float32)


@dataclass(frozen=True)
class Layout:
    length: int
    token_width: int

    @property
    def features(self) -> int:
        return self.length - statistics.COUNT - 1

    def groups(self, name: DescriptorName) -> list[Group]:
        last = Group(self.features - self.token_width, self.features, 0.3)
        if name == "paper":
            return [last._replace(weight=1)]
        groups = [Group(0, last.start, 2), last]
        for kind, count in statistics.GROUPS.items():
            start = groups[-1].stop
            groups.append(Group(start, start + count, STATISTIC_WEIGHTS[kind], 0.03))
        return groups


class MeanUncertainty:
    """The paper's baseline, which has nothing to fit."""

    def score(self, vectors: Floats) -> Floats:
        return vectors[:, -1]

    def tensors(self) -> Tensors:
        return {}


def fit_detector(name: DetectorName, vectors: Floats, groups: list[Group]) -> Detector:
    if name == "uncertainty":
        return MeanUncertainty()
    return Gmm.fit(vectors, groups) if name == "gmm" else Knn.fit(vectors, groups)


def load_detector(name: DetectorName, tensors: Tensors) -> Detector:
    if name == "uncertainty":
        return MeanUncertainty()
    return Gmm(tensors) if name == "gmm" else Knn(tensors)


def last_layer(vector: Floats, token_width: int) -> Floats:
    """What a frame shows, as a unit vector: look-alike frames have a cosine near 1."""
    (last,) = Layout(len(vector), token_width).groups("paper")
    return np.asarray(
        vector[last.start : last.stop] / np.linalg.norm(vector[last.start : last.stop])
    )
