"""One camera in the node: its newest frame, its stream and its outputs."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from cc_monitor.arrays import Image
from cc_monitor.backends.base import NetworkOutput
from cc_monitor.errors import FrameError, MonitorError, first_line
from cc_monitor.frames.messages import RAW_TYPE, Loader, MessageDecoder, frame_id_of, stamp_of
from cc_monitor.frames.typestore import typestore
from cc_monitor.model_folder import load_model
from cc_monitor.outputs import topics
from cc_monitor.outputs.rows import scored_row, unscored_row
from cc_monitor.ros.health import Health
from cc_monitor.ros.publishers import Publishers
from cc_monitor.ros.subscription import CameraSubscription
from cc_monitor.settings import CameraSettings
from cc_monitor.stream import Prepared, Stream

log = logging.getLogger(__name__)


class Arrival(NamedTuple):
    number: int
    at: float
    unpack: Callable[[], tuple[Any, Loader]]


class Ready(NamedTuple):
    arrival: Arrival
    message: Any
    rgb: Image
    frame: Prepared


class Camera:
    """The executor's thread calls `receive`; the worker's calls `take` and `finish`."""

    def __init__(
        self,
        node: Any,
        name: str,
        topic: str,
        settings: CameraSettings,
        arrived: threading.Condition,
    ) -> None:
        self.name, self.settings = name, settings
        self.stream = Stream(load_model(settings.model), settings)
        self.subscription = CameraSubscription(node, topic, settings.reliability, self.receive)
        self.publishers = Publishers(node, name)
        self.health = Health()
        self.enabled, self.wants_reset = True, False
        self.newest: Arrival | None = None
        self.served_at = 0.0
        self._arrived, self._due = arrived, 0.0
        self._decoder = MessageDecoder(settings.bit_depth)

    @property
    def patience(self) -> float:
        return self.settings.stale_after + (
            1 / self.settings.max_rate if self.settings.max_rate else 0
        )

    def receive(self, kind: str, data: bytes) -> None:
        self.health.received += 1
        if kind == RAW_TYPE:  # Deserialised only if it is scored.
            self._offer(lambda: self._unpack(kind, data)[0])
            return
        try:
            for unpacked in self._unpack(kind, data):
                self._offer(partial(lambda known: known, unpacked))
        except FrameError as error:
            self.fail(self.health.received - 1, None, error)

    def _unpack(self, kind: str, data: bytes) -> list[tuple[Any, Loader]]:
        try:
            message = typestore().deserialize_cdr(data, kind)
        except Exception as error:  # rosbags raises whatever its generated code runs into.
            raise FrameError(f"the message is damaged: {first_line(error)}") from None
        return self._decoder.feed(message)

    def _offer(self, unpack: Callable[[], tuple[Any, Loader]]) -> None:
        now, rate = time.monotonic(), self.settings.max_rate
        with self._arrived:
            if not self.enabled or now < self._due:
                self.health.dropped += 1
                return
            # Half a period of slack keeps jitter from lowering the rate.
            self._due = max(self._due + 1 / rate, now + 0.5 / rate) if rate else 0
            self.health.dropped += self.newest is not None
            self.newest = Arrival(self.health.received - 1, now, unpack)
            self._arrived.notify()

    def take(self) -> Ready | None:
        """The newest frame, ready for the network; None if it is broken."""
        with self._arrived:
            arrival, self.newest, self.served_at = self.newest, None, time.monotonic()
        assert arrival
        if self.wants_reset:
            self.wants_reset = False
            self.stream.reset()
        message = None
        try:
            message, load = arrival.unpack()
            rgb = load()
            return Ready(arrival, message, rgb, self.stream.prepare(rgb))
        except Exception as error:
            self.fail(arrival.number, message, error)
            return None

    def finish(self, ready: Ready, output: NetworkOutput) -> None:
        stamp_ns = stamp_of(ready.message)
        result = self.stream.judge(ready.frame, output, stamp_ns)
        row = scored_row(ready.arrival.number, stamp_ns, self.subscription.topic, result)
        head, health = topics.header(stamp_ns, frame_id_of(ready.message)), self.health
        health.scored_at = time.monotonic()  # First, so that no fail-safe follows the real flag.
        self.publishers.publish(
            topics.Scored(self.name, head, ready.rgb, result, row, self.settings.output_scale)
        )
        if result.flags != health.flags:
            log.info("%s: %s", self.name, ", ".join(result.flags.causes) or "clear")
        health.scored, health.flags = health.scored + 1, result.flags
        health.latency = time.monotonic() - ready.arrival.at

    def fail(self, number: int, message: Any, error: Exception) -> None:
        health, expected = self.health, isinstance(error, MonitorError)
        if not health.is_failing(self.patience):
            log.warning("%s: frame not scored: %s", self.name, error, exc_info=not expected)
        health.failed, health.failed_at, health.problem = (
            health.failed + 1,
            time.monotonic(),
            first_line(error),
        )
        stamp_ns, frame_id = (stamp_of(message), frame_id_of(message)) if message else (0, "")
        row = unscored_row(number, stamp_ns, self.subscription.topic, health.problem)
        self.publishers.send(
            "status", topics.unscored_status(self.name, topics.header(stamp_ns, frame_id), row)
        )
