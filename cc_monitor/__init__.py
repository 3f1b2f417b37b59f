"""A real-time corner-case monitor for automated driving. Higher scores are more unusual."""

from typing import TYPE_CHECKING, Any

from cc_monitor.errors import MonitorError
from cc_monitor.telemetry import switch_off

if TYPE_CHECKING:
    from cc_monitor.monitor import Monitor

__version__ = "0.1.0"
__all__ = ["Monitor", "MonitorError"]

switch_off()


def __getattr__(name: str) -> Any:
    # Loaded on demand, so that `cc-monitor --help` does not wait for numpy and OpenCV.
    if name == "Monitor":
        from cc_monitor.monitor import Monitor

        return Monitor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
