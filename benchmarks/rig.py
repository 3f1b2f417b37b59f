"""What the node's benchmarks share. Import it first: it keeps ROS on loopback."""

import os
import sys
import time
from pathlib import Path

import cv2

from cc_monitor.frames.messages import stamp_of
from cc_monitor.frames.synthetic import SyntheticDrive

os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="83")
sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from helpers import image_message  # noqa: E402
from ros_rig import running, values  # noqa: E402

__all__ = ["age_ms", "frames", "image_message", "resident_mb", "running", "values"]


def frames(size):
    """Moving towards an obstacle, so that there is an instance to find and draw."""
    road = SyntheticDrive()
    return [cv2.resize(road.render(metres, obstacle_at=20), size) for metres in range(6)]


def age_ms(message):
    return (time.time_ns() - stamp_of(message)) / 1e6


def resident_mb(peer):
    pages = int(Path(f"/proc/{peer.process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6
