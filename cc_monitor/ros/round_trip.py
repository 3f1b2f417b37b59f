"""The real node in a process of its own, fed over DDS: for the demo and the self-test."""

import json
import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

from cc_monitor.errors import MonitorError
from cc_monitor.frames.source import Frame
from cc_monitor.outputs.rows import Row
from cc_monitor.outputs.topics import DIAGNOSTICS
from cc_monitor.ros.player import Player
from cc_monitor.ros.session import message_class, plain_node
from cc_monitor.settings import EngineSettings

NAMESPACE = "/demo"
DOMAIN = "87"
START_SECONDS = 1800
ANSWER_SECONDS = 20


def _node_command(settings: EngineSettings) -> list[str]:
    command = [sys.executable, "-m", "cc_monitor.ros.main", "--ros-args", "--log-level", "error"]
    command += ["-r", f"__ns:={NAMESPACE}", "-r", f"/diagnostics:={NAMESPACE}/diagnostics"]
    for name, value in settings.model_dump().items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return command


def play_to_node(
    frames: Iterable[Frame], settings: EngineSettings, on_scored: Callable[[Row], None]
) -> None:
    # Made-up flags must not reach a real vehicle's listeners.
    domain = os.environ.setdefault("ROS_DOMAIN_ID", DOMAIN)
    humble = os.environ.get("ROS_DISTRO") == "humble"
    os.environ.update(
        {"ROS_LOCALHOST_ONLY": "1"} if humble else {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    )
    answered = False

    def on_status(message: Any) -> None:
        nonlocal answered
        row = {pair.key: pair.value for pair in message.status[0].values}
        if row["valid"] == "1":
            answered = True
            on_scored(row)

    with plain_node("player", NAMESPACE) as node:
        import rclpy

        status = message_class(DIAGNOSTICS)
        node.create_subscription(status, "cc_monitor/camera/status", on_status, 50)
        with subprocess.Popen(_node_command(settings)) as monitor:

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
                    log = logging.getLogger(__name__)
                    log.info("Playing to %s/cc_monitor on ROS domain %s.", NAMESPACE, domain)
                    player.play(frames)
                give_up = time.monotonic() + ANSWER_SECONDS
                while not answered and time.monotonic() < give_up:
                    pause(0.1)
            finally:
                monitor.terminate()
    if not answered:
        raise MonitorError("the node scored no frame")
