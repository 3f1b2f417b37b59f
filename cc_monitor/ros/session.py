"""Starting and stopping rclpy."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, resources
from pathlib import Path
from typing import Any

from cc_monitor.errors import MonitorError, SettingsError, first_line

PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def use_large_image_profile() -> None:
    """Unless the user has a profile. Fast DDS's defaults lose or delay large frames."""
    if (
        any(map(os.environ.get, PROFILE_VARIABLES))
        or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()
    ):
        return
    # A profile's transports are added to those of ROS, so it must keep to loopback by itself.
    local = os.environ.get("ROS_LOCALHOST_ONLY") == "1" or (
        os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
        and not os.environ.get("ROS_STATIC_PEERS")
    )
    name = "fastdds_localhost.xml" if local else "fastdds.xml"
    os.environ[PROFILE_VARIABLES[0]] = str(resources.files("cc_monitor") / "config" / name)


@contextmanager
def ros_session(arguments: list[str]) -> Iterator[None]:
    """Signals stay with Python, so that Ctrl-C never pulls the context from under a thread."""
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions
    except ImportError as error:
        raise MonitorError(f"this needs ROS 2: source its setup file first ({error})") from None
    use_large_image_profile()
    try:
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise SettingsError(f"ROS cannot start: {first_line(error)}") from None
    try:
        yield
    finally:
        rclpy.try_shutdown()


@contextmanager
def plain_node(name: str, namespace: str = "") -> Iterator[Any]:
    with ros_session([]):
        import rclpy

        yield rclpy.create_node(name, namespace=namespace)


def message_class(kind: str) -> Any:
    package, _, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


class _RosLogHandler(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each line that logs.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def log_through(node: Any) -> None:
    package_log = logging.getLogger("cc_monitor")
    package_log.handlers, package_log.propagate = [_RosLogHandler(node.get_logger())], False
    package_log.setLevel(logging.INFO)
