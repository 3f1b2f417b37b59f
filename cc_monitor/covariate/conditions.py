"""Named conditions: a logistic probe for each, on the frame's descriptor."""

import numpy as np

from cc_monitor.arrays import Floats, Image
from cc_monitor.covariate import statistics
from cc_monitor.covariate.descriptor import LEARNT, Layout
from cc_monitor.model_folder import Tensors

# Real fog is often thinner than rendered fog. The other probes lean towards silence.
POSITIVE_WEIGHT = {"fog": 8.0, "noise": 1.0}


def fit_probes(vectors: Floats, labels: Image, layout: Layout) -> Tensors:
    """`labels` index LEARNT; any other value is a clean frame."""
    from sklearn.linear_model import LogisticRegression

    # Early layers and grain statistics tell cameras apart, and take gravel for noise.
    deep = max(layout.features - 2 * layout.token_width, 0)
    columns = slice(deep, layout.features + statistics.GROUPS["tone"])
    centre, spread = vectors[:, columns].mean(0), vectors[:, columns].std(0) + 1e-6
    weights, biases = np.zeros((len(LEARNT), layout.length)), np.zeros(len(LEARNT))
    for number, name in enumerate(LEARNT):
        balance = {False: 1, True: POSITIVE_WEIGHT.get(name, 2.0)}
        probe = LogisticRegression(C=0.01, max_iter=500, class_weight=balance)
        probe.fit((vectors[:, columns] - centre) / spread, labels == number)
        weights[number, columns] = probe.coef_[0] / spread
        biases[number] = probe.intercept_[0] - weights[number, columns] @ centre
    return {"weights": weights.astype(np.float32), "biases": biases.astype(np.float32)}


def condition_levels(probes: Tensors, vectors: Floats) -> Floats:
    """In [0, 1], with LEARNT along the last axis."""
    return 0.5 + 0.5 * np.tanh((vectors @ probes["weights"].T + probes["biases"]) / 2)
