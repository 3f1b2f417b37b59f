import io
import json
import subprocess
from types import SimpleNamespace

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cc_monitor.errors import FormatError, FrameError
from cc_monitor.frames.encodings import decode_compressed, decode_file, decode_raw
from cc_monitor.outputs import topics

ORANGE = np.full((8, 8, 3), (200, 100, 30), np.uint8)
BRIDGE = """
import json, sys, numpy
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
results = []
for fields, target in json.load(sys.stdin):
    message = Image(**{**fields, "data": bytes(fields["data"])})
    results.append(CvBridge().imgmsg_to_cv2(message, target).tolist())
json.dump(results, sys.stdout)
"""


def raw(pixels, encoding, padding=0, big=False, height=None):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big else "<"), order="C").reshape(
        len(pixels), -1
    )
    data = np.pad(rows.view(np.uint8), ((0, 0), (0, padding)), constant_values=7)
    return SimpleNamespace(
        encoding=encoding, height=height or len(pixels), width=pixels.shape[1],
        step=data.shape[1], is_bigendian=big, data=data.tobytes(),
    )  # fmt: skip


def through_cv_bridge(jobs):
    """Debian's cv_bridge, in the system's Python, whose numpy suits it."""
    names = ("encoding", "height", "width", "step", "is_bigendian")
    fields = [
        ({**{n: getattr(m, n) for n in names}, "data": list(bytes(m.data))}, target)
        for m, target in jobs
    ]
    python = ["/usr/bin/python3", "-c"]
    if subprocess.run([*python, "import cv_bridge"], env={}, capture_output=True).returncode:
        pytest.skip("the system's Python has no cv_bridge")
    done = subprocess.run(
        [*python, BRIDGE], input=json.dumps(fields), env={}, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return [np.array(result) for result in json.loads(done.stdout)]


def test_agrees_with_cv_bridge():
    rng = np.random.default_rng(0)
    layouts = {
        "rgb8": 3,
        "bgr8": 3,
        "rgba8": 4,
        "bgra8": 4,
        "mono8": 1,
        "yuv422": 2,
        "mono16": 1,
        "bgr16": 3,
    }
    layouts |= {f"bayer_{mosaic}8": 1 for mosaic in ("rggb", "bggr", "gbrg", "grbg")}
    messages = []
    for encoding, channels in layouts.items():
        kind = np.uint16 if "16" in encoding else np.uint8
        messages.append(
            raw(rng.integers(0, np.iinfo(kind).max, (10, 12, channels), kind), encoding)
        )
    for message, expected in zip(
        messages, through_cv_bridge([(m, "rgb8") for m in messages]), strict=True
    ):
        assert np.abs(decode_raw(message) - expected).max() <= 1, message.encoding


def test_cv_bridge_reads_our_images():
    rng = np.random.default_rng(0)
    pictures = {
        "32FC1": rng.random((5, 7), np.float32),
        "mono16": rng.integers(0, 65535, (5, 7), np.uint16),
        "mono8": rng.integers(0, 255, (5, 7), np.uint8),
        "rgb8": rng.integers(0, 255, (5, 7, 3), np.uint8),
    }
    jobs = [(topics.image(None, pixels, name), "passthrough") for name, pixels in pictures.items()]
    for pixels, read in zip(pictures.values(), through_cv_bridge(jobs), strict=True):
        np.testing.assert_array_equal(read, pixels)


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(["rgb", "bgr", "rgba", "bgra", "mono"]), st.sampled_from([8, 16]),
    st.integers(1, 9), st.integers(1, 9), st.integers(0, 9), st.booleans(),
)  # fmt: skip
def test_any_order_depth_padding_and_endianness(order, bits, height, width, padding, big):
    rgba = np.random.default_rng(width).integers(0, 256, (height, width, 4), np.uint8)
    stored = rgba[..., [0] if order == "mono" else ["rgba".index(c) for c in order]]
    stored = stored if bits == 8 else stored.astype(np.uint16) * 257
    expected = rgba[..., [0, 0, 0] if order == "mono" else [0, 1, 2]]
    np.testing.assert_array_equal(decode_raw(raw(stored, f"{order}{bits}", padding, big)), expected)


