"""A bounded, even sample of a recording."""

import logging
import math
from collections.abc import Iterator

from cc_monitor.arrays import Image
from cc_monitor.errors import FormatError, FrameError, InputError
from cc_monitor.frames.inputs import Input
from cc_monitor.frames.source import Frame, decoded
from cc_monitor.progress import track


def sample_frames(drive: Input, most: int, stride: int = 1) -> Iterator[tuple[Frame, Image]]:
    """Broken frames are passed over with a warning; a drive with no good one is an error."""
    source = drive.open()
    count = source.count or sum(1 for _ in source)
    stride = max(stride, math.ceil(count / most))
    chosen = (frame for frame in source if frame.index % stride == 0)
    good, faults = 0, list[FrameError]()
    for frame, rgb in track(decoded(chosen), drive.name, math.ceil(count / stride)):
        if not isinstance(rgb, FrameError):
            good += 1
            yield frame, rgb
        else:
            faults.append(rgb)
            if isinstance(rgb, FormatError) and not good:
                break
    if not good:
        raise InputError(
            f"no frame of {drive.path} can be read: {faults[0] if faults else 'it is empty'}"
        )
    if faults:
        logging.getLogger(__name__).warning("Passed over %d frames: %s", len(faults), faults[0])
