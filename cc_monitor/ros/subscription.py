"""A subscription that follows whoever publishes the camera's topic."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from cc_monitor.errors import SettingsError, first_line
from cc_monitor.frames.messages import IMAGE_TYPES, RAW_TYPE
from cc_monitor.ros.session import message_class

PACKET_QUEUE = 60
"""Video packets must all be decoded; of raw frames only the newest matters."""
POLICIES = {"reliable": ReliabilityPolicy.RELIABLE, "best_effort": ReliabilityPolicy.BEST_EFFORT}


def offered_reliability(publishers: list[Any]) -> Any:
    """Reliable, which large frames need, if all offer it: it would not match the others."""
    reliable = all(
        info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in publishers
    )
    return POLICIES["reliable" if reliable else "best_effort"]


class CameraSubscription:
    """Calls `on_message(type, serialised)`. Use it on the executor's thread only."""

    def __init__(
        self, node: Any, topic: str, reliability: str, on_message: Callable[[str, bytes], None]
    ) -> None:
        try:
            self.topic: str = node.resolve_topic_name(topic)
        except Exception as error:  # rclpy's own types differ between releases.
            raise SettingsError(f"'{topic}' is no valid topic name: {first_line(error)}") from None
        self._node, self._reliability, self._on_message = node, reliability, on_message
        self._publishers: list[Any] = []
        self._match: tuple[str, Any] | None = None
        self._subscription = None
        self._missing = ""

    def refresh(self) -> None:
        self._publishers = self._node.get_publishers_info_by_topic(self.topic)
        cameras = [info for info in self._publishers if info.topic_type in IMAGE_TYPES]
        if not cameras:
            return
        kind = cameras[-1].topic_type
        policy = POLICIES.get(self._reliability, offered_reliability(cameras))
        if self._match != (kind, policy):
            self._match = (kind, policy)
            self._subscribe(kind, policy)

    def _subscribe(self, kind: str, policy: Any) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription, self._missing = None, ""
        try:
            message = message_class(kind)
        except ImportError:
            self._missing = kind
            return
        qos = QoSProfile(depth=1 if kind == RAW_TYPE else PACKET_QUEUE, reliability=policy)
        callback = partial(self._on_message, kind)
        self._subscription = self._node.create_subscription(
            message, self.topic, callback, qos, raw=True
        )
        logging.getLogger(__name__).info(
            "Reading %s (%s, %s).", self.topic, kind, policy.name.lower()
        )

    def why_silent(self) -> str:
        kinds = {info.topic_type for info in self._publishers}
        if self._missing:
            return f"{self.topic} carries {self._missing}, whose package is not installed"
        if kinds & set(IMAGE_TYPES):
            policies = {info.qos_profile.reliability for info in self._publishers}
            if self._reliability == "reliable" and ReliabilityPolicy.RELIABLE not in policies:
                return f"{self.topic} is best effort, but reliability is set to reliable"
            return f"{self.topic} has a publisher, but no frames arrive"
        own = f"{self._node.get_fully_qualified_name()}/"
        offered = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if set(types) & set(IMAGE_TYPES)
            and not name.startswith(own)
            and self._node.count_publishers(name)
        ]
        problem = f"carries {', '.join(sorted(kinds))}, not images" if kinds else "has no publisher"
        return (
            f"{self.topic} {problem}; image topics on offer: {', '.join(sorted(offered)) or 'none'}"
        )
