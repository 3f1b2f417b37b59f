"""Unknown objects in one frame, at the resolution of the network's maps."""

from typing import NamedTuple

import cv2
import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.metrics import pairwise_distances_argmin

from cc_monitor.arrays import Floats, Image, Mask
from cc_monitor.frames.geometry import Box
from cc_monitor.model_card import Thresholds

MAX_INSTANCES = 64
MIN_CELLS = 6
MIN_CLUSTER_CELLS = 80
MAX_SAMPLES = 400
MIN_CLUSTER_SHARE = 0.12
EDGE = 0.03
"""A sliver this thin along the border is an artefact of the border."""
BONNET = 0.16
"""What rises from the bottom edge by no more than this share of the height is the car itself."""


class Blob(NamedTuple):
    label: int
    box: Box
    cells: int
    score: float
    on_road: bool


def _cluster(embeddings: Floats, radius: float) -> Image:
    """DBSCAN on a sample. Each pixel joins the nearest cluster, which keeps outlines whole."""
    sample = embeddings[:: len(embeddings) // MAX_SAMPLES + 1]
    labels = DBSCAN(radius, min_samples=max(5, len(sample) // 25), algorithm="brute").fit_predict(
        sample
    )
    large = np.flatnonzero(np.bincount(labels + 1)[1:] >= MIN_CLUSTER_SHARE * len(sample))
    if len(large) < 2:
        return np.zeros(len(embeddings), np.int32)
    means = np.stack([sample[labels == label].mean(0) for label in large])
    return pairwise_distances_argmin(embeddings, means)


def _label(unknown: Mask, embedding: Floats, radius: float, min_cells: int) -> tuple[Image, int]:
    """Connected regions, the largest first, each split where it holds several objects."""
    _, regions, stats, _ = cv2.connectedComponentsWithStats(unknown.view(np.uint8))
    labels, count = np.zeros(unknown.shape, np.uint8), 0
    areas = stats[1:, cv2.CC_STAT_AREA]
    for rank, region in enumerate(np.argsort(-areas)[:MAX_INSTANCES] + 1):
        x, y, width, height, area = stats[region]
        if area < min_cells:
            break
        window = np.s_[y : y + height, x : x + width]
        inside = regions[window] == region
        # Only the largest few are clustered, which bounds the time that a frame can take.
        splittable = area >= 2 * MIN_CLUSTER_CELLS and rank < 6
        parts = _cluster(embedding[window][inside], radius) if splittable else np.zeros(1, int)
        labels[window][inside] = count + 1 + parts
        count += int(parts.max()) + 1
    return labels, count


def _is_vehicle_or_border(box: Box, shape: tuple[int, ...]) -> bool:
    x0, y0, x1, y1 = np.divide(box, (shape[1], shape[0]) * 2)
    return bool((y1 == 1 and y0 > 1 - BONNET) or min(x1, y1, 1 - x0) <= EDGE)


def _touches_road(box: Box, road: Mask) -> bool:
    """Whether ground shows round the object's foot. One that fills the view hides its ground."""
    x0, y0, x1, y1 = box
    height, width = road.shape
    if y1 >= 0.9 * height and x0 < 0.65 * width and x1 > 0.35 * width:
        return True
    reach = max(3, (y1 - y0) // 5)
    foot = road[max(y1 - reach, 0) : y1 + reach, max(x0 - reach, 0) : x1 + reach]
    return bool(foot.mean() >= 0.08)


def find_blobs(
    uncertainty: Floats,
    embedding: Floats,
    road: Mask,
    thresholds: Thresholds,
    min_cells: int,
) -> tuple[Image, list[Blob]]:
    """A map of labels, and the objects among them."""
    unknown = uncertainty > thresholds.pixel
    min_cells = max(min_cells, MIN_CELLS)
    labels, count = _label(unknown, embedding, thresholds.cluster_radius, min_cells)
    blobs = []
    for label in range(1, count + 1):
        inside = labels == label
        x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
        box, values = (x, y, x + width, y + height), np.sort(uncertainty[inside])
        if len(values) >= min_cells and not _is_vehicle_or_border(box, labels.shape):
            score = float(values[len(values) // 2 :].mean())
            blobs.append(Blob(label, box, len(values), score, _touches_road(box, road)))
    return labels, blobs
