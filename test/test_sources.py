from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from helpers import image_message, packet_message, video_packets, write_bag, write_picture
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin
from rosbags.typesys import Stores, get_typestore

from cc_monitor.errors import FormatError, FrameError, InputError
from cc_monitor.frames.inputs import Input
from cc_monitor.frames.source import decoded
from cc_monitor.frames.typestore import typestore


def grey(level):
    return np.full((64, 64, 3), level, np.uint8)


def levels(path, **options):
    frames = decoded(Input(path, **options).open())
    return [None if isinstance(rgb, FrameError) else round(rgb.mean() / 10) for _, rgb in frames]


def camera(count, topic="/cam", first=1):
    return [
        (topic, n * 10**8 + 5, image_message(grey(10 * n), n * 10**8))
        for n in range(first, first + count)
    ]


def test_folder_order_and_clutter(tmp_path):
    folder = tmp_path / "fahrt über [1]"
    for number in range(1, 13):
        write_picture(folder / f"{number}.{'PNG' if number % 2 else 'jpg'}", grey(10 * number))
    for name in (".DS_Store", "._1.jpg", "notes.txt", "13.jpg"):
        (folder / name).write_text("no picture")
    assert levels(folder) == [*range(1, 13), None]
    assert [frame.stamp_ns for frame in Input(folder, fps=4).open()][:2] == [0, 250_000_000]


def test_names_that_are_seconds(tmp_path):
    for level, name in enumerate(["5.25", "5.5", "10.0"], 1):
        write_picture(tmp_path / f"{name}.png", grey(10 * level))
    assert levels(tmp_path) == [1, 2, 3]


@pytest.mark.parametrize("storage", list(StoragePlugin))
@pytest.mark.parametrize("mode", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_ros2_bags(tmp_path, storage, mode):
    bag = write_bag(tmp_path / "bag", camera(3), storage, mode and (mode, CompressionFormat.ZSTD))
    assert levels(bag) == [1, 2, 3]
    if mode is None:
        (bag / "metadata.yaml").unlink()
        assert levels(bag) == levels(next(bag.iterdir())) == [1, 2, 3]


def test_split_bag_without_metadata(tmp_path):
    (split := tmp_path / "split").mkdir()
    for part in range(12):
        bag = write_bag(tmp_path / f"drive_{part}", camera(1, first=part + 1))
        (bag / f"drive_{part}.mcap").rename(split / f"drive_{part}.mcap")
    assert levels(split) == list(range(1, 13))


def test_ros1_bag(tmp_path):
    store = get_typestore(Stores.ROS1_NOETIC)
    with rosbag1.Writer(tmp_path / "old.bag") as writer:
        connection = writer.add_connection("/cam", "sensor_msgs/msg/Image", typestore=store)
        for _, logged_ns, message in camera(2):
            message.header = store.types["std_msgs/msg/Header"](0, message.header.stamp, "lens")
            writer.write(connection, logged_ns, store.serialize_ros1(message, message.__msgtype__))
    assert levels(tmp_path / "old.bag") == [1, 2]


def test_zero_stamp_takes_the_log_time(tmp_path):
    bag = write_bag(tmp_path / "bag", camera(2, first=0))
    assert [frame.stamp_ns for frame in Input(bag).open()] == [5, 10**8]


def test_choice_of_topic(tmp_path):
    bag = write_bag(tmp_path / "bag", camera(1, "/front") + camera(2, "/rear"))
    with pytest.raises(InputError, match="several.*/front, /rear"):
        Input(bag).open()
    assert levels(bag, topic="rear") == [1, 2]


@pytest.mark.parametrize("storage", list(StoragePlugin))
def test_cut_off_bag_names_the_repair(tmp_path, storage):
    bag = write_bag(tmp_path / "bag", camera(9), storage)
    file = next(path for path in bag.iterdir() if path.suffix != ".yaml")
    file.write_bytes(file.read_bytes()[:30000])
    with pytest.raises(InputError, match="cut off.*recover"):
        levels(bag)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.parametrize("kind", ["compressed", "ffmpeg", "foxglove"])
def test_video_packets_that_start_between_keyframes(tmp_path, codec, kind):
    messages, types = [], typestore().types
    for number, data in list(enumerate(video_packets([grey(10 * n) for n in range(10)], codec)))[
        2:
    ]:
        message = packet_message(data, number + 1, f"h{codec[-3:]}")
        if kind == "ffmpeg":
            packet = types["ffmpeg_image_transport_msgs/msg/FFMPEGPacket"]
            message = packet(message.header, 64, 64, codec, number, 0, False, message.data)
        elif kind == "foxglove":
            video = types["foxglove_msgs/msg/CompressedVideo"]
            message = video(message.header.stamp, "lens", message.data, message.format)
        messages.append(("/cam", number, message))
    bag = write_bag(tmp_path / "bag", messages)
    assert levels(bag) == [None, None, 4, 5, 6, 7, 8, 9]
    assert [frame.stamp_ns for frame in Input(bag).open()] == list(range(3, 11))


def test_other_codec_is_refused_by_name(tmp_path):
    (frame,) = Input(
        write_bag(tmp_path / "bag", [("/cam", 1, packet_message(b"x", 1, "av1"))])
    ).open()
    with pytest.raises(FormatError, match="av1"):
        frame.load()


def test_video_with_variable_rate_and_rotation(tmp_path):
    picture = np.zeros((32, 64, 3), np.uint8)
    picture[:, :32] = 255
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, {"bf": "0"})
        codec = stream.codec_context
        codec.height, codec.width, codec.time_base = 32, 64, Fraction(1, 1000)
        stream.set_display_rotation(90)  # anticlockwise, which takes the left half to the bottom
        for milliseconds in (0, 40, 500):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = milliseconds, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    frames = list(Input(tmp_path / "clip.mp4").open())
    assert [frame.stamp_ns // 10**6 for frame in frames] == [0, 40, 500]
    assert frames[0].load().shape == (64, 32, 3) and frames[0].load()[40:].min() > 200


@pytest.mark.data
def test_real_bags(data):
    def first(bag, topic):
        return next(iter(Input(data / "bags" / f"{bag}.bag", f"/spot/{topic}").open())).load()

    for name in ("hand_color", "hand_mono", "frontleft"):
        raw, compressed = (
            first("raw", f"camera/{name}/image"),
            first("compressed", f"camera/{name}/image/compressed"),
        )
        # JPEG changes the grain, but not the colours of a patch.
        assert np.abs(cv2.blur(raw.astype("f4") - compressed, (16, 16))).mean() < 1.5
    for bag, ending in (
        ("raw", ""),
        ("compressed", "/compressed"),
        ("compressedDepth", "/compressedDepth"),
    ):
        with pytest.raises(FormatError, match="depth"):
            first(bag, f"depth/frontleft/image{ending}")
