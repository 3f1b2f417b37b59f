import csv
import json
import subprocess
import sys

import av
import cv2
import numpy as np
from click.testing import CliRunner
from rosbags.rosbag2 import StoragePlugin, Writer

from cc_monitor.cli.main import cli
from cc_monitor.frames.typestore import typestore
from cc_monitor.outputs import topics

COMMAND = [sys.executable, "-m", "cc_monitor"]


def invoke(*arguments):
    """A verb in this process, which spares its imports. A MonitorError comes through."""
    result = CliRunner().invoke(cli, [str(a) for a in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def command(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )


def write_picture(path, rgb):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        cv2.imencode(path.suffix.lower(), rgb[..., ::-1] if rgb.ndim == 3 else rgb)[1].data
    )
    return path


def write_folder(folder, frames):
    for number, rgb in enumerate(frames):
        write_picture(folder / f"{number}.png", rgb)
    return folder


def image_message(rgb, stamp_ns=0):
    return topics.image(topics.header(stamp_ns, "lens"), rgb, "rgb8")


def packet_message(data, stamp_ns, codec="h264"):
    return typestore().types["sensor_msgs/msg/CompressedImage"](
        topics.header(stamp_ns, "lens"), codec, np.frombuffer(data, np.uint8)
    )


def video_packets(frames, codec="libx264"):
    """With a keyframe every four frames."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt, encoder.gop_size = "yuv420p", 4
    encoder.options = {
        "tune": "zerolatency",
        "crf": "12",
        f"{codec[3:]}-params": "scenecut=0:open-gop=0",
    }
    packets = []
    for number, rgb in enumerate(frames):
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        frame.pts = number
        packets += encoder.encode(frame)
    return [bytes(packet) for packet in packets + encoder.encode(None)]


def write_bag(path, messages, storage=StoragePlugin.MCAP, compression=None):
    """From (topic, log time, message)."""
    writer = Writer(path, version=8, storage_plugin=storage)
    if compression:
        writer.set_compression(*compression)
    with writer:
        connections = {}
        for topic, logged_ns, message in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, message.__msgtype__, typestore=typestore()
                )
            writer.write(connections[topic], logged_ns, topics.serialised(message))
    return path


def rows_of(run):
    with (run / "frames.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def tables(out, name):
    return list(json.loads((out / f"{name}.json").read_text())["tables"].values())


def events_of(run):
    return json.loads((run / "events.json").read_text())["events"]


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
