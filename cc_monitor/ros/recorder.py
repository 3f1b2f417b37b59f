"""The recorder node, which saves each event as a bag. It has a process of its own."""

import logging
import time
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosbags.typesys import get_types_from_msg
from std_srvs.srv import Trigger

from cc_monitor.errors import FrameError, SettingsError
from cc_monitor.frames.encodings import decode_raw
from cc_monitor.frames.messages import COMPRESSED_TYPE, RAW_TYPE
from cc_monitor.frames.typestore import typestore
from cc_monitor.outputs import topics
from cc_monitor.outputs.clips import ClipWriter, Message
from cc_monitor.rig import NODE_NAME
from cc_monitor.ros.parameters import read_rig
from cc_monitor.ros.session import log_through, message_class
from cc_monitor.ros.subscription import offered_reliability

log = logging.getLogger(__name__)
TRIGGERS = ("semantic_flag", "covariate_flag")
"""Not `corner_case`, which a dead camera holds up for ever."""
MAX_CLIP_SECONDS = 60
"""A long event is saved in parts, so that a kill loses little."""


def _learn_definition(kind: str) -> None:
    """Bags carry their types' definitions, and the user's ROS has the right ones."""
    from ament_index_python import get_package_share_directory

    if kind in typestore().types:
        return
    package, _, name = kind.split("/")
    definition = Path(get_package_share_directory(package), "msg", f"{name}.msg").read_text("utf-8")
    types = get_types_from_msg(definition, kind)
    for _, (_, details) in types[kind][1]:
        inner = (
            details[0][1]
            if isinstance(details, tuple) and isinstance(details[0], tuple)
            else details
        )
        if isinstance(inner, str):
            _learn_definition(inner)
    typestore().register(types)


