"""A bounded, even sample of a recording."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cc_monitor.arrays import Image
from cc_monitor.errors import FormatError, FrameError, InputError
from cc_monitor.frames.bag import BagSource, read_together
from cc_monitor.frames.inputs import Input
from cc_monitor.frames.source import Frame, Source, decoded
from cc_monitor.progress import track


def _frames(sources: list[Source]) -> Iterator[tuple[int, Frame]]:
    if bags := [source for source in sources if isinstance(source, BagSource)]:
        return read_together(bags)
    return ((camera, frame) for camera, source in enumerate(sources) for frame in source)


def sample_cameras(
    views: Sequence[Input], limits: Sequence[int], stride: int = 1
) -> Iterator[tuple[Frame, Image]]:
    """The cameras of one recording in one pass, with at most its limit of frames from each.

    Broken frames are passed over with a warning; a camera with no good one is an error.
    """
    sources = [view.open() for view in views]
    counts = [source.count or sum(1 for _ in source) for source in sources]
    strides = [max(stride, math.ceil(n / most)) for n, most in zip(counts, limits, strict=True)]
    total = sum(math.ceil(n / step) for n, step in zip(counts, strides, strict=True))
    chosen = (replace(f, camera=n) for n, f in _frames(sources) if f.index % strides[n] == 0)
    good, bad, problems = Counter[int](), Counter[int](), dict[int, str]()

    def unreadable(camera: int) -> InputError:
        where = f"{views[camera].path} {views[camera].topic}".strip()
        return InputError(f"no frame of {where} can be read: {problems.get(camera, 'it is empty')}")

    for frame, rgb in track(decoded(chosen), views[0].name, total):
        if isinstance(rgb, FrameError):
            bad[frame.camera] += 1
            problems.setdefault(frame.camera, str(rgb))
            if isinstance(rgb, FormatError) and not good[frame.camera]:
                raise unreadable(frame.camera)
        else:
            good[frame.camera] += 1
            yield frame, rgb
    for camera in range(len(views)):
        if not good[camera]:
            raise unreadable(camera)
        if bad[camera]:
            log = logging.getLogger(__name__)
            log.warning("Passed over %d frames: %s", bad[camera], problems[camera])


def sample_frames(drive: Input, most: int, stride: int = 1) -> Iterator[tuple[Frame, Image]]:
    return sample_cameras([drive], [most], stride)
