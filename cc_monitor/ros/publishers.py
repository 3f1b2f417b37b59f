"""One camera's output topics."""

import logging
import threading
from collections import deque
from typing import Any

from cc_monitor.outputs.topics import TOPICS, Scored, serialised
from cc_monitor.ros.session import message_class


class Publishers:
    """Small messages go out at once. Images are built on a thread of their own, and on demand."""

    def __init__(self, node: Any, camera: str) -> None:
        self._publishers = {
            name: node.create_publisher(
                message_class(topic.kind), f"~/{camera}/{name}", 2 if topic.is_image else 10
            )
            for name, topic in TOPICS.items()
        }
        self._waiting: deque[Scored] = deque(maxlen=2)
        self._work = threading.Semaphore(0)
        self._stopping = False
        self._thread = threading.Thread(target=self._draw, name=f"images-{camera}", daemon=True)
        self._thread.start()

    def send(self, name: str, message: Any) -> None:
        self._publishers[name].publish(serialised(message))

    def publish(self, scored: Scored) -> None:
        self._send_wanted(scored, images=False)
        self._waiting.append(scored)
        self._work.release()

    def _send_wanted(self, scored: Scored, images: bool) -> None:
        for name, topic in TOPICS.items():
            if topic.is_image == images and self._publishers[name].get_subscription_count():
                self.send(name, topic.build(scored))

    def _draw(self) -> None:
        while self._work.acquire() and not self._stopping:
            try:
                if self._waiting:
                    self._send_wanted(self._waiting.popleft(), images=True)
            except Exception:
                logging.getLogger(__name__).exception("An output image could not be published.")

    def close(self) -> None:
        self._stopping = True
        self._work.release()
        self._thread.join(1)
