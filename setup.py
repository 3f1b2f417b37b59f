"""Metadata stay here, not in pyproject.toml, because colcon reads them from setup.py."""

from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "cc_monitor"
# `colcon build --symlink-install` runs a link to this file, from another folder.
HERE = Path(__file__).resolve().parent
VEHICLE = (HERE / "requirements-vehicle.txt").read_text("utf-8").splitlines()

setup(
    name=NAME,
    version="0.1.0",
    description="A real-time corner-case monitor for automated driving",
    long_description=(HERE / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    # `starters` and `config` are links to the folders at the top.
    package_data={
        NAME: ["py.typed", "starters/*.md", "starters/*/*", "config/*", "outputs/templates/*"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    zip_safe=False,
    install_requires=[
        *(line for line in VEHICLE if not line.startswith("#")),
        "huggingface-hub>=0.30",
        "numpy>=1.26.1",
        "onnx>=1.17",
        "onnxscript>=0.5",
        "opencv-python-headless>=4.8",
        "openvino>=2025.1",
        "torch>=2.9",
        "transformers>=5.0",
    ],
    extras_require={
        # `gpu` and `onnxruntime` both install the module onnxruntime: choose one.
        "gpu": ["tensorrt>=10.3", "cuda-bindings>=12.8", "onnxruntime-gpu>=1.20"],
        "onnxruntime": ["onnxruntime>=1.20"],
        "ray": ["ray>=2.40"],
        "dev": [
            "hypothesis",
            "import-linter",
            "mypy",
            "pytest",
            "pytest-timeout",
            "ruff",
            "selenium",
            "types-PyYAML",
            "types-tabulate",
            "types-tqdm",
        ],
    },
    entry_points={
        "console_scripts": [
            "cc-monitor = cc_monitor.cli.main:main",
            "monitor_node = cc_monitor.ros.main:monitor_node",
            "recorder_node = cc_monitor.ros.main:recorder_node",
        ]
    },
)
