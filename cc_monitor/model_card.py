"""The contents of `model.json`."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1
HeadName = Literal["density_u3hs", "u3hs", "p2f"]
DetectorName = Literal["gmm", "knn", "uncertainty"]
DescriptorName = Literal["layers", "paper"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Classes(Record):
    names: list[str] = Field(min_length=2, max_length=250)
    road: list[int]
    """Ground that a vehicle may drive on, or that lies next to it."""
    things: list[int]
    """Classes whose members can be counted."""


class Architecture(Record):
    """All that shapes the graph, besides the weights."""

    backbone: str
    """A name on the Hugging Face hub, or a folder."""
    backbone_sha256: str
    head: HeadName
    input_size: tuple[int, int]
    """Height and width."""
    resize: Literal["stretch"] = "stretch"
    classes: Classes
    int8: bool = False
    """The weights include activation ranges, and int8 was found accurate enough."""


class Thresholds(Record):
    pixel: float = Field(gt=0, lt=1)
    """Uncertainty above which a pixel is unknown."""
    object: float
    """Score that an unknown object needs to be reported, and to raise the flag."""
    cluster_radius: float = Field(gt=0)
    """DBSCAN's eps, in the head's embedding."""


class Covariate(Record):
    detector: DetectorName
    descriptor: DescriptorName
    typical: float
    """Median score of held-out ordinary frames."""
    threshold: float
    ordinary_conditions: list[str] = []
    """Conditions that the fitted drives cover. They are still named, but raise no flag."""
    int8: bool = False
    """The reference covers int8 features as well as float ones."""

    def shift(self, score: float) -> float:
        """The score on a scale where 0 is typical and 1 is the threshold."""
        return (score - self.typical) / (self.threshold - self.typical)


class Drive(Record):
    name: str
    frames: int
    seconds: float = 0


class StoredFile(Record):
    name: str = Field(pattern=r"^[\w-]+\.safetensors$")
    sha256: str


class ModelCard(Record):
    format: int = FORMAT
    architecture: Architecture
    thresholds: Thresholds
    covariate: Covariate
    trained_on: list[Drive]
    fitted_on: list[Drive] = []
    terms: str
    weights: StoredFile
    reference: StoredFile | None = None
    """What was learnt about ordinary frames. It is no part of the graph."""
