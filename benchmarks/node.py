"""Times the real node over DDS: python benchmarks/node.py [MODEL]. It takes about two minutes."""

import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="83")
sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from helpers import image_message  # noqa: E402
from ros_rig import running  # noqa: E402

from cc_monitor import Monitor  # noqa: E402
from cc_monitor.frames.synthetic import SyntheticDrive  # noqa: E402
from cc_monitor.outputs import topics  # noqa: E402
from cc_monitor.ros.session import message_class, ros_session  # noqa: E402

MODEL = sys.argv[1] if sys.argv[1:] else "balanced"
SECONDS = 8
ROAD = SyntheticDrive()
PICTURES = [ROAD.render(n, obstacle_at=20) for n in range(6)]


def frames(size):
    return [cv2.resize(picture, size) for picture in PICTURES]


def process_ms(size):
    with Monitor(MODEL) as monitor:
        times = []
        for rgb in frames(size) * 3:
            time.sleep(0.1)
            start = time.perf_counter()
            monitor.process(rgb)
            times.append(time.perf_counter() - start)
    return 1000 * np.median(times)


def stream(peer, senders, size, rate, seconds=SECONDS):
    """Outputs a second, and their ages in milliseconds."""
    pictures, ages = frames(size), []

    def on_status(message):
        ages.append(
            (time.time_ns() - message.header.stamp.sec * 10**9 - message.header.stamp.nanosec) / 1e6
        )

    kind = message_class(topics.DIAGNOSTICS)
    heard = [
        peer.node.create_subscription(kind, f"cc_monitor/{name}/status", on_status, 50)
        for name in senders
    ]
    peer.spin(1)
    start = time.monotonic()
    for number in range(round(seconds * rate)):
        peer.spin(max(start + number / rate - time.monotonic(), 1e-4))
        for send in senders.values():
            send(image_message(pictures[number % len(pictures)], time.time_ns()))
    elapsed, count = time.monotonic() - start, len(ages)
    peer.spin(0.7)
    for subscription in heard:
        peer.node.destroy_subscription(subscription)
    return count / elapsed, ages


def resident_mb(peer):
    return int(Path(f"/proc/{peer.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def one_camera(folder):
    alone = process_ms((1920, 1080))
    with running("/bench", folder, f"model:={MODEL}") as peer, peer.camera() as send:
        _, ages = stream(peer, {"camera": send}, (1920, 1080), 3)
        print(f"1080p idle: process {alone:.0f} ms, publish to status {np.median(ages):.0f} ms")
        for size in ((640, 480), (3840, 2160), (1920, 1080)):
            rate, ages = stream(peer, {"camera": send}, size, 30)
            print(
                f"{size} at 30 Hz: {rate:.1f}/s, p99 age {np.percentile(ages, 99):.0f} ms, {resident_mb(peer):.0f} MB"
            )
        for name, topic in topics.TOPICS.items():
            peer.node.create_subscription(
                message_class(topic.kind), f"cc_monitor/camera/{name}", lambda _: None, 2, raw=True
            )
        print(
            f"1080p with every output subscribed: {stream(peer, {'camera': send}, (1920, 1080), 30)[0]:.1f}/s"
        )


def six_cameras(folder):
    names = [f"c{number}" for number in range(6)]
    with ExitStack() as stack:
        peer = stack.enter_context(
            running("/six", folder, f"model:={MODEL}", f"cameras:=[{','.join(names)}]")
        )
        senders = {name: stack.enter_context(peer.camera(f"{name}/image_raw")) for name in names}
        print(
            f"six cameras at 480p and 10 Hz: {stream(peer, senders, (640, 480), 10)[0]:.1f}/s in all"
        )


with ros_session([]), tempfile.TemporaryDirectory() as scratch:
    one_camera(Path(scratch))
    six_cameras(Path(scratch))