@pytest.mark.parametrize("encoding", ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21"])
def test_yuv(encoding):
    y, u, v = 121, 78, 177
    if encoding.startswith("nv"):
        pixels = np.array(
            [[y] * 4] * 4 + [[u, v] * 2 if encoding == "nv12" else [v, u] * 2] * 2, np.uint8
        )
    else:
        pair = [[u, y], [v, y]] if encoding in ("yuv422", "uyvy") else [[y, u], [y, v]]
        pixels = np.array([pair * 2] * 4, np.uint8)
    assert (
        np.abs(decode_raw(raw(pixels, encoding, 3, height=4)) - np.array([200, 102, 21])).max() <= 1
    )


@pytest.mark.parametrize("mosaic", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_raw_and_compressed(mosaic):
    cell = np.array([{"r": 200, "g": 100, "b": 30}[c] for c in mosaic], np.uint8).reshape(2, 2)
    pixels = np.tile(cell, (4, 4))
    packed = SimpleNamespace(
        format=f"bayer_{mosaic}8; png compressed ", data=cv2.imencode(".png", pixels)[1]
    )
    np.testing.assert_array_equal(
        decode_raw(raw(pixels.astype(np.uint16) * 257, f"bayer_{mosaic}16")), ORANGE
    )
    np.testing.assert_array_equal(decode_compressed(packed), ORANGE)


def test_bit_depth_and_unnamed_order():
    assert decode_raw(raw(np.full((2, 2), 4095, np.uint16), "mono16"), 12).min() == 255
    np.testing.assert_array_equal(decode_raw(raw(ORANGE[..., ::-1], "8UC3")), ORANGE)


@pytest.mark.parametrize(
    "name", ["jpeg", "", "png", "rgb8; jpeg compressed bgr8", "bgr8; png compressed bgr8"]
)
def test_compressed_formats(name):
    data = cv2.imencode(".png" if "png" in name else ".jpg", ORANGE[..., ::-1])[1]
    assert (
        np.abs(
            decode_compressed(SimpleNamespace(format=name, data=data)) - ORANGE.astype(int)
        ).max()
        <= 2
    )


def test_refusals_name_the_cause():
    with pytest.raises(FormatError, match="depth"):
        decode_raw(raw(np.zeros((2, 2), np.uint16), "16UC1"))
    with pytest.raises(FormatError, match="depth"):
        decode_compressed(SimpleNamespace(format="16UC1; compressedDepth rvl", data=b""))
    with pytest.raises(FormatError, match="'xyz'.*nv12"):
        decode_raw(raw(ORANGE, "xyz"))
    with pytest.raises(FrameError, match="do not make"):
        decode_raw(raw(ORANGE, "rgb8", height=9))
    with pytest.raises(FormatError, match="limit"):
        decode_raw(raw(ORANGE, "rgb8", height=10**9))


def test_files_that_are_cut_off_or_huge(road):
    data = cv2.imencode(".jpg", road.render(0))[1].tobytes()
    with pytest.raises(FrameError, match="cut off"):
        decode_file(data[: len(data) // 2])
    huge = io.BytesIO()
    PIL.Image.new("1", (9000, 9000)).save(huge, "PNG")
    with pytest.raises(FormatError, match="limit"):
        decode_file(huge.getvalue())


def test_exif_rotation():
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    picture = np.zeros((16, 32, 3), np.uint8)
    picture[:, :16] = 255
    PIL.Image.fromarray(picture).save(file, "JPEG", exif=exif)
    upright = decode_file(file.getvalue())
    assert upright.shape == (32, 16, 3) and upright[:12].min() > 200
