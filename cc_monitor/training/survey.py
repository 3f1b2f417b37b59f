"""One pass over ordinary drives, which keeps a bounded sample of all that `fit` learns from."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from cc_monitor.arrays import Floats, Image, Mask
from cc_monitor.backends.base import NetworkOutput
from cc_monitor.frames.inputs import Input
from cc_monitor.frames.sampling import sample_frames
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
    bank: Bank
    places: list[str]
    """Where each descriptor's frame is found."""
    tokens: list[TokenSample]
    ending: list[tuple[int, Prepared]]
    """The last frames with their stamps, on which the semantic flag is calibrated."""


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


def survey(
    drives: list[Input], most: int, model: Model, describer: Describer, settings: StreamSettings
) -> tuple[list[DriveSurvey], Mask | None]:
    """At most `most` frames of each drive. Also returns where objects should be watched for."""
    rng, body, surveys = np.random.default_rng(0), BodyFinder(model), []
    for drive in drives:
        frames = min(most, drive.open().count or most)
        tokens_each = max(4, TOKENS // (frames * len(drives)))
        kept = max(2, min(HELD_OUT_FRAMES // len(drives), frames // BLOCKS))
        vectors, stamps, places, samples, ending = [], [], [], [], list[tuple[int, Prepared]]()
        for frame, rgb in sample_frames(drive, most):
            prepared = prepare(rgb, model.card.architecture.input_size, settings)
            output, vector, tokens = describer(prepared, model.centres)
            body.add(prepared, output)
            vectors.append(vector)
            stamps.append(frame.stamp_ns)
            places.append(f"{frame.source} (frame {frame.index})")
            samples.append(
                _token_sample(rng, tokens, output, model.card.thresholds.pixel, tokens_each)
            )
            ending = [*ending, (frame.stamp_ns, prepared)][-kept:]
        bank = Bank(np.stack(vectors), (np.array(stamps) - stamps[0]) / 1e9)
        surveys.append(DriveSurvey(bank, places, samples, ending))
    return surveys, body.watched()
