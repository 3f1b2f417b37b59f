"""Thresholds that tolerate a given number of false events an hour, from held-out frames."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from cc_monitor.arrays import Floats
from cc_monitor.covariate.detectors import Detector
from cc_monitor.settings import FlagSettings
from cc_monitor.temporal.flags import HOLD, Latch

BLOCKS = 5
MAX_FOLDS = 6
MIN_HELD_OUT_FIT = 20
SCENE_SECONDS = 10
"""How long the score stays correlated: an hour holds 360 chances of a false event."""
UNLIKE = 1.5
"""A drive whose median shift under the other drives is past this is a domain of its own."""


@dataclass(frozen=True)
class Bank:
    """One drive's sampled descriptors."""

    vectors: Floats
    seconds: Floats

    @property
    def covered_seconds(self) -> float:
        """A thinned drive vouches for only a second round each frame."""
        return float(np.diff(self.seconds).clip(0, 1).sum())


@dataclass(frozen=True)
class Calibration:
    typical: float
    threshold: float
    scores: list[Floats]
    """Each drive's, from a detector that had not seen that stretch."""
    unlike: list[int]
    """The drives that the others do not cover."""


def _block_scores(banks: Sequence[Bank], fit: Callable[[Floats], Detector]) -> list[Floats]:
    scores = [np.zeros(len(bank.vectors)) for bank in banks]
    positions = [np.arange(len(drive)) * BLOCKS / len(drive) for drive in scores]
    for block in range(BLOCKS):
        # A gap beside the block keeps its near copies out of the fit.
        clear = [np.abs(position - block - 0.5) > 0.7 for position in positions]
        detector = fit(np.concatenate([b.vectors[c] for b, c in zip(banks, clear, strict=True)]))
        for bank, position, drive in zip(banks, positions, scores, strict=True):
            if (inside := position.astype(int) == block).any():
                drive[inside] = detector.score(bank.vectors[inside])
    return scores


def _drive_scores(banks: Sequence[Bank], fit: Callable[[Floats], Detector]) -> dict[int, Floats]:
    scores: dict[int, Floats] = {}
    for fold in range(min(MAX_FOLDS, len(banks))):
        others = [bank.vectors for n, bank in enumerate(banks) if n % MAX_FOLDS != fold]
        if sum(map(len, others)) >= MIN_HELD_OUT_FIT:
            detector = fit(np.concatenate(others))
            scores |= {
                n: detector.score(banks[n].vectors) for n in range(fold, len(banks), MAX_FOLDS)
            }
    return scores


def _events(excess: Floats, seconds: Floats, level: float, settings: FlagSettings) -> int:
    latch, count = Latch(), 0
    for value, elapsed in zip(
        excess.tolist(), np.diff(seconds, prepend=seconds[0]).tolist(), strict=True
    ):
        was = latch.raised
        present = value > level * (HOLD if was else 1)
        count += (
            latch.update(present, max(elapsed, 0), settings.covariate_rise, settings.clear_after)
            > was
        )
    return count


def lowest_quiet_level(levels: Floats, events: Callable[[float], int], tolerated: float) -> float:
    """Of ascending `levels`; the last if none is quiet enough."""
    index = bisect_left(
        range(len(levels) - 1), True, key=lambda i: events(float(levels[i])) <= tolerated
    )
    return float(levels[index])


def calibrate(
    banks: Sequence[Bank],
    fit: Callable[[Floats], Detector],
    per_hour: float,
    settings: FlagSettings,
) -> Calibration:
    """The higher of two estimates: the held-out scores' tail, extrapolated, and their replay."""
    scores = _block_scores(banks, fit)
    typical, high = np.quantile(np.concatenate(scores), [0.5, 0.9])
    chance = float(np.clip(per_hour * SCENE_SECONDS / 3600, 1e-9, 0.1))
    deviations = NormalDist().inv_cdf(1 - chance) / NormalDist().inv_cdf(0.9)
    margin = max((high - typical) * deviations, 1e-6 * abs(typical), 1e-9)

    replayed, unlike = list(scores), []
    for number, held_out in _drive_scores(banks, fit).items():
        if np.median(held_out) - typical > UNLIKE * margin:
            unlike.append(
                number
            )  # Counting it would deafen the monitor to all that is as far away.
        else:
            replayed[number] = held_out

    def events(level: float) -> int:
        pairs = zip(replayed, banks, strict=True)
        return sum(_events(drive - typical, bank.seconds, level, settings) for drive, bank in pairs)

    excess = np.concatenate(replayed) - typical
    hours = sum(bank.covered_seconds for bank in banks) / 3600
    level = lowest_quiet_level(
        np.unique(np.r_[margin, excess[excess > margin]]), events, per_hour * hours
    )
    return Calibration(float(typical), float(typical + level), scores, unlike)
