"""One camera's stream: what comes before and after the network, and the state it keeps."""

import zlib
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from cc_monitor.arrays import Floats, Image, Mask
from cc_monitor.backends.base import NetworkOutput
from cc_monitor.covariate.conditions import condition_levels
from cc_monitor.covariate.descriptor import LEARNT, describe, load_detector
from cc_monitor.covariate.projection import project
from cc_monitor.covariate.statistics import picture_statistics
from cc_monitor.errors import FrameError, SettingsError
from cc_monitor.frames.encodings import check_size
from cc_monitor.frames.folder import read_picture
from cc_monitor.frames.geometry import Geometry
from cc_monitor.model_folder import Model, section
from cc_monitor.result import Coarse, Found, Result
from cc_monitor.semantic.instances import find_blobs
from cc_monitor.semantic.tracking import Tracker
from cc_monitor.settings import StreamSettings, path_of
from cc_monitor.temporal.clock import Clock
from cc_monitor.temporal.flags import Evidence, Sighting, Smoother


class Prepared(NamedTuple):
    """A frame on its way into the network."""

    image: Image
    statistics: Floats
    geometry: Geometry


@dataclass
class State:
    clock: Clock = field(default_factory=Clock)
    tracker: Tracker = field(default_factory=Tracker)
    smoother: Smoother = field(default_factory=Smoother)
    fingerprint: int | None = None
    """Of the last picture. Sensor noise makes even a parked car's frames differ."""


_thread_pools = cache(ThreadpoolController)


def _geometry(shape: tuple[int, ...], settings: StreamSettings) -> Geometry:
    return Geometry((shape[0], shape[1]), tuple(settings.roi), settings.rotate)


def prepare(rgb: Image, size: tuple[int, int], settings: StreamSettings) -> Prepared:
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        given = f"{rgb.dtype} {rgb.shape}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
        raise FrameError(f"a frame must be a uint8 array of H x W x 3, not {given}")
    check_size(*rgb.shape[:2])
    geometry = _geometry(rgb.shape, settings)
    image = geometry.to_network(rgb, size)
    upright = np.rot90(geometry.crop(rgb), -settings.rotate // 90)
    return Prepared(image, picture_statistics(upright, image), geometry)


def _watched(model: Model, settings: StreamSettings) -> Mask:
    """Where objects may be reported, on the network's maps. A user's mask replaces a fitted one."""
    height, width = (side // 2 for side in model.card.architecture.input_size)
    if not settings.mask:
        return np.asarray(model.reference.get("watched", np.ones((height, width))), bool)
    try:
        picture = read_picture(path_of(settings.mask)).max(2)
    except FrameError as error:
        raise SettingsError(f"mask = {error}") from None
    # Masks are saved with 1 for "keep" as well as with 255.
    keep = (picture > picture.max() / 2).astype(np.uint8) * 255
    watched = _geometry(keep.shape, settings).to_network(keep, (height, width)) > 127
    if not watched.any():
        raise SettingsError(
            f"mask = {settings.mask} is black all over, so nothing would be watched"
        )
    return watched


class Stream:
    def __init__(self, model: Model, settings: StreamSettings) -> None:
        self.model, self.settings = model, settings
        self.state = State()
        card = model.card
        self._detector = load_detector(
            card.covariate.detector, section(model.reference, "detector")
        )
        self._probes = section(model.reference, "conditions")
        self._map = section(model.reference, "map")
        self._watched = _watched(model, settings)
        self._is_road = np.isin(np.arange(256), card.architecture.classes.road).astype(np.uint8)

    def reset(self) -> None:
        self.state = State()

    def prepare(self, rgb: Image) -> Prepared:
        return prepare(rgb, self.model.card.architecture.input_size, self.settings)

    def judge(self, frame: Prepared, output: NetworkOutput, stamp_ns: int) -> Result:
        """Instances, then the co-variate score, then smoothing."""
        # After a product this small, BLAS's idle threads would spin on the network's cores.
        with _thread_pools().limit(limits=1):
            return self._judge(frame, output, stamp_ns)

    def _judge(self, frame: Prepared, output: NetworkOutput, stamp_ns: int) -> Result:
        descriptor = describe(output.pooled, frame.statistics, output.uncertainty)
        if not np.isfinite(descriptor).all() or not np.isfinite(output.embedding.sum()):
            raise FrameError("the network gave NaN or infinity")
        if self.state.clock.restarts(stamp_ns):
            self.reset()
        state, card = self.state, self.model.card
        first = state.clock.stamp_ns is None
        elapsed = state.clock.advance(stamp_ns)

        coarse, found, sightings = self.objects(frame, output, state.tracker, elapsed)
        score = float(self._detector.score(descriptor[None])[0])
        shift = card.covariate.shift(score)
        evidence = Evidence(elapsed, shift, self._conditions(frame, descriptor), sightings, first)
        flags = state.smoother.update(evidence, self.settings, card)
        outlier = shift > self.settings.shift_threshold
        place = project(self._map, descriptor)
        return Result(
            stamp_ns,
            score,
            outlier,
            flags,
            evidence,
            descriptor,
            place,
            found,
            coarse,
            frame.geometry,
        )

    def objects(
        self, frame: Prepared, output: NetworkOutput, tracker: Tracker, elapsed: float
    ) -> tuple[Coarse, tuple[Found, ...], tuple[Sighting, ...]]:
        x0, y0, x1, y1 = frame.geometry.box
        cell_area = (x1 - x0) * (y1 - y0) / output.uncertainty.size
        thresholds = self.model.card.thresholds
        uncertainty = np.clip(output.uncertainty, 0, 1) * self._watched
        road = cv2.LUT(output.semantics.astype(np.uint8), self._is_road)
        min_cells = int(np.ceil(self.settings.min_area / cell_area))
        labels, blobs = find_blobs(uncertainty, output.embedding, road, thresholds, min_cells)
        tracked = list(zip(blobs, tracker.update(blobs, elapsed), strict=True))
        # Faint blobs are tracked and saved, but become instances only once they score enough.
        needed = self.settings.object_threshold or thresholds.object
        return (
            Coarse(uncertainty, output.semantics, labels, thresholds.pixel),
            tuple(Found(b.label, t.id, b.score, b.on_road) for b, t in tracked if t.peak >= needed),
            tuple(
                Sighting(
                    track.held_score, track.peak, track.age, round(b.cells * cell_area), b.on_road
                )
                for b, track in tracked
            ),
        )

    def _conditions(self, frame: Prepared, descriptor: Floats) -> dict[str, float]:
        levels = dict(zip(LEARNT, condition_levels(self._probes, descriptor).tolist(), strict=True))
        fingerprint = zlib.crc32(frame.image.data)
        levels["frozen"] = float(fingerprint == self.state.fingerprint)
        self.state.fingerprint = fingerprint
        return levels
