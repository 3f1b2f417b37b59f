"""Labelled frames in the Cityscapes, CamVid, BDD and plain `images/` + `labels/` layouts."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from cc_monitor.arrays import Image
from cc_monitor.errors import InputError
from cc_monitor.frames.class_lists import (
    CAMVID,
    CITYSCAPES,
    CITYSCAPES_IDS,
    UNKNOWN,
    VOID,
    class_table,
    read_class_list,
)
from cc_monitor.frames.folder import list_pictures, read_picture
from cc_monitor.model_card import Classes

BAD = 253
"""Marks label values that the layout does not define."""
CAMVID_NAME = re.compile(r"(0001TP|0006R0|0016E5|Seq05VD)_")


def read_labels(path: Path) -> Image:
    """The stored values; for a palette picture, the indices."""
    try:
        values = np.asarray(PIL.Image.open(io.BytesIO(path.read_bytes())))
    except (OSError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as labels: {error}") from None
    if values.ndim == 3 and (values[..., 1:3] != values[..., :1]).any():
        raise InputError(f"{path} is a colour picture; labels must hold a class id for each pixel")
    return (values[..., 0] if values.ndim == 3 else values).astype(np.int32)


def thing_components(labels: Image, things: Sequence[int]) -> Image:
    """Instances, where the labels have none."""
    instances = np.zeros(labels.shape, np.int32)
    for thing in things:
        _, parts = cv2.connectedComponents((labels == thing).view(np.uint8))
        instances += np.where(parts > 0, parts + instances.max(), 0)
    return instances


@dataclass(frozen=True)
class Sample:
    image: Path
    labels: Path
    instances: Path | None = None


@dataclass(frozen=True)
class Dataset:
    name: str
    samples: list[Sample]
    class_names: Sequence[str]
    table: Image
    """From stored values to class ids."""

    def in_terms_of(self, classes: Classes, held_out: Sequence[str] = ()) -> "Dataset":
        """With a model's class ids. Classes that it lacks become void, or unknown if held out."""
        onward = class_table(self.class_names, classes.names)
        known = class_table(self.class_names, classes.names, related=False) != VOID
        onward[(class_table(self.class_names, held_out) != VOID) & ~known] = UNKNOWN
        onward[BAD] = BAD
        return replace(self, class_names=classes.names, table=onward[self.table])

    def load(self, sample: Sample) -> tuple[Image, Image]:
        image, stored = read_picture(sample.image), read_labels(sample.labels)
        if stored.shape != image.shape[:2]:
            raise InputError(f"{sample.labels} is not of the same size as {sample.image}")
        labels = self.table[stored.clip(0, 256)]
        if (bad := labels == BAD).any():
            raise InputError(f"{sample.labels} holds {stored[bad][0]}, which is no class's id")
        return image, labels


def _table(ids: Sequence[int], void: Sequence[int] = ()) -> Image:
    table = np.full(257, BAD, np.uint8)
    table[[*void, 255]] = VOID
    table[list(ids)] = np.arange(len(ids))
    return table


def _paired(images: Path, labels: Path, suffix: str = "") -> list[Sample]:
    samples = []
    for image in list_pictures(images, "**/*"):
        stem = image.stem.removesuffix("_leftImg8bit")
        folder = labels / image.parent.relative_to(images)
        found = [p for end in (suffix, "_train_id") if (p := folder / f"{stem}{end}.png").is_file()]
        if not found:
            raise InputError(f"{image} has no labels: {folder / stem}{suffix}.png is missing")
        instances = folder / f"{stem}_gtFine_instanceIds.png"
        samples.append(Sample(image, found[0], instances if instances.is_file() else None))
    if not samples:
        raise InputError(f"{images} holds no pictures")
    return samples


def _folders(root: Path, split: str) -> tuple[Path, Path]:
    for images, labels in (
        (f"images/10k/{split}", f"labels/sem_seg/masks/{split}"),
        (f"images/{split}", f"labels/{split}"),
        (f"{split}/images", f"{split}/labels"),
        (split, f"{split}annot"),
        ("images", "labels"),
    ):
        if (root / images).is_dir() and (root / labels).is_dir():
            return root / images, root / labels
    raise InputError(
        f"{root} has no '{split}' frames in a known layout: Cityscapes, CamVid, BDD, or the "
        "folders images/ and labels/"
    )


def open_dataset(root: Path, split: str = "train") -> Dataset:
    name = "/".join(root.resolve().parts[-2:])
    if (root / "leftImg8bit" / split).is_dir():
        samples = _paired(root / "leftImg8bit" / split, root / "gtFine" / split, "_gtFine_labelIds")
        return Dataset(name, samples, CITYSCAPES, _table(CITYSCAPES_IDS, void=range(34)))
    samples = _paired(*_folders(root, split))
    if (root / "classes.txt").is_file():
        names = read_class_list(root / "classes.txt")
        return Dataset(name, samples, names, _table(range(len(names))))
    if all(CAMVID_NAME.match(sample.image.name) for sample in samples):
        return Dataset(name, samples, CAMVID, _table(range(len(CAMVID)), void=[len(CAMVID)]))
    if all(re.fullmatch(r"[0-9a-f]{8}-[0-9a-f]{8}", sample.image.stem) for sample in samples):
        return Dataset(name, samples, CITYSCAPES, _table(range(len(CITYSCAPES))))  # BDD
    raise InputError(f"{root} needs a classes.txt that names one class a line, for ids 0, 1, 2...")
