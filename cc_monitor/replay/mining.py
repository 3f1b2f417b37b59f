"""`mine`: the frames most worth labelling, which are unusual and unlike each other."""

import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel, TypeAdapter

from cc_monitor.covariate.descriptor import last_layer
from cc_monitor.files import short_hash, write_bytes
from cc_monitor.frames.inputs import Input
from cc_monitor.frames.sampling import sample_frames
from cc_monitor.frames.source import Frame
from cc_monitor.model_card import ModelCard
from cc_monitor.replay.fleet import Setup
from cc_monitor.result import Result
from cc_monitor.settings import StreamSettings
from cc_monitor.temporal.events import strength

DISTINCT = 0.2
"""Cosine distance at which two frames count as wholly different."""


class Outline(BaseModel):
    box: tuple[int, int, int, int]
    area: int
    score: float
    polygons: list[list[int]]


class Candidate(BaseModel):
    recording: int = 0
    source: str
    frame: int
    stamp_ns: int
    reason: str
    score: float
    covariate_score: float
    object_score: float
    look: list[float]
    outlines: list[Outline]


CANDIDATES = TypeAdapter(list[Candidate])


def _outlines(result: Result) -> list[Outline]:
    outlines = []
    for instance, inside in result.outlines:
        contours, _ = cv2.findContours(
            inside.astype(np.uint8),
            cv2.RETR_EXTERNAL,
            cv2.CHAIN_APPROX_TC89_KCOS,
            offset=instance.box[:2],
        )
        if polygons := [[*map(int, contour.flat)] for contour in contours if len(contour) >= 3]:
            outlines.append(
                Outline(
                    box=instance.box, area=instance.area, score=instance.score, polygons=polygons
                )
            )
    return outlines


def _candidate(
    frame: Frame, result: Result, card: ModelCard, settings: StreamSettings, width: int
) -> Candidate:
    """Judged by this frame alone, since a folder's pictures may be unrelated."""
    objects = (found.score for found in result.found if found.on_road or not settings.on_road_only)
    levels = {cause: strength(result.evidence, [cause]) for cause in settings.flag_on}
    object_score = max(objects, default=0.0)
    if "unknown_object" in levels:
        levels["unknown_object"] = object_score
    levels |= dict.fromkeys(levels.keys() & {"frozen", *card.covariate.ordinary_conditions}, 0.0)
    reason = max(levels, key=levels.__getitem__)
    return Candidate(
        source=frame.source,
        frame=frame.index,
        stamp_ns=frame.stamp_ns,
        reason=reason,
        score=levels[reason],
        covariate_score=result.covariate_score,
        object_score=object_score,
        look=last_layer(result.descriptor, width).astype(float).round(4).tolist(),
        outlines=_outlines(result),
    )


def most_worthwhile(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """Greedily by score, which falls for each frame as one like it is chosen."""
    looks = np.array([candidate.look for candidate in candidates], np.float32)
    scores = np.array([candidate.score for candidate in candidates]) + 1e-3
    novelty, chosen = np.ones(len(candidates)), list[int]()
    for _ in range(min(count, len(candidates))):
        chosen.append(best := int((scores**2 * novelty).argmax()))
        novelty = np.minimum(novelty, np.maximum(1 - looks @ looks[best], 0) / DISTINCT)
        novelty[best] = -1
    return [candidates[index] for index in chosen]


def shortlist(
    recording: Input, setup: Setup, count: int, stride: int, work: Path
) -> list[Candidate]:
    """One recording's best frames, in bounded memory. They are kept in `work`, for a rerun."""
    recording.open()
    monitor = setup.monitor()
    card, width = monitor.model.card, monitor.model.centres.shape[1]
    key = short_hash(recording, recording.fingerprint(), card, setup.settings, count, stride)
    path = work / f"{key}.json"
    if not path.is_file():
        pool: list[Candidate] = []
        for frame, rgb in sample_frames(recording, sys.maxsize, stride):
            pool.append(
                _candidate(frame, monitor.process(rgb, frame.stamp_ns), card, setup.settings, width)
            )
            if len(pool) >= 2 * count + 500:
                pool = most_worthwhile(pool, count)
        write_bytes(path, CANDIDATES.dump_json(most_worthwhile(pool, count)))
    return CANDIDATES.validate_json(path.read_bytes())
