"""`cc-monitor doctor`."""

import os
import platform
import statistics
import time
from importlib import metadata
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

from cc_monitor import __version__
from cc_monitor.cli.options import engine_settings, options_for
from cc_monitor.errors import MonitorError
from cc_monitor.settings import EngineSettings

if TYPE_CHECKING:
    from cc_monitor.monitor import Monitor

MODULES = (
    "numpy",
    "cv2",
    "torch",
    "transformers",
    "openvino",
    "onnxruntime",
    "tensorrt",
    "rclpy",
    "ray",
)
ROS_VARIABLES = (
    "ROS_DISTRO",
    "ROS_DOMAIN_ID",
    "RMW_IMPLEMENTATION",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
)


def _line(name: str, text: object) -> None:
    click.echo(f"{name:<14} {text}")


def _installed() -> None:
    providers = metadata.packages_distributions()
    for module in MODULES:
        names = sorted(set(providers.get(module, ())))
        versions = ", ".join(f"{name} {metadata.version(name)}" for name in names)
        _line(module, versions or ("installed" if find_spec(module) else "not installed"))
        if len(names) > 1 and module in ("cv2", "onnxruntime"):
            _line("WARNING", f"these overwrite each other's {module}: keep one")


def _time_frames(monitor: "Monitor") -> None:
    from cc_monitor.frames.synthetic import SyntheticDrive

    road, times = SyntheticDrive((720, 1280)), []
    for rgb in [road.render(metres, obstacle_at=30) for metres in range(4)] * 5:
        start = time.perf_counter()
        result = monitor.process(rgb)
        _ = result.uncertainty, result.instance_mask
        times.append(1000 * (time.perf_counter() - start))
    _line("720p frame", f"median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms")


def _round_trip(settings: EngineSettings) -> None:
    from cc_monitor.frames.source import Frame
    from cc_monitor.frames.synthetic import SyntheticDrive
    from cc_monitor.ros.round_trip import play_to_node

    if not find_spec("rclpy"):
        _line("DDS", "NOT TESTED: there is no ROS 2 here; source its setup file first")
        return
    rgb, rows = SyntheticDrive((1080, 1920)).render(0), list[dict[str, str]]()
    frames = [Frame(n, (n + 1) * 500_000_000, "", lambda: rgb) for n in range(5)]
    play_to_node(frames, settings, rows.append)
    _line("DDS", f"{len(rows)} of {len(frames)} 1080p frames came back from the node, scored")


@click.command("doctor")
@click.option(
    "--selftest",
    is_flag=True,
    help="Also compare the engine with FP32 results, time it, and feed the real node over DDS.",
)
@options_for(EngineSettings)
def command(selftest: bool, **options: Any) -> None:
    """Say what is installed, what will be used, and what is wrong."""
    from cc_monitor.backends import cuda
    from cc_monitor.files import cache_folder
    from cc_monitor.model_folder import load_model, starters
    from cc_monitor.monitor import Monitor

    settings = engine_settings(options)
    _line(
        "cc_monitor", f"{__version__} on Python {platform.python_version()}, {platform.machine()}"
    )
    _installed()
    _line("ROS", ", ".join(f"{n}={os.environ[n]}" for n in ROS_VARIABLES if n in os.environ) or "-")
    _line("CUDA devices", cuda.device_count())
    _line("cache", cache_folder())
    _line("starters", ", ".join(starters()))
    model = load_model(settings.model)
    _line("model", f"{settings.model}, {'fitted' if model.fitted else 'not fitted'}")
    _line("terms", model.card.terms)
    with Monitor(**settings.model_dump()) as monitor:
        _line("will run on", monitor.engine.choice)
        if selftest:
            _line("against FP32", monitor.engine.differences)
            _time_frames(monitor)
    if selftest:
        _round_trip(settings)
    on_cpu = monitor.engine.choice.device == "cpu"
    if cuda.device_count() and on_cpu and settings.backend == "auto":
        raise MonitorError("a GPU is present but unused: install the `gpu` extra, or see why above")
