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
from cc_monitor.settings import CONDITIONS

STATISTIC_WEIGHTS = {"tone": 1.0, "chroma": 0.7, "grain": 0.2, "patches": 0.5}
LEARNT = tuple(name for name in CONDITIONS if name != "frozen")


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
        groups = [Group(0, last.start, 3), last]
        for kind, count in statistics.GROUPS.items():
            start = groups[-1].stop
            groups.append(Group(start, start + count, STATISTIC_WEIGHTS[kind], 0.03))
        return [*groups, Group(self.length, self.length + len(LEARNT))]


class MeanUncertainty:
    """The paper's baseline, which has nothing to fit."""

    def score(self, vectors: Floats) -> Floats:
        return vectors[:, -1]

    def tensors(self) -> Tensors:
        return {}


def _extended(vectors: Floats, directions: Floats) -> Floats:
    return np.hstack([vectors, vectors @ directions.T])


@dataclass(frozen=True)
class Probed:
    """A detector that also sees the conditions' logits, after the descriptor's last column.

    A small step towards fog is lost among all the ways in which ordinary frames differ.
    """

    detector: Detector
    directions: Floats

    def score(self, vectors: Floats) -> Floats:
        return self.detector.score(_extended(vectors, self.directions))

    def tensors(self) -> Tensors:
        return self.detector.tensors() | {"directions": self.directions}


def fit_detector(
    name: DetectorName, vectors: Floats, groups: list[Group], probes: Tensors
) -> Detector:
    if name == "uncertainty":
        return MeanUncertainty()
    fit, directions = Gmm.fit if name == "gmm" else Knn.fit, probes["weights"]
    return Probed(fit(_extended(vectors, directions), groups), directions)


def load_detector(name: DetectorName, tensors: Tensors) -> Detector:
    if name == "uncertainty":
        return MeanUncertainty()
    return Probed(Gmm(tensors) if name == "gmm" else Knn(tensors), tensors["directions"])


def last_layer(vector: Floats, token_width: int) -> Floats:
    """What a frame shows, as a unit vector: look-alike frames have a cosine near 1."""
    (last,) = Layout(len(vector), token_width).groups("paper")
    return np.asarray(
        vector[last.start : last.stop] / np.linalg.norm(vector[last.start : last.stop])
    )
