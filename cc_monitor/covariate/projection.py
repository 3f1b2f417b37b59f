"""Frames as points in two dimensions, to show a drive among the fitted data."""

import numpy as np

from cc_monitor.arrays import Floats
from cc_monitor.covariate.descriptor import Layout
from cc_monitor.model_folder import Tensors

MAX_POINTS = 2000


def fit_map(vectors: Floats, layout: Layout) -> Tensors:
    """The two main axes of the standardised encoder features, and a sample of points on them."""
    from sklearn.utils.extmath import randomized_svd

    features = vectors[:, : layout.features]
    centre, spread = features.mean(0), features.std(0) + 1e-6
    axes = randomized_svd((features - centre) / spread, 2, random_state=0)[2] / spread
    tensors = {"centre": centre, "axes": axes.astype(np.float32)}
    return tensors | {"points": project(tensors, vectors[:: len(vectors) // MAX_POINTS + 1])}


def project(tensors: Tensors, vectors: Floats) -> Floats:
    centre = tensors["centre"]
    return np.asarray((vectors[..., : len(centre)] - centre) @ tensors["axes"].T)
