"""Running ordinary frames through a network, to learn from what comes out."""

from contextlib import ExitStack, closing

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from cc_monitor.arrays import Floats
from cc_monitor.backends.base import NetworkOutput
from cc_monitor.backends.engine import Engine
from cc_monitor.backends.graphs import Graphs
from cc_monitor.covariate.descriptor import describe
from cc_monitor.errors import BackendError
from cc_monitor.settings import EngineSettings
from cc_monitor.stream import Prepared


class Describer(ExitStack):
    """int8 moves the features, so where it runs, it takes turns with float.

    One reference then covers both, and a model fitted on one back end runs on any other.
    """

    def __init__(self, graphs: Graphs, settings: EngineSettings) -> None:
        super().__init__()
        engines = [Engine(graphs, settings, graphs.architecture.int8)]
        self.int8 = engines[0].choice.precision == "int8"
        if self.int8:
            engines.append(Engine(graphs, settings))
        self._engines = [self.enter_context(closing(engine)) for engine in engines]
        self._rng = np.random.default_rng(0)

    def __call__(self, frame: Prepared, centres: Floats) -> tuple[NetworkOutput, Floats, Floats]:
        """The network's output, the frame's descriptor, and its tokens."""
        # At random, since strict turns would give each of two cameras a single precision.
        engine = self._engines[self._rng.integers(len(self._engines))]
        (output,) = engine.run([frame.image], [centres], tokens=True)
        vector = describe(output.pooled, frame.statistics, output.uncertainty)
        if output.tokens is None or not np.isfinite(vector).all():
            raise BackendError("the network gave NaN or infinity; try --precision fp32")
        return output, vector, output.tokens


def token_centres(tokens: Floats, most: int) -> Floats:
    """Unit k-means centres, as FP16."""
    unit = normalize(tokens.astype(np.float32), copy=False)
    count = min(most, len(np.unique(unit[:, 0])) // 4 + 1)
    means = KMeans(count, init="random", n_init=1, max_iter=12, random_state=0, copy_x=False).fit(
        unit
    )
    return np.asarray(normalize(means.cluster_centers_), np.float16)
