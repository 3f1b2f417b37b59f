"""`cc-monitor doctor`."""

import os
import platform
from importlib import metadata
from importlib.util import find_spec
from typing import Any

import click

from cc_monitor import __version__
from cc_monitor.cli.options import engine_settings, options_for
from cc_monitor.errors import MonitorError
from cc_monitor.settings import EngineSettings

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


@click.command("doctor")
@options_for(EngineSettings)
def command(**options: Any) -> None:
    """Say what is installed, what will be used, and what is wrong."""
    from cc_monitor.backends import cuda
    from cc_monitor.files import cache_folder
    from cc_monitor.model_folder import load_model, starters
    from cc_monitor.monitor import open_engine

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
    engine = open_engine([model], settings)
    _line("will run on", engine.choice)
    engine.close()
    if cuda.device_count() and engine.choice.device == "cpu" and settings.backend == "auto":
        raise MonitorError("a GPU is present but unused: install the `gpu` extra, or see why above")
