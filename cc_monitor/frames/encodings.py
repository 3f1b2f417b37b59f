"""Camera messages and picture files to uint8 RGB.

cv_bridge converts none of uyvy, yuyv, nv12, nv21 and 8UC3, which cameras do send.
"""

import functools
import io
import logging
import warnings
from typing import Any

import cv2
import numpy as np
import PIL.Image

from cc_monitor.arrays import Image
from cc_monitor.errors import FormatError, FrameError

MAX_PIXELS = 8192 * 8192

# Encoding: samples a pixel, bytes a sample, conversion. OpenCV names a Bayer mosaic from its
# second row and column and ROS from the first, so the constants look swapped.
_MOSAICS = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_ANY_DEPTH = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{mosaic}": (1, code) for mosaic, code in _MOSAICS.items()},
}
LAYOUTS: dict[str, tuple[int, int, int | None]] = {
    **{
        f"{name}{8 * size}": (channels, size, code)
        for name, (channels, code) in _ANY_DEPTH.items()
        for size in (1, 2)
    },
    "8UC1": (1, 1, cv2.COLOR_GRAY2RGB),
    "8UC3": (3, 1, cv2.COLOR_BGR2RGB),
    "8UC4": (4, 1, cv2.COLOR_BGRA2RGB),
    "yuv422": (2, 1, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, 1, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, 1, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, 1, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": (1, 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, 1, cv2.COLOR_YUV2RGB_NV21),
}
DEPTH_ENCODINGS = ("16UC1", "32FC1")


@functools.cache
def _say_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise FormatError(f"a frame of {width}x{height} is past the limit of 8192x8192 pixels")
    if min(height, width) < 1:
        raise FrameError("the frame is empty")


def _refuse_depth(encoding: str) -> None:
    if encoding.split(";")[0] in DEPTH_ENCODINGS or "compressedDepth" in encoding:
        raise FormatError(f"'{encoding}' looks like depth, not a camera picture")


def _to_8_bit(samples: Image, bit_depth: int) -> Image:
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind != "u":
        raise FormatError(f"{samples.dtype} pixels look like depth, not a camera picture")
    if bit_depth == 16 and 0 < samples[::8, ::8].max() < 1 << 12:
        _say_once("The 16-bit frames hold values of 12 bits or fewer: set bit_depth to match.")
    return cv2.convertScaleAbs(
        np.ascontiguousarray(samples, np.uint16), alpha=255 / (2**bit_depth - 1)
    )


def decode_raw(message: Any, bit_depth: int = 16) -> Image:
    """A sensor_msgs/Image, from rclpy or from a bag."""
    encoding, height, width = message.encoding, message.height, message.width
    _refuse_depth(encoding)
    if encoding not in LAYOUTS:
        raise FormatError(f"unknown encoding '{encoding}'; supported: {', '.join(LAYOUTS)}")
    if encoding in ("8UC3", "8UC4"):
        _say_once(f"{encoding} names no channel order; taking it as BGR, as RViz does.")
    check_size(height, width)
    channels, size, conversion = LAYOUTS[encoding]
    rows = height * 3 // 2 if encoding.startswith("nv") else height
    packed = width * channels * size
    step = message.step or packed
    data = np.frombuffer(message.data, np.uint8)
    if step < packed or len(data) < step * (rows - 1) + packed:
        raise FrameError(
            f"{len(data)} bytes with step {step} do not make a {width}x{height} {encoding} frame"
        )
    sample = np.dtype(f"{'>' if message.is_bigendian else '<'}u{size}")
    shape, strides = (rows, width, channels), (step, channels * size, size)
    pixels = _to_8_bit(np.ndarray(shape, sample, data, strides=strides), bit_depth)
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise FrameError(f"{encoding} cannot have a size of {width}x{height}") from None


def _decode_picture(data: bytes | Image, bit_depth: int) -> Image:
    """As OpenCV orders the channels, upright by the EXIF tag."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PIL.Image.DecompressionBombWarning)
            width, height = PIL.Image.open(io.BytesIO(bytes(data))).size  # the header alone
    except PIL.Image.DecompressionBombError:
        raise FormatError("the picture is past the limit of 8192x8192 pixels") from None
    except (OSError, ValueError):
        raise FrameError("the data are not a picture, or are damaged") from None
    check_size(height, width)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise FrameError("the picture is damaged or cut off")
    return _to_8_bit(pixels, bit_depth)


def decode_file(data: bytes | Image, bit_depth: int = 16) -> Image:
    return cv2.cvtColor(_decode_picture(data, bit_depth), cv2.COLOR_BGR2RGB)


def decode_compressed(message: Any, bit_depth: int = 16) -> Image:
    """A sensor_msgs/CompressedImage that holds one picture."""
    _refuse_depth(message.format)
    original, _, stored = message.format.partition(";")
    pixels = _decode_picture(message.data, bit_depth)
    if "compressed rgb" in stored:
        return pixels
    mosaic = _MOSAICS.get(original[6:10]) if original.startswith("bayer_") else None
    if mosaic is not None and "compressed bgr" not in stored:
        return cv2.cvtColor(np.ascontiguousarray(pixels[..., 0]), mosaic)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
