"""The frames that a model is trained on: which are held out, and labels for those with none."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np

from cc_monitor.arrays import Image
from cc_monitor.errors import InputError
from cc_monitor.files import short_hash
from cc_monitor.frames.class_lists import UNKNOWN, VOID, classes_named, plain
from cc_monitor.frames.datasets import Dataset, Sample, open_dataset, read_labels, thing_components
from cc_monitor.frames.inputs import Input
from cc_monitor.frames.sampling import sample_frames
from cc_monitor.model_card import Classes, Drive
from cc_monitor.training.views import View

MAX_UNLABELLED = 1500
MAX_WIDTH = 1280
HELD_OUT_EVERY = 10
RUN = 6
"""Frames are held out in runs, because neighbours in a video are near copies."""
ROAD_AND_OTHER = Classes(names=["road", "other"], road=[0], things=[])


@dataclass(frozen=True)
class Item:
    load: Callable[[], View]
    labelled: bool
    weight: float
    """How often it is drawn; a small data set is drawn more often."""


def _labelled(dataset: Dataset, sample: Sample, classes: Classes) -> View:
    image, labels = dataset.load(sample)
    labels[labels == UNKNOWN] = VOID
    if sample.instances:
        ids = read_labels(sample.instances)
        ids[(ids < 1000) | ~np.isin(labels, classes.things)] = 0
        return View(image, labels, ids)
    return View(image, labels, thing_components(labels, classes.things))


def _unlabelled(packed: Image) -> View:
    image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return View(
        image, np.full(image.shape[:2], VOID, np.uint8), np.zeros(image.shape[:2], np.int32)
    )


def _packed(rgb: Image) -> Image:
    scale = min(1, MAX_WIDTH / rgb.shape[1])
    small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 97])[1]


class Corpus:
    def __init__(
        self, roots: Sequence[Path], unlabelled: Sequence[Input], hold_out: Sequence[str] = ()
    ) -> None:
        """The first data set names the classes. With none, they are `road` and `other`."""
        datasets = [open_dataset(root) for root in roots]
        self.held_out_classes = [plain(name) for name in hold_out]
        self.classes = ROAD_AND_OTHER
        if datasets:
            names = datasets[0].class_names
            if stray := set(self.held_out_classes) - set(names):
                raise InputError(f"there is no class {min(stray)} to hold out: {', '.join(names)}")
            self.classes = classes_named([n for n in names if n not in self.held_out_classes])
        self.sources: list[Drive] = []
        self.training: list[Item] = []
        self.validation: list[Item] = []
        self._identity: list[object] = [self.classes]
        for dataset in datasets:
            dataset = dataset.in_terms_of(self.classes, self.held_out_classes)
            loaders = [
                partial(_labelled, dataset, sample, self.classes) for sample in dataset.samples
            ]
            self._add(dataset.name, loaders, labelled=True)
            files = [p for sample in dataset.samples for p in (sample.image, sample.labels)]
            self._identity += [(p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in files]
        for drive in unlabelled:
            frames = sample_frames(drive, MAX_UNLABELLED // len(unlabelled) + 1)
            packed = [_packed(rgb) for _, rgb in frames]
            self._add(drive.name, [partial(_unlabelled, data) for data in packed], labelled=False)
            self._identity += [(len(data), int(data.sum())) for data in packed]
        if min(len(self.training), len(self.validation)) < 2 or len(self.training) < 10:
            raise InputError("training needs at least 16 frames")
        logging.getLogger(__name__).info(
            "Training on %d frames; %d are held out.", len(self.training), len(self.validation)
        )

    def _add(self, name: str, loaders: Sequence[Callable[[], View]], labelled: bool) -> None:
        self.sources.append(Drive(name=name, frames=len(loaders)))
        weight = float(np.clip(150 / len(loaders), 1, 4)) * (1.5 if labelled else 1)
        run = int(np.clip(len(loaders) // HELD_OUT_EVERY, 2, RUN))
        for index, load in enumerate(loaders):
            held_out = index // run % HELD_OUT_EVERY == HELD_OUT_EVERY // 2
            (self.validation if held_out else self.training).append(Item(load, labelled, weight))

    @cached_property
    def key(self) -> str:
        return short_hash(self._identity)


def spread(items: Sequence[Item], count: int) -> list[Item]:
    return [items[i] for i in np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]
