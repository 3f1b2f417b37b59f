"""The file that lists the data sets for `eval paper`."""

from pathlib import Path

import numpy as np
from pydantic import Field

from cc_monitor.errors import InputError
from cc_monitor.evaluation.corrupting import frames_under
from cc_monitor.frames.folder import list_pictures
from cc_monitor.settings import Settings, read_yaml, validated


class PaperSets(Settings):
    """Paths are relative to the data root. A set of frames is a folder or a glob pattern."""

    fit: str
    ordinary: str
    shifted: dict[str, str]
    segmentation: str
    """A labelled data set, whose frames are fogged for Table III."""
    segmentation_split: str = "val"
    anomaly: str
    rainy: str = ""
    """Without it, rain streaks are drawn on the ordinary frames."""
    max_frames: int = Field(default=5000, ge=8)
    """Of each set, evenly sampled."""
    max_map_frames: int = Field(default=5000, ge=2)
    """For the mIoU of Table III, and Table V."""
    max_sweep_frames: int = Field(default=500, ge=2)
    """At each of the 70 levels of Table IV."""


def read_sets(path: Path) -> PaperSets:
    return validated(PaperSets, read_yaml(path), f"{path}: ")


def evenly(count: int, most: int) -> list[int]:
    return [int(index) for index in np.linspace(0, count - 1, min(count, most))]


def frames_of(root: Path, pattern: str, most: int) -> list[Path]:
    anchor = Path(Path(pattern).anchor) if Path(pattern).is_absolute() else root
    whole = root / pattern
    frames = (
        frames_under(whole)
        if whole.is_dir()
        else list_pictures(anchor, str(whole.relative_to(anchor)))
    )
    if not frames:
        raise InputError(f"{whole} matches no pictures")
    return [frames[index] for index in evenly(len(frames), most)]
