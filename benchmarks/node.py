"""Times the real node over DDS, in about two minutes: python benchmarks/node.py [MODEL]"""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from rig import age_ms, frames, image_message, resident_mb, running

from cc_monitor import Monitor
from cc_monitor.outputs import topics
from cc_monitor.ros.session import message_class, ros_session

MODEL = sys.argv[1] if sys.argv[1:] else "balanced"
SECONDS, now = 8, time.perf_counter
SMALL, FULL_HD, LARGE = (640, 480), (1920, 1080), (3840, 2160)


def idle_ms(peer, send):
    """Medians of `process`, and of publish to `corner_case`, in turns on the same frames."""
    arrivals, pairs = [], []
    kind, topic = message_class(topics.BOOL), "cc_monitor/camera/corner_case"
    heard = peer.node.create_subscription(kind, topic, lambda _: arrivals.append(now()), 10)
    with Monitor(MODEL) as monitor:
        for rgb in frames(FULL_HD) * 8:
            data = topics.serialised(image_message(rgb, time.time_ns()))
            peer.spin(0.1)
            start = now()
            monitor.process(rgb)
            alone = now() - start
            peer.spin(0.1)
            arrivals.clear()
            start = now()
            send(data)
            pairs.append((alone, peer.until(lambda: arrivals)[0] - start))
    peer.node.destroy_subscription(heard)
    return 1000 * np.median(pairs[2:], axis=0)


def stream(peer, senders, size, rate):
    """Outputs a second, and their ages since the camera's publish."""
    ages, kind = [], message_class(topics.DIAGNOSTICS)
    # Serialised once, since the camera's own work would take the node's cores.
    packed = [bytearray(topics.serialised(image_message(rgb))) for rgb in frames(size)]
    heard = [
        peer.node.create_subscription(
            kind, f"cc_monitor/{name}/status", lambda message: ages.append(age_ms(message)), 50
        )
        for name in senders
    ]
    peer.spin(1)
    start = time.monotonic()
    for number in range(round(SECONDS * rate)):
        peer.spin(max(start + number / rate - time.monotonic(), 1e-4))
        data = packed[number % len(packed)]
        for send in senders.values():
            data[4:12] = np.array(divmod(time.time_ns(), 10**9), "<u4").tobytes()
            send(bytes(data))
    elapsed, count = time.monotonic() - start, len(ages)
    peer.spin(0.7)
    for subscription in heard:
        peer.node.destroy_subscription(subscription)
    return count / elapsed, ages


def subscribe_to_all(peer):
    for name, topic in topics.TOPICS.items():
        kind = message_class(topic.kind)
        peer.node.create_subscription(kind, f"cc_monitor/camera/{name}", len, 2, raw=True)


def one_camera(folder):
    with running("/bench", folder, f"model:={MODEL}") as peer, peer.camera() as send:
        senders = {"camera": send}
        print("1080p, idle: process {:.0f} ms, node {:.0f} ms".format(*idle_ms(peer, send)))
        for size in (SMALL, FULL_HD, LARGE):
            rate, ages = stream(peer, senders, size, 30)
            high, memory = np.percentile(ages, 99), resident_mb(peer)
            print(f"{size[1]}p at 30 Hz: {rate:.1f}/s, p99 age {high:.0f} ms, {memory:.0f} MB")
        subscribe_to_all(peer)
        for size in (SMALL, FULL_HD, LARGE):
            print(f"{size[1]}p with every output: {stream(peer, senders, size, 30)[0]:.1f}/s")


def six_cameras(folder):
    names = [f"c{number}" for number in range(6)]
    parameters = (f"model:={MODEL}", f"cameras:=[{','.join(names)}]")
    with running("/six", folder, *parameters) as peer, ExitStack() as stack:
        senders = {name: stack.enter_context(peer.camera(f"{name}/image_raw")) for name in names}
        print(f"six cameras at 480p, 10 Hz: {stream(peer, senders, SMALL, 10)[0]:.1f}/s in all")


with ros_session([]), tempfile.TemporaryDirectory() as scratch:
    one_camera(Path(scratch))
    six_cameras(Path(scratch))
