"""The same work on many recordings, here or on Ray. One that fails does not stop the rest."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from cc_monitor.backends import cuda
from cc_monitor.errors import InputError, MonitorError, first_line
from cc_monitor.monitor import Monitor
from cc_monitor.progress import track
from cc_monitor.settings import EngineSettings, StreamSettings

if TYPE_CHECKING:
    from pathlib import Path

T = TypeVar("T")
RETRIES = 3
_held: dict[str, Monitor] = {}


@dataclass(frozen=True)
class Setup:
    """A monitor, in a form that can travel to a worker."""

    engine: EngineSettings
    settings: StreamSettings

    def monitor(self) -> Monitor:
        """Each process keeps the last one that it opened."""
        if repr(self) not in _held:
            release()
            _held[repr(self)] = Monitor(**self.engine.model_dump(), **self.settings.model_dump())
        _held[repr(self)].reset()
        return _held[repr(self)]


def release() -> None:
    while _held:
        _held.popitem()[1].close()


def _attempt(task: Callable[[], T], folder: "str | Path") -> T | InputError:
    os.chdir(folder)  # Users' paths are relative to where they typed the command.
    try:
        return task()
    except InputError as error:
        return error


def _on_ray(
    tasks: Sequence[Callable[[], T]], address: str, threads: int
) -> Iterator[T | InputError]:
    if not address:  # A private instance has no reason to listen beyond this machine.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
    except ImportError:
        raise MonitorError("--engine ray needs the `ray` extra") from None
    local: dict[str, Any] = {
        "include_dashboard": False,
        "num_gpus": cuda.device_count(),
        "object_store_memory": 1 << 28,
    }
    try:
        ray.init(
            address or "local",
            log_to_driver=False,
            logging_level=logging.ERROR,
            **({} if address else local),
        )
    except (ConnectionError, ValueError) as error:
        raise MonitorError(f"Ray cannot be reached: {first_line(error)}") from None
    try:
        resources = ray.cluster_resources()
        cores = min(threads, resources["CPU"])
        # max_calls=0 keeps a worker, and its model, from one recording to the next.
        options = {"num_cpus": cores, "num_gpus": int("GPU" in resources), "max_calls": 0}
        remote = ray.remote(max_retries=RETRIES, **options)(_attempt)
        for pending in [remote.remote(task, os.getcwd()) for task in tasks]:
            try:
                yield ray.get(pending)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from None
            except ray.exceptions.RayError as error:
                yield InputError(f"its worker was lost {RETRIES + 1} times: {first_line(error)}")
    finally:
        ray.shutdown()


@dataclass(frozen=True)
class Fleet:
    engine: str = "local"
    address: str = ""

    def setup(self, engine: EngineSettings, settings: StreamSettings) -> Setup:
        """Workers with one thread each get the most from a machine's cores."""
        threads = engine.threads or int(self.engine == "ray")
        return Setup(engine.model_copy(update={"threads": threads}), settings)

    def map(self, tasks: Sequence[Callable[[], T]], setup: Setup) -> list[T | InputError]:
        """Each task's outcome, in order."""
        if self.engine == "ray":
            return list(
                track(_on_ray(tasks, self.address, setup.engine.threads), "Recordings", len(tasks))
            )
        try:
            return [_attempt(task, os.getcwd()) for task in tasks]
        finally:
            release()
