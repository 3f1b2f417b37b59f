"""The node executables."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import closing
from typing import Any

from cc_monitor.errors import MonitorError
from cc_monitor.ros.session import ros_session


def serve(make_node: Callable[[], Any]) -> None:
    """Spin until Ctrl-C or SIGTERM. `make_node` does its own imports, which take a while."""
    stop: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: stop.append(received))
    status = 0
    try:
        with ros_session(sys.argv), closing(make_node()) as node:
            from rclpy.executors import SingleThreadedExecutor

            executor = SingleThreadedExecutor()
            executor.add_node(node)
            while not stop:
                executor.spin_once(0.1)
    except (MonitorError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        status = 1
    logging.shutdown()
    sys.stderr.flush()
    os._exit(status)  # An export or engine build may be under way, and cannot be interrupted.


def monitor_node() -> None:
    def make() -> Any:
        from cc_monitor.ros.node import MonitorNode

        return MonitorNode()

    serve(make)


def recorder_node() -> None:
    def make() -> Any:
        from cc_monitor.ros.recorder import RecorderNode

        return RecorderNode()

    serve(make)


if __name__ == "__main__":
    monitor_node()
