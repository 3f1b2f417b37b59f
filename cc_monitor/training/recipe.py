"""What `train` and `fit` can be told, and the starters' recipes."""

from typing import Any

from pydantic import Field

from cc_monitor.model_card import DescriptorName, DetectorName, HeadName
from cc_monitor.settings import Settings


class Recipe(Settings):
    head: HeadName = "density_u3hs"
    """Ours, or one of the two published ones."""
    backbone: str = "facebook/dinov2-with-registers-small"
    """DINOv2 or ResNet, by its name on the Hugging Face hub or as a folder."""
    size: tuple[int, int] = (308, 560)
    """Height and width of the network's input; rounded down to whole patches."""
    view_size: tuple[int, int] = (252, 448)
    """Size at which the head learns. It then runs at any."""
    token_size: tuple[int, int] = (308, 560)
    """Ordinary tokens are learnt at this size if `size` is larger, as enlarged frames blur."""
    int8: bool = False
    """Also store activation ranges, so that OpenVINO can run the backbone in int8."""
    views: int = Field(default=2600, ge=1)
    """Augmented views to encode; each takes about 1 MB of disk and memory."""
    steps: int = Field(default=2400, ge=1)
    """Optimiser steps."""
    batch: int = Field(default=6, ge=1)
    """Views in a step."""
    fine_tune: bool = False
    """Train the backbone too, on fresh views at every step. It needs CUDA to be practical."""
    ordinary_frames: int = Field(default=500, ge=20)
    """Training frames from which ordinary tokens and the first GMM are learnt."""
    probe_frames: int = Field(default=900, ge=18)
    """Corrupted frames from which the named conditions are learnt."""
    seed: int = Field(default=0, ge=0)
    """The same seed and data give the same model."""
    terms: str = "As the terms of the training data allow."
    """Recorded in model.json."""


class FitOptions(Settings):
    false_events_per_hour: float = Field(default=1.0, gt=0)
    """How many events on ordinary drives are tolerable, for each flag."""
    detector: DetectorName | None = None
    """The frame-level detector; by default the model's own, which is `gmm` in the starters."""
    descriptor: DescriptorName | None = None
    """`layers`: several depths and picture statistics. `paper`: the last layer's mean."""
    max_frames: int = Field(default=4000, ge=100, le=20000)
    """Longer drives are sampled evenly, down to about this many frames in all."""


PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"size": (168, 294), "int8": True},
    "balanced": {},
    "accurate": {"size": (434, 784), "ordinary_frames": 300, "probe_frames": 630},
    "u3hs": {"head": "u3hs", "size": (252, 448), "views": 1200, "steps": 1000, "probe_frames": 630},
    "p2f": {"head": "p2f", "size": (252, 448), "views": 1200, "steps": 1400, "probe_frames": 630},
}
LABEL_FREE: dict[str, Any] = {
    "views": 1200,
    "steps": 800,
    "terms": "Made from the backbone and the owner's drives alone; no starter's terms apply.",
}
"""What `fit --from-scratch` changes in a preset."""
