"""`fit`: learning what is ordinary from unlabelled drives. The network stays as it is."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cc_monitor.arrays import Floats
from cc_monitor.backends.graphs import Graphs
from cc_monitor.covariate.conditions import condition_levels
from cc_monitor.covariate.descriptor import LEARNT, Layout, fit_detector
from cc_monitor.covariate.projection import fit_map
from cc_monitor.errors import InputError
from cc_monitor.frames.inputs import Input
from cc_monitor.model_card import Covariate, Drive
from cc_monitor.model_folder import (
    FITTED_CENTRES,
    RECURRING_CENTRES,
    Model,
    Tensors,
    check_destination,
    prefixed,
    save_model,
    section,
)
from cc_monitor.settings import EngineSettings, StreamSettings
from cc_monitor.stream import Stream
from cc_monitor.temporal.events import count_events
from cc_monitor.training.calibration import Bank, Calibration, calibrate, lowest_quiet_level
from cc_monitor.training.describing import Describer, token_centres
from cc_monitor.training.recipe import FitOptions
from cc_monitor.training.survey import DriveSurvey, Survey, TokenSample, read_drives

MIN_FRAMES = 20
MIN_BANK = 50
RECURS = 3
"""Frames."""
COMMON = 0.2
"""A condition that shows in this share of a drive's frames is ordinary from then on."""
MAX_OBJECT_THRESHOLD = 0.9
"""Drives with real obstacles in them must not make the monitor blind."""


class FitJob(NamedTuple):
    model: Model
    drives: list[Input]
    out: Path
    engine: EngineSettings
    settings: StreamSettings


@dataclass(frozen=True)
class Fit:
    model: Model
    calibration: Calibration
    hours: float
    """Of driving that vouch for the false-event rate."""
    odd_frames: list[tuple[float, str]]
    """Shift and place of the new frames that look least like the rest."""
    semantic_events: int
    """Left in the held-out frames at the chosen object threshold."""


def _thinned(bank: Bank, most: int) -> Bank:
    rows = np.linspace(0, len(bank.vectors) - 1, min(most, len(bank.vectors))).astype(int)
    return Bank(bank.vectors[rows], bank.seconds[rows])


def _with_centres(model: Model, samples: list[TokenSample]) -> Tensors:
    """An earlier fit's centres stay, so that what they made ordinary remains so."""
    reference = dict(model.reference)
    for kind, room in (("fitted", FITTED_CENTRES), ("recurring", RECURRING_CENTRES)):
        groups = [getattr(sample, kind) for sample in samples]
        if sum(len(group) > 0 for group in groups) >= RECURS:
            centres = token_centres(np.concatenate(groups), room)
            earlier = reference.get(f"centres.{kind}", centres[:0])
            reference[f"centres.{kind}"] = _without_closest(
                np.concatenate([earlier, centres]), room
            )
    return reference


def _without_closest(centres: Floats, count: int) -> Floats:
    """Drops the centres that have a near twin, until `count` are left."""
    likeness = centres.astype(np.float32) @ centres.astype(np.float32).T
    np.fill_diagonal(likeness, -2)
    kept = np.ones(len(centres), bool)
    for _ in range(len(centres) - count):
        twin = likeness.argmax() % len(centres)
        kept[twin], likeness[twin], likeness[:, twin] = False, -2, -2
    return centres[kept]


def _object_threshold(
    model: Model,
    surveys: list[DriveSurvey],
    describer: Describer,
    settings: StreamSettings,
    per_hour: float,
) -> tuple[float, int]:
    """From each drive's last frames, judged against centres learnt without them."""
    earlier = [sample for s in surveys for sample in s.tokens[: -len(s.ending)] or s.tokens]
    held_out = replace(model, reference=_with_centres(model, earlier))
    drives = []
    for drive in surveys:
        stream = Stream(held_out, settings)
        drives.append([
            stream.judge(frame, describer(frame, held_out.centres)[0], stamp_ns).evidence
            for stamp_ns, frame in drive.ending
        ])  # fmt: skip
    hours = sum(min(evidence.elapsed, 1) for drive in drives for evidence in drive) / 3600

    def events(level: float) -> int:
        trial = settings.model_copy(
            update={"object_threshold": level, "flag_on": ["unknown_object"]}
        )
        return sum(count_events(drive, trial, model.card) for drive in drives)

    floor = model.card.thresholds.object
    levels = np.linspace(floor, max(floor, MAX_OBJECT_THRESHOLD), 21)
    level = lowest_quiet_level(levels, events, per_hour * hours)
    return level, events(level)


