"""RoadAnomaly, SegmentMeIfYouCan, Fishyscapes and Lost & Found, as they are distributed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cc_monitor.arrays import Image
from cc_monitor.errors import InputError
from cc_monitor.frames.class_lists import VOID
from cc_monitor.frames.datasets import Sample, read_labels
from cc_monitor.frames.folder import list_pictures

# The stored values that mean ordinary, anomalous and ignored.
CONVENTIONS: dict[str, tuple[Iterable[int], Iterable[int], Iterable[int]]] = {
    "smiyc": ([0], [1], [255]),
    "roadanomaly": ([0], [2], []),
    "lostandfound": ([1], range(2, 201), [0, 255]),
    "streethazards": (range(1, 14), [14], []),
}
IMAGE_FOLDERS = ("images", "original", "frames", "leftImg8bit")
LABEL_FOLDERS = ("labels_masks", "labels", "fishyscapes_lostandfound")
IMAGE_ENDING = re.compile(r"_leftImg8bit.*$")
LABEL_ENDING = re.compile(r"_(labels_semantic|labels|gtCoarse_labelIds)$")


@dataclass(frozen=True)
class AnomalySet:
    name: str
    samples: list[Sample]
    convention: str

    @property
    def min_sizes(self) -> tuple[int, int]:
        """SegmentMeIfYouCan's smallest predicted and true component, by track."""
        small = self.convention == "lostandfound" or re.search(
            "obstacle|fishy|laf|lost", self.name.lower()
        )
        return (50, 10) if small else (500, 100)

    def labels(self, sample: Sample) -> Image:
        """0 ordinary, 1 anomalous, VOID ignored."""
        table = np.full(257, 2, np.uint8)
        for meaning, values in zip((0, 1, VOID), CONVENTIONS[self.convention], strict=True):
            table[list(values)] = meaning
        stored = read_labels(sample.labels)
        labels: Image = table[stored.clip(0, 256)]
        if (stray := labels == 2).any():
            raise InputError(
                f"{sample.labels} holds {stored[stray][0]}, which '{self.convention}' labels do "
                f"not; choose with --labels from: {', '.join(CONVENTIONS)}"
            )
        return labels


def _label_files(root: Path, split: str) -> dict[Path, str]:
    """Each with the name of its picture."""
    if in_place := sorted(root.glob("frames/*.labels/labels_semantic.png")):
        return {path: path.parent.stem for path in in_place}
    folder = next((root / name for name in LABEL_FOLDERS if (root / name).is_dir()), None)
    paths = (
        list_pictures(folder)
        if folder
        else list_pictures(root / "gtCoarse" / split, "*/*_labelIds.png")
    )
    names = {
        path: LABEL_ENDING.sub("", path.stem) for path in paths if not path.stem.endswith("_color")
    }
    if folder and folder.name == LABEL_FOLDERS[-1]:  # Fishyscapes puts a number in front.
        return {path: name.partition("_")[2] for path, name in names.items()}
    return names


def _convention(samples: list[Sample]) -> str:
    if samples[0].labels.stem.endswith("gtCoarse_labelIds"):
        return "lostandfound"
    for sample in samples:
        if values := set(np.unique(read_labels(sample.labels)).tolist()) - {0, 255}:
            return "roadanomaly" if values == {2} else "smiyc"
    return "smiyc"


def open_anomaly_set(root: Path, convention: str = "", split: str = "test") -> AnomalySet:
    pictures = {
        IMAGE_ENDING.sub("", path.stem): path
        for folder in IMAGE_FOLDERS
        for path in list_pictures(root / folder, "**/*")
    }
    samples = []
    for path, name in _label_files(root, split).items():
        if name not in pictures:
            raise InputError(f"{path} has no picture {name} under {root}")
        samples.append(Sample(pictures[name], path))
    if not samples:
        raise InputError(
            f"{root} holds no anomaly labels: expected images/ with labels_masks/, or the layout "
            "of RoadAnomaly, Fishyscapes or Lost & Found"
        )
    return AnomalySet(root.resolve().name, samples, convention or _convention(samples))
