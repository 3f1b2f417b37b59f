"""The picture for people: the frame, a heat map, outlines with ids, and a banner with the flags."""

import cv2
import numpy as np

from cc_monitor.arrays import Image
from cc_monitor.result import Result

Colour = tuple[int, int, int]
# Okabe and Ito's colours, which colour-blind eyes tell apart.
PALETTE: tuple[Colour, ...] = (
    (86, 180, 233),
    (240, 228, 66),
    (0, 200, 146),
    (230, 159, 0),
    (224, 141, 187),
)
QUIET, ALARM, WHITE, BLACK = (24, 44, 64), (190, 70, 0), (255, 255, 255), (0, 0, 0)
FONT = cv2.FONT_HERSHEY_SIMPLEX
MAX_OPACITY = 0.55


def scaled(image: Image, scale: float, interpolation: int) -> Image:
    if scale == 1:
        return image
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=interpolation)


def draw_label(
    canvas: Image, text: str, corner: tuple[int, int], height: int, colours: tuple[Colour, Colour]
) -> None:
    """Text on a plate, kept inside the canvas and shrunk if it is too wide."""
    thickness = max(1, round(height / 16))
    size = height / 46
    width = cv2.getTextSize(text, FONT, size, thickness)[0][0] + height // 2
    size *= min(1, canvas.shape[1] / max(width, 1))
    left, top = max(0, min(corner[0], canvas.shape[1] - width)), max(0, corner[1])
    canvas[top : top + height, left : left + width] = colours[0]
    origin = (left + height // 4, top + height * 3 // 4)
    cv2.putText(canvas, text, origin, FONT, size, colours[1], thickness, cv2.LINE_AA)


def _heat(canvas: Image, result: Result, scale: float) -> None:
    level = result.geometry.unrotate(result.coarse.uncertainty)
    threshold = result.coarse.threshold
    opacity = (MAX_OPACITY * np.clip(2 * level / threshold - 1, 0, 1))[..., None]
    x0, y0, x1, y1 = (round(edge * scale) for edge in result.geometry.box)
    window = canvas[y0:y1, x0:x1]
    if not opacity.any() or not window.size:
        return
    colour = cv2.applyColorMap(cv2.convertScaleAbs(level, alpha=170), cv2.COLORMAP_PLASMA)[
        ..., ::-1
    ]
    tint, clear = (
        cv2.resize(layer.astype(np.uint8), window.shape[1::-1])
        for layer in (colour * opacity, (255 * (1 - opacity)).repeat(3, 2))
    )
    window[:] = cv2.add(cv2.multiply(window, clear, scale=1 / 255), tint)


def _unit(canvas: Image) -> int:
    """The height of a line of text, so that 480p and 4K look alike."""
    return max(12, min(canvas.shape[0] // 18, canvas.shape[1] // 28))


def _banner(canvas: Image, text: str, colour: Colour) -> None:
    canvas[: _unit(canvas)] = colour
    draw_label(canvas, text, (0, 0), _unit(canvas), (colour, WHITE))


def draw_overlay(rgb: Image, result: Result, scale: float = 1) -> Image:
    canvas = np.array(scaled(rgb, scale, cv2.INTER_LINEAR), order="C")
    _heat(canvas, result, scale)
    unit = _unit(canvas)
    line, text = max(2, unit // 10), unit * 4 // 5
    for instance, inside in result.outlines:
        colour, corner = PALETTE[instance.id % len(PALETTE)], instance.box[:2]
        found, _ = cv2.findContours(
            inside.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner
        )
        contours = [(contour * scale).astype(np.int32) for contour in found]
        cv2.polylines(canvas, contours, True, BLACK, line + 2)
        cv2.polylines(canvas, contours, True, colour, line, cv2.LINE_AA)
        place = (round(corner[0] * scale), max(unit, round(corner[1] * scale) - text - line))
        note = f"#{instance.id} | {instance.score:.2f}{'' if instance.on_road else ' off road'}"
        draw_label(canvas, note, place, text, (colour, BLACK))
    causes = result.flags.causes
    status = f"CORNER CASE: {', '.join(causes)}" if causes else "No corner case"
    _banner(canvas, f"{status}  |  score {result.covariate_score:.3g}", ALARM if causes else QUIET)
    return canvas


def draw_unscored(shape: tuple[int, int]) -> Image:
    canvas = np.full((*shape, 3), 60, np.uint8)
    _banner(canvas, "NOT SCORED", ALARM)
    return canvas


def to_jpeg(rgb: Image, quality: int = 85) -> Image:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].ravel()
