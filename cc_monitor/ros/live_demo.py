"""The demo's live half: the real node in a process of its own, fed over DDS."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from cc_monitor.errors import MonitorError
from cc_monitor.frames.source import Source
from cc_monitor.outputs.topics import DIAGNOSTICS
from cc_monitor.ros.player import Player
from cc_monitor.ros.session import message_class, plain_node

NAMESPACE = "/demo"
DOMAIN = "87"
START_SECONDS = 1800


def play_to_node(
    source: Source, model: str, backend: str, show: Callable[[str], None]
) -> list[list[str]]:
    """Returns the causes after each change of the flags."""
    # Made-up flags must not reach a real vehicle's listeners.
    domain = os.environ.setdefault("ROS_DOMAIN_ID", DOMAIN)
    humble = os.environ.get("ROS_DISTRO") == "humble"
    os.environ.update(
        {"ROS_LOCALHOST_ONLY": "1"} if humble else {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    )
    changes: list[list[str]] = []
    stamps: list[int] = []

    def on_status(message: Any) -> None:
        row = {pair.key: pair.value for pair in message.status[0].values}
        stamps.append(int(row["stamp_ns"]))
        causes = [cause for cause in row["causes"].split("|") if cause]
        if row["valid"] == "1" and changes[-1:] != [causes]:
            changes.append(causes)
            flags = f"semantic_flag={row['semantic_flag']} covariate_flag={row['covariate_flag']}"
            show(f"{(stamps[-1] - stamps[0]) / 1e9:6.1f} s  {flags}  {', '.join(causes)}")

    with plain_node("player", NAMESPACE) as node:
        import rclpy

        node.create_subscription(
            message_class(DIAGNOSTICS), "cc_monitor/camera/status", on_status, 50
        )
        command = [
            sys.executable,
            "-m",
            "cc_monitor.ros.main",
            "--ros-args",
            "--log-level",
            "error",
        ]
        command += [
            "-r",
            f"__ns:={NAMESPACE}",
            "-p",
            f"model:={json.dumps(model, ensure_ascii=False)}",
        ]
        with subprocess.Popen([*command, "-p", f"backend:={backend}"]) as monitor:

            def pause(seconds: float) -> None:
                deadline = time.monotonic() + seconds
                rclpy.spin_once(node, timeout_sec=0)
                while (left := deadline - time.monotonic()) > 0:
                    rclpy.spin_once(node, timeout_sec=left)
                if monitor.poll() is not None:
                    raise MonitorError(f"the node stopped with status {monitor.returncode}")

            try:
                player = Player(node, "camera/image_raw", pause=pause)
                if player.await_subscriber(START_SECONDS):
                    show(f"Playing to {NAMESPACE}/cc_monitor on ROS domain {domain}:")
                    player.play(source)
            finally:
                monitor.terminate()
    if not changes:
        raise MonitorError("the node scored no frame")
    return changes