def _ordinary_conditions(banks: list[Bank], probes: Tensors) -> list[str]:
    present = [condition_levels(probes, bank.vectors) > 0.5 for bank in banks]
    common = np.any([(p.mean(0) >= COMMON) & (p.sum(0) >= 10) for p in present], axis=0)
    return [name for name, is_common in zip(LEARNT, common, strict=True) if is_common]


def _earlier_banks(model: Model) -> list[Bank]:
    drives = range(len(model.card.fitted_on))
    return [Bank(**section(model.reference, f"bank.{number}")) for number in drives]


def fit(jobs: list[FitJob], options: FitOptions) -> list[Fit]:
    """A job for each camera of a rig. A model that is fitted already keeps its drives."""
    for job in jobs:
        check_destination(job.out)
        _check_count(sum(drive.open().count or MIN_FRAMES for drive in job.drives), job.model)
    with ExitStack() as stack:
        describers, surveys = dict[str, Describer](), []
        for model, drives, _, engine, settings in jobs:
            graphs = Graphs.of(model)
            if graphs.key not in describers:
                describers[graphs.key] = stack.enter_context(Describer(graphs, engine))
            most = max(MIN_BANK, options.max_frames // (len(model.card.fitted_on) + len(drives)))
            surveys.append(Survey(drives, most, model, describers[graphs.key], settings))
        read_drives(surveys)
        for survey in surveys:
            _check_count(sum(len(drive.places) for drive in survey.seen), survey.model)
        return [_learn(survey, job.out, options) for survey, job in zip(surveys, jobs, strict=True)]


def _learn(survey: Survey, out: Path, options: FitOptions) -> Fit:
    model, drives, surveys, settings = survey.model, survey.drives, survey.seen, survey.settings
    card, describer, per_hour = model.card, survey.describer, options.false_events_per_hour
    if (watched := survey.body.watched()) is not None:
        watched = watched & model.reference.get("watched", True)
        model = replace(model, reference={**model.reference, "watched": watched})
    object_threshold, events = _object_threshold(model, surveys, describer, settings, per_hour)
    reference = _with_centres(model, [sample for drive in surveys for sample in drive.tokens])
    banks = [_thinned(bank, survey.most) for bank in _earlier_banks(model)]
    banks += [drive.bank for drive in surveys]

    vectors = np.concatenate([bank.vectors for bank in banks])
    layout = Layout(vectors.shape[1], model.centres.shape[1])
    detector = options.detector or card.covariate.detector
    descriptor = options.descriptor or card.covariate.descriptor
    probes = section(reference, "conditions")
    fit_to = partial(fit_detector, detector, groups=layout.groups(descriptor), probes=probes)
    calibration = calibrate(banks, fit_to, per_hour, settings)
    reference = {k: v for k, v in reference.items() if not k.startswith("detector.")}
    reference |= prefixed(fit_to(vectors).tensors(), "detector") | prefixed(
        fit_map(vectors, layout), "map"
    )
    for number, bank in enumerate(banks):
        reference |= prefixed(vars(bank), f"bank.{number}")

    covariate = Covariate(
        detector=detector,
        descriptor=descriptor,
        typical=calibration.typical,
        threshold=calibration.threshold,
        ordinary_conditions=_ordinary_conditions(banks, probes),
        int8=describer.int8 and (card.covariate.int8 or not model.fitted),
    )
    added = [
        Drive(name=drive.name, frames=len(s.places), seconds=float(np.ptp(s.bank.seconds)))
        for drive, s in zip(drives, surveys, strict=True)
    ]
    thresholds = card.thresholds.model_copy(update={"object": object_threshold})
    changes = {
        "covariate": covariate,
        "thresholds": thresholds,
        "fitted_on": card.fitted_on + added,
    }
    fitted = save_model(out, card.model_copy(update=changes), model.weights.read_bytes(), reference)
    shifts = map(covariate.shift, np.concatenate(calibration.scores[-len(drives) :]).tolist())
    odd = sorted(zip(shifts, (place for drive in surveys for place in drive.places), strict=True))
    hours = sum(bank.covered_seconds for bank in banks) / 3600
    return Fit(fitted, calibration, hours, [item for item in odd[:-11:-1] if item[0] > 1], events)


def _check_count(frames: int, model: Model) -> None:
    if not model.fitted and frames < MIN_FRAMES:
        raise InputError(
            f"a fit needs at least {MIN_FRAMES} frames, and these drives have {frames}"
        )
