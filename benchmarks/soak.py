"""The real node under a looping camera with faults: python benchmarks/soak.py [MINUTES]

Each minute another publisher takes over, after a silence. It exits with 1 if a frame is not
accounted for, or if `corner_case` did not fail safe in a silence.
"""

import sys
import tempfile
import time
from collections import Counter
from itertools import count, cycle
from pathlib import Path

import numpy as np
from rig import age_ms, frames, image_message, resident_mb, running, values

from cc_monitor.frames.messages import COMPRESSED_TYPE, RAW_TYPE
from cc_monitor.outputs import topics
from cc_monitor.ros.session import message_class, ros_session

MINUTES = float(sys.argv[1]) if sys.argv[1:] else 30
RATE, TURN_SECONDS, SILENCE_SECONDS = 20, 56, 3.5
CAMERAS = [
    ((1280, 720), RAW_TYPE, True),
    ((640, 480), COMPRESSED_TYPE, False),
    ((1920, 1080), RAW_TYPE, True),
    ((640, 360), RAW_TYPE, False),
]


def message(number, rgb, kind):
    """One in a hundred is cut off, one is depth, and now and then the stamps jump back."""
    looped = number % 1000 == 500
    head = topics.header(time.time_ns() - looped * 10**10, "looped" if looped else "lens")
    made = topics.jpeg(head, rgb) if kind == COMPRESSED_TYPE else image_message(rgb)
    made.header = head
    if number % 100 == 30:
        made.data = made.data[:50]
    elif number % 100 == 70:
        setattr(made, "encoding" if kind == RAW_TYPE else "format", "16UC1")
    return made


def soak(peer):
    tally, ages, numbers = Counter(), [], count()

    def on_status(status):
        tally["scored" if values(status.status[0])["valid"] == "1" else "failed"] += 1
        if status.header.frame_id == "lens":
            ages.append(age_ms(status))

    kind = message_class(topics.DIAGNOSTICS)
    peer.node.create_subscription(kind, "cc_monitor/camera/status", on_status, 200)
    peer.listen_to("camera", "corner_case")
    overlay = message_class(COMPRESSED_TYPE)
    peer.node.create_subscription(overlay, "cc_monitor/camera/overlay/compressed", len, 2, raw=True)
    start, cameras = time.monotonic(), cycle(CAMERAS)
    while time.monotonic() - start < 60 * MINUTES:
        size, kind, reliable = next(cameras)
        with peer.camera(kind=kind, reliable=reliable) as send:
            pictures, began = cycle(frames(size)), time.monotonic()
            for step in range(RATE * TURN_SECONDS):
                peer.spin(max(began + step / RATE - time.monotonic(), 1e-4))
                send(message(next(numbers), next(pictures), kind))
            peer.spin(0.5)
        peer.heard.clear()
        peer.spin(SILENCE_SECONDS - 0.5)
        alarms = [alarm.data for alarm in peer.output("corner_case")]
        tally["silences missed"] += not (len(alarms) > 3 and all(alarms[-3:]))
        median, high = np.percentile(ages, [50, 99])
        ages.clear()
        print(
            f"{(time.monotonic() - start) / 60:4.1f} min, {size[1]}p: {tally['scored']} scored, "
            f"age {median:.0f} ms (p99 {high:.0f}), {resident_mb(peer):.0f} MB",
            flush=True,
        )
    stated = values(peer.diagnosis(lambda _: True))
    counts = {name: int(stated[name]) for name in ("received", "scored", "dropped", "failed")}
    print(f"Sent {next(numbers)}. The node counts {counts}. Its subscriber saw {dict(tally)}.")
    return (
        counts["received"] == counts["scored"] + counts["dropped"] + counts["failed"]
        and (tally["scored"], tally["failed"]) == (counts["scored"], counts["failed"])
        and not tally["silences missed"]
    )


with (
    ros_session([]),
    tempfile.TemporaryDirectory() as scratch,
    running("/soak", Path(scratch)) as p,
):
    held = soak(p)
sys.exit(not held)
