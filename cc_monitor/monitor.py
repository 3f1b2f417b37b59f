"""The monitor: a network and one stream through it. It needs no ROS."""

import time
from pathlib import Path
from typing import Any

from cc_monitor.arrays import Image
from cc_monitor.backends.engine import Engine
from cc_monitor.backends.graphs import Graphs
from cc_monitor.model_folder import Model, load_model
from cc_monitor.result import Result
from cc_monitor.settings import EngineSettings, StreamSettings, validated
from cc_monitor.stream import Stream


def open_engine(models: list[Model], settings: EngineSettings) -> Engine:
    """One engine for the cameras whose `models` have the same graph."""
    graphs = Graphs.of(models[0])
    return Engine(graphs, settings, all(model.card.covariate.int8 for model in models), len(models))


class Monitor:
    """Follows one stream. Further keywords are the settings in docs/settings.md."""

    def __init__(
        self, model: str | Path = "balanced", backend: str = "auto", **settings: Any
    ) -> None:
        of_engine = {
            name: settings.pop(name) for name in {*settings} & {*EngineSettings.model_fields}
        }
        engine_settings = validated(EngineSettings, {"backend": backend, **of_engine})
        self.model = load_model(model)
        self.stream = Stream(self.model, validated(StreamSettings, settings))
        self.engine = open_engine([self.model], engine_settings)

    @property
    def backend(self) -> str:
        return self.engine.choice.backend

    @property
    def precision(self) -> str:
        return self.engine.choice.precision

    def process(self, rgb: Image, stamp_ns: int | None = None) -> Result:
        """Score a uint8 H x W x 3 frame of any size. Without a stamp, the steady clock is used."""
        stamp_ns = time.monotonic_ns() if stamp_ns is None else int(stamp_ns)
        frame = self.stream.prepare(rgb)
        (output,) = self.engine.run([frame.image], [self.model.centres])
        return self.stream.judge(frame, output, stamp_ns)

    def process_still(self, rgb: Image) -> Result:
        """Score a picture that belongs to no stream."""
        self.reset()
        return self.process(rgb)

    def reset(self) -> None:
        """Forget the stream: tracks, smoothing and time."""
        self.stream.reset()

    def close(self) -> None:
        self.engine.close()

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
