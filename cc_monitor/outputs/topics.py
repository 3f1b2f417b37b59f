"""The monitor's topics and their serialised messages, for the node and for bags alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from cc_monitor.arrays import Image
from cc_monitor.frames.messages import COMPRESSED_TYPE, RAW_TYPE
from cc_monitor.frames.typestore import typestore
from cc_monitor.outputs.overlay import draw_overlay, scaled, to_jpeg
from cc_monitor.outputs.rows import Row
from cc_monitor.result import Result

BOOL = "std_msgs/msg/Bool"
FLOAT = "std_msgs/msg/Float32"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
OK, WARN, ERROR, STALE = range(4)


def _make(kind: str, **fields: Any) -> Any:
    return typestore().types[kind](**fields)


def serialised(message: Any) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


def header(stamp_ns: int, frame_id: str) -> Any:
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    stamp = _make("builtin_interfaces/msg/Time", sec=seconds, nanosec=nanoseconds)
    return _make("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def flag(value: bool) -> Any:
    return _make(BOOL, data=value)


def image(head: Any, pixels: Image, encoding: str) -> Any:
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).reshape(-1).view(np.uint8)
    shape = {"height": height, "width": width, "step": len(data) // height}
    return _make(RAW_TYPE, header=head, encoding=encoding, is_bigendian=0, data=data, **shape)


def jpeg(head: Any, rgb: Image) -> Any:
    return _make(
        COMPRESSED_TYPE, header=head, format="rgb8; jpeg compressed bgr8", data=to_jpeg(rgb)
    )


def status(level: int, name: str, message: str, camera: str, values: Mapping[str, object]) -> Any:
    pairs = [_make("diagnostic_msgs/msg/KeyValue", key=k, value=str(v)) for k, v in values.items()]
    kind = "diagnostic_msgs/msg/DiagnosticStatus"
    return _make(kind, level=level, name=name, message=message, hardware_id=camera, values=pairs)


def diagnostics(head: Any, entries: list[Any]) -> Any:
    return _make(DIAGNOSTICS, header=head, status=entries)


@dataclass(frozen=True)
class Scored:
    """A frame with its result. The overlay is drawn once, and only if it is asked for."""

    camera: str
    header: Any
    rgb: Image
    result: Result
    row: Row
    scale: float = 1

    @cached_property
    def overlay(self) -> Image:
        return draw_overlay(self.rgb, self.result, self.scale)

    def map(self, pixels: Image, encoding: str) -> Any:
        return image(self.header, scaled(pixels, self.scale, cv2.INTER_NEAREST_EXACT), encoding)

    def status(self) -> Any:
        causes = self.row["causes"]
        entries = [
            status(WARN if causes else OK, "frame", causes or "ordinary", self.camera, self.row)
        ]
        for instance in self.result.instances:
            values = {
                "id": instance.id,
                **dict(zip(("x0", "y0", "x1", "y1"), instance.box, strict=True)),
                "area": instance.area,
                "score": f"{instance.score:.3f}",
                "on_road": int(instance.on_road),
            }
            level = WARN if instance.on_road else OK
            entries.append(
                status(level, f"instance {instance.id}", "unknown object", self.camera, values)
            )
        return diagnostics(self.header, entries)


class Topic(NamedTuple):
    kind: str
    build: Callable[[Scored], Any]

    @property
    def is_image(self) -> bool:
        return self.kind in (RAW_TYPE, COMPRESSED_TYPE)


# In the order of publishing: the most urgent first.
TOPICS = {
    "corner_case": Topic(BOOL, lambda s: flag(bool(s.result.flags.causes))),
    "semantic_flag": Topic(BOOL, lambda s: flag(s.result.flags.semantic)),
    "covariate_flag": Topic(BOOL, lambda s: flag(s.result.flags.covariate)),
    "covariate_score": Topic(FLOAT, lambda s: _make(FLOAT, data=s.result.covariate_score)),
    "status": Topic(DIAGNOSTICS, Scored.status),
    "overlay": Topic(RAW_TYPE, lambda s: image(s.header, s.overlay, "rgb8")),
    "overlay/compressed": Topic(COMPRESSED_TYPE, lambda s: jpeg(s.header, s.overlay)),
    "uncertainty": Topic(RAW_TYPE, lambda s: s.map(s.result.uncertainty, "32FC1")),
    "instances": Topic(RAW_TYPE, lambda s: s.map(s.result.instance_mask, "mono16")),
    "semantics": Topic(RAW_TYPE, lambda s: s.map(s.result.semantics, "mono8")),
}


def unscored_status(camera: str, head: Any, row: Row) -> Any:
    return diagnostics(head, [status(ERROR, "frame", row["problem"], camera, row)])
