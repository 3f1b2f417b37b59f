"""The costly half of `eval paper`: passes of a model over frames, each cached when it ends."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from cc_monitor.arrays import Floats
from cc_monitor.evaluation.corrupting import Corruption
from cc_monitor.evaluation.metrics import Confusion
from cc_monitor.evaluation.pixels import PixelPool
from cc_monitor.files import replacing, short_hash
from cc_monitor.frames.anomaly_sets import AnomalySet
from cc_monitor.frames.datasets import Dataset
from cc_monitor.monitor import Monitor
from cc_monitor.progress import track
from cc_monitor.settings import EngineSettings


class Scorer(ExitStack):
    def __init__(self, settings: EngineSettings, cache: Path) -> None:
        super().__init__()
        self._settings, self._cache = settings, cache
        self._monitors: dict[str, Monitor] = {}

    def monitor(self, model: str) -> Monitor:
        if model not in self._monitors:
            settings = self._settings.model_dump() | {"model": model}
            self._monitors[model] = self.enter_context(Monitor(**settings))
        return self._monitors[model]

    def _cached(
        self, model: str, files: Sequence[Path], job: object, compute: Callable[[], Floats]
    ) -> Floats:
        monitor = self.monitor(model)
        states = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        path = (
            self._cache
            / f"{short_hash(monitor.model.card, monitor.engine.choice, states, job)}.npy"
        )
        if not path.is_file():
            with replacing(path) as draft:
                np.save(draft, compute())
        return np.asarray(np.load(path))

    def descriptors(self, model: str, frames: Sequence[Path], corruption: Corruption) -> Floats:
        def compute() -> Floats:
            still = self.monitor(model).process_still
            return np.stack(
                [still(corruption.read(frame)).descriptor for frame in track(frames, model)]
            )

        return self._cached(model, frames, corruption, compute)

    def mean_iou(self, model: str, data: Dataset, corruption: Corruption) -> float:
        def compute() -> Floats:
            monitor = self.monitor(model)
            classes = monitor.model.card.architecture.classes
            confusion, mapped = Confusion(len(classes.names)), data.in_terms_of(classes)
            for sample in track(data.samples, model):
                confusion.add(
                    mapped.load(sample)[1],
                    monitor.process_still(corruption.read(sample.image)).semantics,
                )
            return np.array(100 * confusion.mean_iou)

        files = [file for sample in data.samples for file in (sample.image, sample.labels)]
        return float(self._cached(model, files, ("mIoU", corruption), compute))

    def anomaly_figures(
        self, model: str, data: AnomalySet, corruption: Corruption
    ) -> dict[str, float]:
        def compute() -> Floats:
            pool = PixelPool()
            for sample in track(data.samples, model):
                labels = data.labels(sample)
                pool.add(
                    labels,
                    self.monitor(model)
                    .process_still(corruption.read(sample.image, labels == 1))
                    .uncertainty,
                )
            return np.array(list(pool.figures().values()))

        files = [file for sample in data.samples for file in (sample.image, sample.labels)]
        return dict(
            zip(
                ("AP", "FPR95"),
                self._cached(model, files, ("AP", corruption), compute).tolist(),
                strict=True,
            )
        )
