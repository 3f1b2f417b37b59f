"""Writing MCAP bags that every ROS 2 since Humble can play."""

from pathlib import Path
from typing import Final

from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

HUMBLE_METADATA: Final = 8
"""Humble cannot read the QoS lists of later versions."""


def open_bag(path: Path, compressed: bool = True) -> Writer:
    writer = Writer(path, version=HUMBLE_METADATA, storage_plugin=StoragePlugin.MCAP)
    if compressed:
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    writer.open()
    return writer
