"""One pass over ordinary drives, which keeps a bounded sample of all that `fit` learns from."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from cc_monitor.arrays import Floats, Image, Mask
from cc_monitor.backends.base import NetworkOutput
from cc_monitor.frames.inputs import Input
from cc_monitor.frames.sampling import sample_cameras
from cc_monitor.frames.source import Frame
from cc_monitor.model_folder import Model
from cc_monitor.settings import StreamSettings
from cc_monitor.stream import Prepared, prepare
from cc_monitor.training.calibration import BLOCKS, Bank
from cc_monitor.training.describing import Describer

TOKENS = 60_000
HELD_OUT_FRAMES = 240
STEADY = 0.6
"""What stays put in this share of a moving car's frames belongs to the car."""
MOVING = 1.0
"""Least mean change of grey from frame to frame, in a car that moves."""


class TokenSample(NamedTuple):
    fitted: Floats
    """Any of a frame's tokens."""
    recurring: Floats
    """Those that read as unknown, although the drive is ordinary."""


@dataclass
class DriveSurvey:
    vectors: list[Floats] = field(default_factory=list)
    stamps: list[int] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    """Where each descriptor's frame is found."""
    tokens: list[TokenSample] = field(default_factory=list)
    ending: list[tuple[int, Prepared]] = field(default_factory=list)
    """The last frames with their stamps, on which the semantic flag is calibrated."""

    @property
    def bank(self) -> Bank:
        return Bank(np.stack(self.vectors), (np.array(self.stamps) - self.stamps[0]) / 1e9)


@dataclass
class BodyFinder:
    """Finds the car's own body: what stays at the border and reads as a vehicle or as unknown."""

    model: Model
    _votes: Floats = field(default_factory=lambda: np.zeros(1))
    _frames: int = 0
    _last: Image | None = None

    def add(self, frame: Prepared, output: NetworkOutput) -> None:
        thumbnail, last = cv2.resize(frame.image, (64, 36)), self._last
        self._last = thumbnail
        if last is not None and cv2.absdiff(thumbnail, last).mean() > MOVING:
            card = self.model.card
            vehicle = np.isin(output.semantics, card.architecture.classes.things)
            vehicle[: len(vehicle) * 2 // 3] = False  # Higher up, it is the car ahead.
            self._votes = self._votes + (vehicle | (output.uncertainty > card.thresholds.pixel))
            self._frames += 1

    def watched(self) -> Mask | None:
        """None where there is no body to be seen, or too little to go by."""
        if self._frames < 20:
            return None
        _, regions = cv2.connectedComponents((self._votes > STEADY * self._frames).view(np.uint8))
        border = np.r_[regions[0], regions[-1], regions[:, 0], regions[:, -1]]
        body = np.isin(regions, border[border > 0]).view(np.uint8)
        return cv2.dilate(body, np.ones((5, 5), np.uint8)) == 0 if 0 < body.mean() < 0.4 else None


def _token_sample(
    rng: np.random.Generator, tokens: Floats, output: NetworkOutput, threshold: float, count: int
) -> TokenSample:
    cell = round((output.uncertainty.size / len(tokens)) ** 0.5)
    rows, columns = output.uncertainty.shape
    unknown = (output.uncertainty > threshold).reshape(rows // cell, cell, columns // cell, cell)
    strange = np.flatnonzero(unknown.mean((1, 3)) > 0.25)
    chosen = (rng.permutation(len(tokens))[:count], rng.permutation(strange)[:count])
    return TokenSample(*(tokens[indices].astype(np.float16) for indices in chosen))


@dataclass
class Survey:
    """One camera's. It takes at most `most` frames of each drive."""

    drives: list[Input]
    most: int
    model: Model
    describer: Describer
    settings: StreamSettings

    def __post_init__(self) -> None:
        self.body, self._rng = BodyFinder(self.model), np.random.default_rng(0)
        self.seen = [DriveSurvey() for _ in self.drives]
        self._expected = [min(self.most, drive.open().count or self.most) for drive in self.drives]

    def add(self, drive: int, frame: Frame, rgb: Image) -> None:
        seen, frames, card = self.seen[drive], self._expected[drive], self.model.card
        prepared = prepare(rgb, card.architecture.input_size, self.settings)
        output, vector, tokens = self.describer(prepared, self.model.centres)
        self.body.add(prepared, output)
        seen.vectors.append(vector)
        seen.stamps.append(frame.stamp_ns)
        seen.places.append(f"{frame.source} (frame {frame.index})")
        each = max(4, TOKENS // (frames * len(self.drives)))
        seen.tokens.append(_token_sample(self._rng, tokens, output, card.thresholds.pixel, each))
        kept = max(2, min(HELD_OUT_FRAMES // len(self.drives), frames // BLOCKS))
        seen.ending = [*seen.ending, (frame.stamp_ns, prepared)][-kept:]


def read_drives(surveys: list[Survey]) -> None:
    """Each drive is read once, for all cameras."""
    limits = [survey.most for survey in surveys]
    for drive, views in enumerate(zip(*(survey.drives for survey in surveys), strict=True)):
        for frame, rgb in sample_cameras(views, limits):
            surveys[frame.camera].add(drive, frame, rgb)