class RecorderNode(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(
            f"{NODE_NAME}_recorder", automatically_declare_parameters_from_overrides=True
        )
        log_through(self)
        rig = read_rig(self)
        self._settings = rig.record
        if not rig.record.directory:
            raise SettingsError("record.directory must name a folder")
        resolve = self.resolve_topic_name
        self._cameras = {resolve(rig.topic(name)): camera for name, camera in rig.cameras.items()}
        # Raw maps would have the monitor build them all the time; `record.topics` can ask for that.
        light = [name for name, topic in topics.TOPICS.items() if topic.kind != RAW_TYPE]
        ours = {
            resolve(f"{NODE_NAME}/{camera}/{name}"): name
            for camera in rig.cameras
            for name in light
        }
        self._triggers = {topic for topic, name in ours.items() if name in TRIGGERS}
        self._wanted = {*self._cameras, *ours, "/tf_static", *map(resolve, rig.record.topics)}
        self._following: dict[str, tuple[object, Any]] = {}
        self._ring: deque[tuple[float, Message]] = deque()
        self._ring_bytes = 0
        self._latched: dict[str, deque[Message]] = {}
        self._started: float | None = None
        self._until, self._lost = 0.0, 0
        self._writer = ClipWriter(rig.record)
        self._diagnostics = self.create_publisher(
            message_class(topics.DIAGNOSTICS), "/diagnostics", 10
        )
        self.create_service(Trigger, "~/save", self._save)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(0.2, self._tick, clock=steady)
        self.create_timer(1.0, self._diagnose, clock=steady)

    def close(self) -> None:
        self._writer.close()
        self.destroy_node()

    def _follow(self, topic: str) -> None:
        if not (offers := self.get_publishers_info_by_topic(topic)):
            return
        latched = all(o.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for o in offers)
        kind, reliability = offers[-1].topic_type, offered_reliability(offers)
        earlier, subscription = self._following.get(topic, (None, None))
        if earlier == (match := (kind, reliability, latched)):
            return
        if subscription:
            self.destroy_subscription(subscription)
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        qos = QoSProfile(
            depth=10 if kind == RAW_TYPE else 100, reliability=reliability, durability=durability
        )
        try:
            _learn_definition(kind)
            callback = partial(self._receive, topic, kind, latched)
            subscription = self.create_subscription(
                message_class(kind), topic, callback, qos, raw=True
            )
        except (ImportError, LookupError, OSError) as error:
            log.warning("%s is not recorded: %s is not installed (%s).", topic, kind, error)
            subscription = None
        self._following[topic] = (match, subscription)

    def _as_saved(self, message: Message) -> Message:
        if not (
            self._settings.jpeg and message.kind == RAW_TYPE and message.topic in self._cameras
        ):
            return message
        frame: Any = typestore().deserialize_cdr(message.data, RAW_TYPE)
        try:
            packed = topics.jpeg(
                frame.header, decode_raw(frame, self._cameras[message.topic].bit_depth)
            )
        except FrameError:
            return message
        return Message(
            f"{message.topic}/compressed",
            COMPRESSED_TYPE,
            message.logged_ns,
            topics.serialised(packed),
        )

    def _receive(self, topic: str, kind: str, latched: bool, data: bytes) -> None:
        message = self._as_saved(
            Message(topic, kind, self.get_clock().now().nanoseconds, data, latched)
        )
        if latched and topic not in self._cameras:  # Sent once, and needed by every clip.
            self._latched.setdefault(
                topic, deque(maxlen=100 if topic == "/tf_static" else 1)
            ).append(message)
        if self._started is not None and time.monotonic() <= self._until:
            self._writer.write(message)
        elif topic not in self._latched:
            self._ring.append((time.monotonic(), message))
            self._ring_bytes += len(message.data)
            self._trim()
        if topic in self._triggers and typestore().deserialize_cdr(data, kind).data:  # type: ignore[attr-defined]
            self._trigger()

    def _trim(self) -> None:
        oldest, room = (
            time.monotonic() - self._settings.before,
            self._settings.max_memory_mb * 1e6 * 0.45,
        )
        while self._ring and (self._ring[0][0] < oldest or self._ring_bytes > room):
            self._ring_bytes -= len(self._ring.popleft()[1].data)

    def _trigger(self) -> None:
        self._until = time.monotonic() + self._settings.after
        self._trim()
        if self._started is None:
            self._start_clip()
        while self._ring:
            self._writer.write(self._ring.popleft()[1])
        self._ring_bytes = 0

    def _start_clip(self) -> None:
        self._started = time.monotonic()
        first_ns = self._ring[0][1].logged_ns if self._ring else self.get_clock().now().nanoseconds
        for messages in self._latched.values():
            for message in messages:
                self._writer.write(message._replace(logged_ns=first_ns))

    def _tick(self) -> None:
        for topic in self._wanted:
            self._follow(topic)
        now = time.monotonic()
        # Stay open for as long as a further event's lead-in would overlap this clip.
        if self._started is not None and now > self._until + self._settings.before:
            self._writer.end()
            self._started = None
        elif self._started is not None and self._started + MAX_CLIP_SECONDS < now < self._until:
            self._writer.end()
            self._start_clip()

    def _save(self, _: Any, response: Any) -> Any:
        self._trigger()
        response.success = not self._writer.problem
        response.message = self._writer.problem or f"saving a clip in {self._settings.directory}"
        return response

    def _diagnose(self) -> None:
        writer = self._writer
        level, message = topics.OK, "waiting for an event" if self._started is None else "recording"
        if writer.problem:
            level, message = topics.ERROR, f"recording has stopped: {writer.problem}"
        elif writer.lost > self._lost:
            level, message = topics.WARN, "the disk is too slow, so messages are lost"
        self._lost = writer.lost
        values = {"clips": writer.saved, "lost_messages": writer.lost}
        entry = topics.status(
            level, self.get_fully_qualified_name().lstrip("/"), message, "recorder", values
        )
        head = topics.header(self.get_clock().now().nanoseconds, "")
        self._diagnostics.publish(topics.serialised(topics.diagnostics(head, [entry])))
