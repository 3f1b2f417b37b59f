"""The real node as a process, and a peer that talks to it over DDS."""

import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager

import rclpy
from helpers import image_message
from rclpy.qos import QoSProfile, ReliabilityPolicy

from cc_monitor.outputs import topics
from cc_monitor.ros.session import message_class

RECORDER = [sys.executable, "-c", "from cc_monitor.ros.main import recorder_node; recorder_node()"]
NODE = [sys.executable, "-m", "cc_monitor.ros.main"]


def values(status):
    return {pair.key: pair.value for pair in status.values}


class Peer:
    def __init__(self, namespace, process, log):
        self.node = rclpy.create_node("peer", namespace=namespace)
        self.process, self._log, self.namespace = process, log, namespace
        self.heard = defaultdict(list)
        self.listen("/diagnostics", topics.DIAGNOSTICS)

    @property
    def log(self):
        return self._log.read_text()

    def listen(self, topic, kind):
        self.node.create_subscription(
            message_class(kind), topic, lambda m: self.heard[topic].append(m), 200
        )

    def listen_to(self, camera, *names):
        for name in names:
            self.listen(topic := f"cc_monitor/{camera}/{name}", topics.TOPICS[name].kind)
            self.until(lambda topic=topic: self.node.count_publishers(f"{self.namespace}/{topic}"))

    def output(self, name, camera="camera"):
        return self.heard[f"cc_monitor/{camera}/{name}"]

    def spin(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            rclpy.spin_once(self.node, timeout_sec=left)

    def until(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not (outcome := condition()):
            assert time.monotonic() < deadline and self.process.poll() is None, self.log
            rclpy.spin_once(self.node, timeout_sec=0.02)
        return outcome

    def diagnosis(self, condition, camera="camera"):
        """The first one from now on that meets the condition."""
        self.spin(0.05)
        self.heard["/diagnostics"].clear()
        name = f"{self.namespace[1:]}/cc_monitor{f': {camera}' if camera else '_recorder'}"
        return self.until(
            lambda: next(
                (
                    s
                    for m in self.heard["/diagnostics"]
                    for s in m.status
                    if s.name == name and condition(s)
                ),
                None,
            )
        )

    def call(self, service, kind, request):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        self.spin(0.3)
        future = client.call_async(request)
        self.until(future.done)
        return future.result()

    @contextmanager
    def camera(self, topic="camera/image_raw", kind="sensor_msgs/msg/Image", reliable=True):
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        publisher = self.node.create_publisher(
            message_class(kind), topic, QoSProfile(depth=5, reliability=policy)
        )
        try:
            self.until(publisher.get_subscription_count)
            self.spin(0.5)
            yield lambda m: publisher.publish(m if isinstance(m, bytes) else topics.serialised(m))
        finally:
            self.node.destroy_publisher(publisher)

    def score(self, send, message, camera="camera"):
        """Send one frame, and wait for its row."""
        rows = self.output("status", camera)
        count = len(rows)
        send(message if hasattr(message, "header") else image_message(message))
        self.until(lambda: len(rows) > count)
        return values(rows[-1].status[0])


@contextmanager
def running(namespace, folder, *parameters, executable=NODE, stop=signal.SIGINT, env=None):
    arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
    arguments += [
        part for p in parameters for part in (("-p", p) if ":=" in p else ("--params-file", p))
    ]
    with (log := folder / f"{namespace[1:]}.log").open("w") as file:
        process = subprocess.Popen([*executable, *arguments], stdout=file, stderr=file, env=env)
    peer = Peer(namespace, process, log)
    try:
        yield peer
        process.send_signal(stop)
        assert process.wait(10) == 0 and "Traceback" not in peer.log, peer.log
    finally:
        process.kill()
        process.wait()
        peer.node.destroy_node()
