"""One picture as cameras of every kind send it."""

import cv2
import numpy as np
from helpers import packet_message

from cc_monitor.outputs import topics


def _raw(pixels, encoding, **changes):
    return topics.image(topics.header(0, "lens"), pixels, encoding), changes


def _mosaic(rgb, pattern):
    pixels = np.empty(rgb.shape[:2], np.uint8)
    for place, colour in enumerate(pattern):
        cells = np.s_[place // 2 :: 2, place % 2 :: 2]
        pixels[cells] = rgb[..., "rgb".index(colour)][cells]
    return pixels


def _planar(rgb, swapped):
    height = len(rgb)
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
    chroma = planes[height:].reshape(2, -1)[:: -1 if swapped else 1].T
    return np.vstack([planes[:height], chroma.reshape(height // 2, -1)])


def _messages(forms):
    for message, changes in forms:
        vars(message).update(changes)
        yield message


def lossless(rgb):
    alpha, bgr = np.full(rgb.shape[:2], 9, np.uint8), rgb[..., ::-1]
    padded = np.pad(rgb.reshape(len(rgb), -1), ((0, 0), (0, 10)), constant_values=7)
    forms = [
        _raw(rgb, "rgb8"),
        _raw(bgr, "bgr8"),
        _raw(bgr, "8UC3"),
        _raw(np.dstack([rgb, alpha]), "rgba8"),
        _raw(np.dstack([bgr, alpha]), "bgra8"),
        _raw(padded, "rgb8", width=rgb.shape[1]),
        _raw((rgb.astype(int) * 257 ^ 1).astype(">u2"), "rgb16", is_bigendian=1),
    ]
    return list(_messages(forms))


def lossy(rgb):
    """Their colours are right, but have less resolution."""
    uyvy, yuyv = (
        cv2.cvtColor(rgb, code) for code in (cv2.COLOR_RGB2YUV_UYVY, cv2.COLOR_RGB2YUV_YUY2)
    )
    forms = [
        *(_raw(uyvy, name) for name in ("yuv422", "uyvy")),
        *(_raw(yuyv, name) for name in ("yuv422_yuy2", "yuyv")),
        *(_raw(_planar(rgb, name == "nv21"), name, height=len(rgb)) for name in ("nv12", "nv21")),
        *(_raw(_mosaic(rgb, name), f"bayer_{name}8") for name in ("rggb", "bggr", "gbrg", "grbg")),
    ]
    return list(_messages(forms))


def grey(rgb):
    pixels = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    forms = [
        _raw(np.dstack([pixels] * 3), "rgb8"),
        _raw(pixels, "mono8"),
        _raw(pixels, "8UC1"),
        _raw(pixels.astype(np.uint16) * 257, "mono16"),
    ]
    return list(_messages(forms))


def compressed(rgb):
    """All are lossless."""
    data = cv2.imencode(".png", rgb[..., ::-1])[1].tobytes()
    formats = ("png", "", "jpeg", "rgb8; png compressed bgr8", "bgr8; png compressed bgr8")
    return [packet_message(data, 0, name) for name in formats]
