"""The thread that runs the networks, so that the executor is always free to take a newer frame."""

import threading
from collections import defaultdict

from cc_monitor.backends.engine import Engine
from cc_monitor.backends.graphs import Graphs
from cc_monitor.monitor import open_engine
from cc_monitor.ros.camera import Camera
from cc_monitor.settings import EngineSettings


class Worker(threading.Thread):
    def __init__(
        self, cameras: list[Camera], settings: EngineSettings, arrived: threading.Condition
    ) -> None:
        super().__init__(name="worker", daemon=True)
        self._cameras, self._settings, self._arrived = cameras, settings, arrived
        self._stopping = False
        self.engines: dict[Camera, Engine] = {}
        """Empty while the networks load."""
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self._load()
            while batch := self._next_batch():
                self._score(batch)
        except Exception as error:
            self.error = error

    def stop(self) -> None:
        with self._arrived:
            self._stopping = True
            self._arrived.notify()
        self.join(1 if self.engines else 0)

    def _load(self) -> None:
        sharing = defaultdict(list)
        for camera in self._cameras:
            model = camera.stream.model
            sharing[Graphs.of(model).key].append(camera)
        engines: dict[Camera, Engine] = {}
        for cameras in sharing.values():
            engine = open_engine([camera.stream.model for camera in cameras], self._settings)
            engines |= dict.fromkeys(cameras, engine)
        self.engines = engines

    def _next_batch(self) -> list[Camera]:
        """Whoever has waited longest, with others of the same network if it takes a batch."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._stopping or any(c.newest for c in self._cameras))
            if self._stopping:
                return []
            waiting = sorted((c for c in self._cameras if c.newest), key=lambda c: c.served_at)
        engine = self.engines[waiting[0]]
        batch = [camera for camera in waiting if self.engines[camera] is engine][: engine.batch]
        return sorted(batch, key=self._cameras.index)  # A steady order spares uploads of centres.

    def _score(self, cameras: list[Camera]) -> None:
        taken = [(camera, ready) for camera in cameras if (ready := camera.take())]
        images = [ready.frame.image for _, ready in taken]
        try:
            outputs = self.engines[cameras[0]].run(
                images, [c.stream.model.centres for c, _ in taken]
            )
        except Exception as error:
            for camera, ready in taken:
                camera.fail(ready.arrival.number, ready.message, error)
            return
        for (camera, ready), output in zip(taken, outputs, strict=True):
            try:
                camera.finish(ready, output)
            except Exception as error:
                camera.fail(ready.arrival.number, ready.message, error)
