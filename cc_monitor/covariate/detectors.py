"""Frame-level scores from feature vectors, as in the paper's Eq. 8 and 9; higher is more unusual.

They work on any encoder's vectors: `Gmm.fit(ordinary).score(new)`, both of shape N x D.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cc_monitor.arrays import Floats
from cc_monitor.errors import InputError
from cc_monitor.model_folder import Tensors, prefixed, section

MIN_VECTORS = 8
MAX_AXES = 64
RIDGE = 0.02


class Detector(Protocol):
    def score(self, vectors: Floats) -> Floats: ...

    def tensors(self) -> Tensors: ...


class Group(NamedTuple):
    """Columns that are modelled together."""

    start: int
    stop: int
    weight: float = 1.0
    floor: float = 0.0
    """Added to each column's spread, so that one which never varied is not infinitely sharp."""


def _checked(vectors: Floats) -> Floats:
    vectors = np.asarray(vectors, np.float32)
    if vectors.ndim != 2 or len(vectors) < MIN_VECTORS or not np.isfinite(vectors).all():
        raise InputError(f"a detector needs an N x D array of finite numbers, N >= {MIN_VECTORS}")
    return vectors


def _fit_mixture(vectors: Floats, floor: float) -> Tensors:
    """Full covariances along the main axes, and one shared variance across all the others."""
    from sklearn.mixture import GaussianMixture
    from sklearn.utils.extmath import randomized_svd

    count, width = vectors.shape
    centre, spread = vectors.mean(0), vectors.std(0)
    spread = spread + floor + 1e-3 * spread.mean() + 1e-6
    scaled = (vectors - centre) / spread
    axes = randomized_svd(scaled, min(MAX_AXES, count // 3, width), random_state=0)[2]
    axes = axes.astype(np.float16)
    along = (scaled @ axes.T).astype(np.float64)
    rest = np.square(scaled - along @ axes).sum(1).mean() / max(width - len(axes), 1)
    sizes = [size for size in (1, 2, 4) if size == 1 or count >= 4 * size * len(axes)]
    candidates = (
        GaussianMixture(size, reg_covar=RIDGE, random_state=0).fit(along) for size in sizes
    )
    mixture = min(candidates, key=lambda candidate: candidate.bic(along))
    whiteners = mixture.precisions_cholesky_
    log_volume = -np.log(np.diagonal(whiteners, axis1=1, axis2=2)).sum(1)
    log_volume += (width - len(axes)) / 2 * np.log(rest + RIDGE) + width / 2 * np.log(2 * np.pi)
    return {
        "centre": centre,
        "spread": spread,
        "axes": axes,
        "means": mixture.means_.astype(np.float32),
        "whiteners": whiteners.astype(np.float32),
        "constants": log_volume - np.log(mixture.weights_),
        "rest": np.array([rest + RIDGE]),
    }


def _negative_log_likelihood(mixture: Tensors, vectors: Floats, tempered: bool) -> Floats:
    width = vectors.shape[1]
    scaled = (vectors - mixture["centre"]) / mixture["spread"]
    along = scaled @ mixture["axes"].T
    across = np.square(scaled - along @ mixture["axes"]).sum(1) / mixture["rest"]
    squared = np.square((along - mixture["means"][:, None]) @ mixture["whiteners"]).sum(2) + across
    if (
        tempered
    ):  # Beyond the typical radius a Gaussian widens to fit, so distance counts as its log.
        squared = np.minimum(squared, width) + width * np.log(np.maximum(squared / width, 1))
    total = -np.logaddexp.reduce(-squared / 2 - mixture["constants"][:, None], axis=0)
    return total / width if tempered else total + np.log(mixture["spread"]).sum()


class Gmm:
    """-ln p(z) under a Gaussian mixture.

    With `groups`, each has a mixture of its own with widened tails, and the score is the weighted
    sum of their -ln p per dimension. So three statistics can be heard beside 1,500 features.
    """

    def __init__(self, tensors: Tensors) -> None:
        self._tensors = tensors
        self._groups = [
            (slice(int(start), int(stop)), weight, section(tensors, str(number)))
            for number, (start, stop, weight, _) in enumerate(tensors["groups"])
        ]
        for _, _, mixture in self._groups:
            mixture["axes"] = mixture["axes"].astype(np.float32)

    @classmethod
    def fit(cls, vectors: Floats, groups: Sequence[Group] = ()) -> "Gmm":
        vectors = _checked(vectors)
        groups = groups or [Group(0, vectors.shape[1])]
        tensors = {"groups": np.array(groups, np.float64)}
        for number, group in enumerate(groups):
            mixture = _fit_mixture(vectors[:, group.start : group.stop], group.floor)
            tensors |= prefixed(mixture, str(number))
        return cls(tensors)

    def score(self, vectors: Floats) -> Floats:
        vectors, tempered = np.asarray(vectors, np.float32), len(self._groups) > 1
        scores = [
            weight * _negative_log_likelihood(mixture, vectors[:, columns], tempered)
            for columns, weight, mixture in self._groups
        ]
        return np.sum(scores, 0)

    def tensors(self) -> Tensors:
        return self._tensors


@dataclass(frozen=True)
class Knn:
    """Squared distance to the k-th nearest ordinary vector; with fewer, to the farthest."""

    stored: Tensors

    @classmethod
    def fit(cls, vectors: Floats, groups: Sequence[Group] = (), k: int = 50) -> "Knn":
        """With `groups`, columns are standardised so that each group counts by its weight."""
        vectors = _checked(vectors)
        scale = np.full(vectors.shape[1], not groups, np.float32)
        for start, stop, weight, floor in groups:
            # One group alone is the paper's recipe, which scales nothing.
            spread = vectors[:, start:stop].std(0) + floor + 1e-6
            scale[start:stop] = np.sqrt(weight / (stop - start)) / spread if groups[1:] else 1
        centre = vectors.mean(0)
        bank = (vectors - centre) * scale
        lengths, rank = np.square(bank).sum(1), np.array([min(k, len(bank)) - 1])
        return cls(
            {"centre": centre, "scale": scale, "bank": bank, "lengths": lengths, "rank": rank}
        )

    def score(self, vectors: Floats) -> Floats:
        stored, rank = self.stored, int(self.stored["rank"][0])
        queries = (np.asarray(vectors, np.float32) - stored["centre"]) * stored["scale"]
        scores = []
        for block in np.array_split(queries, len(queries) // 512 + 1):
            partial = stored["lengths"] - 2 * block @ stored["bank"].T
            scores.append(np.partition(partial, rank)[:, rank] + np.square(block).sum(1))
        return np.concatenate(scores)

    def tensors(self) -> Tensors:
        return self.stored
