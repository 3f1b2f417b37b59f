"""The `cc_monitor` node. All of this runs on a single-threaded executor."""

import logging
import threading
import time
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from cc_monitor.outputs import topics
from cc_monitor.rig import NODE_NAME, Rig
from cc_monitor.ros.camera import Camera
from cc_monitor.ros.diagnosis import details, verdict
from cc_monitor.ros.parameters import declare_rig
from cc_monitor.ros.session import log_through, message_class
from cc_monitor.ros.worker import Worker

log = logging.getLogger(__name__)
REMINDER_SECONDS = 30


class MonitorNode(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(NODE_NAME, automatically_declare_parameters_from_overrides=True)
        log_through(self)
        rig, arrived = declare_rig(self, self._retune), threading.Condition()
        self._cameras = [Camera(self, n, rig.topic(n), s, arrived) for n, s in rig.cameras.items()]
        for camera in self._cameras:
            log.info("%s on %s: %s", camera.name, camera.subscription.topic, camera.settings)
            if not camera.stream.model.fitted:
                log.info(
                    "%s: the model is not fitted, so domain_shift is never raised.", camera.name
                )
        self._warned: dict[Camera, tuple[str, float]] = {}
        self._diagnostics = self.create_publisher(
            message_class(topics.DIAGNOSTICS), "/diagnostics", 10
        )
        self.create_service(Trigger, "~/reset", self._reset)
        self.create_service(SetBool, "~/enable", self._enable)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # Simulated time may stand still.
        self.create_timer(0.1, self._watch, clock=steady)
        self.create_timer(1.0, self._diagnose, clock=steady)
        self._worker = Worker(self._cameras, rig.node, arrived)
        self._worker.start()

    def close(self) -> None:
        self._worker.stop()
        for camera in self._cameras:
            camera.publishers.close()
        self.destroy_node()

    def _retune(self, rig: Rig) -> None:
        for camera in self._cameras:
            camera.settings = camera.stream.settings = rig.cameras[camera.name]

    def _watch(self) -> None:
        if self._worker.error:
            raise self._worker.error
        for camera in self._cameras:
            if self._worker.engines:
                camera.subscription.refresh()
            if camera.health.is_stale(camera.patience):
                camera.publishers.send("corner_case", topics.flag(True))

    def _diagnose(self) -> None:
        entries = []
        for camera in self._cameras:
            engine = self._worker.engines.get(camera)
            level, message = verdict(camera, engine)
            if level < topics.ERROR:
                self._warned.pop(camera, None)
            elif engine and camera.health.is_stale(camera.patience):
                self._warn(camera, message)
            name = f"{self.get_fully_qualified_name().lstrip('/')}: {camera.name}"
            values = details(camera, engine, scoring=level < topics.ERROR)
            entries.append(topics.status(level, name, message, camera.name, values))
        head = topics.header(self.get_clock().now().nanoseconds, "")
        self._diagnostics.publish(topics.serialised(topics.diagnostics(head, entries)))

    def _warn(self, camera: Camera, message: str) -> None:
        last, at = self._warned.get(camera, ("", 0))
        if message != last or time.monotonic() - at > REMINDER_SECONDS:
            self._warned[camera] = (message, time.monotonic())
            log.warning("%s: %s", camera.name, message)

    def _reset(self, _: Any, response: Any) -> Any:
        for camera in self._cameras:
            camera.wants_reset = True
        response.success, response.message = True, "tracks and flags start anew"
        return response

    def _enable(self, request: Any, response: Any) -> Any:
        for camera in self._cameras:
            camera.wants_reset |= camera.enabled != request.data
            camera.enabled = request.data
        response.success, response.message = True, "enabled" if request.data else "disabled"
        return response
