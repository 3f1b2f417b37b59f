"""Every setting, declared once. Node parameters, options and reference tables come from here."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from cc_monitor.errors import SettingsError

Cause = Literal[
    "unknown_object", "domain_shift",
    "fog", "low_light", "overexposure", "blur", "noise", "blockage", "frozen",
]  # fmt: skip
CAUSES: tuple[Cause, ...] = get_args(Cause)
CONDITIONS: tuple[str, ...] = CAUSES[2:]
MAX_CAMERAS = 16


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class EngineSettings(Settings):
    """What runs the network."""

    model: str = "balanced"
    """A starter's name, or the path of a model folder."""
    backend: Literal["auto", "tensorrt", "onnxruntime", "openvino", "torch"] = "auto"
    """`auto` takes the fastest that works. A named one that cannot run is an error."""
    precision: Literal["auto", "fp32"] = "auto"
    """`auto` uses reduced precision where the processor has it and the results hold."""
    threads: int = Field(default=0, ge=0)
    """Most CPU threads for the network; 0 takes every core."""


class FlagSettings(Settings):
    """How evidence becomes flags. These can change while a stream runs."""

    flag_on: list[Cause] = Field(default=list(CAUSES), min_length=1)
    """The causes that raise a flag."""
    on_road_only: bool = True
    """Only unknown objects on or next to the road raise the semantic flag."""
    min_area: int = Field(default=0, ge=0)
    """Smallest unknown object, in camera pixels; 0 keeps all that the network resolves."""
    object_threshold: float = Field(default=0.0, ge=0, lt=1)
    """Score that an unknown object needs; 0 takes the model's calibrated value."""
    shift_threshold: float = Field(default=1.0, gt=0)
    """Level for `domain_shift`, on a scale where 0 is typical and 1 is the fitted threshold."""
    condition_threshold: float = Field(default=0.5, gt=0, lt=1)
    """Level at which a named condition counts as present."""
    semantic_rise: float = Field(default=0.5, ge=0)
    """Seconds for which one object must be tracked before the semantic flag rises."""
    covariate_rise: float = Field(default=0.25, ge=0)
    """Seconds of evidence before the co-variate flag rises; twice this for `frozen`."""
    clear_after: float = Field(default=1.0, ge=0)
    """Seconds without evidence before a flag clears."""


class StreamSettings(FlagSettings):
    """How one camera's frames are read and judged."""

    mask: str = ""
    """Picture of the camera's view, black where nothing may be reported and white elsewhere."""
    roi: list[Annotated[float, Field(ge=0, le=1)]] = Field(
        default=[0.0, 0.0, 1.0, 1.0], min_length=4, max_length=4
    )
    """Part of the upright frame to score: x0, y0, x1, y1 as fractions."""
    rotate: Literal[0, 90, 180, 270] = 0
    """Clockwise turn in degrees that makes the frame upright."""
    bit_depth: int = Field(default=16, ge=8, le=16)
    """Bits in use in 16-bit pictures."""

    @field_validator("roi")
    @classmethod
    def _has_area(cls, roi: list[float]) -> list[float]:
        if roi[0] >= roi[2] or roi[1] >= roi[3]:
            raise ValueError("x0 must be below x1, and y0 below y1")
        return roi


class CameraSettings(StreamSettings):
    """One camera of the node."""

    topic: str = ""
    """`Image` or `CompressedImage` topic; empty means `<name>/image_raw`."""
    model: str = ""
    """This camera's own model; empty means the node's."""
    reliability: Literal["auto", "reliable", "best_effort"] = "auto"
    """`auto` is reliable when every publisher offers it."""
    max_rate: float = Field(default=0.0, ge=0)
    """Most frames scored a second; 0 is no limit."""
    output_scale: float = Field(default=1.0, gt=0, le=1)
    """Size of the published images, relative to the camera's."""
    stale_after: float = Field(default=2.0, gt=0)
    """Seconds without a scored frame before `corner_case` fails safe."""

    def stream(self) -> dict[str, Any]:
        return self.model_dump(include=set(StreamSettings.model_fields))


class NodeSettings(EngineSettings):
    cameras: list[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]] = Field(
        default=["camera"], min_length=1, max_length=MAX_CAMERAS
    )
    """Names of the cameras. Each has its own parameters and topics under that name."""

    @field_validator("cameras")
    @classmethod
    def _distinct(cls, cameras: list[str]) -> list[str]:
        if len(set(cameras)) < len(cameras) or "record" in cameras:
            raise ValueError("each camera needs a name of its own, other than `record`")
        return cameras


class RecordSettings(Settings):
    """The recorder, whose parameters are named `record.<setting>`."""

    directory: str = ""
    """Where clips are saved."""
    before: float = Field(default=5.0, ge=0)
    """Seconds kept before a flag rises."""
    after: float = Field(default=5.0, ge=0)
    """Seconds kept after it clears. Events that overlap share a clip."""
    jpeg: bool = False
    """Save raw frames as JPEG, under `<topic>/compressed`."""
    topics: list[str] = []
    """Further topics to save."""
    max_memory_mb: float = Field(default=1000.0, gt=0)
    """For messages not yet written; past it, clips start later."""
    max_disk_mb: float = Field(default=20000.0, gt=0)
    """For the directory's clips; past it, recording stops."""
    delete_oldest: bool = False
    """At the disk limit, delete the oldest clip and go on."""


S = TypeVar("S", bound=Settings)


def validated(kind: type[S], values: dict[str, Any], prefix: str = "") -> S:
    """Build settings, or fail with one line: the name, the value and what is allowed."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        allowed = fault["msg"]
        if fault["type"] == "missing":
            raise SettingsError(f"{prefix}{fault['loc'][0]} is missing") from None
        if fault["type"] == "extra_forbidden":
            allowed = f"no such setting; there are {', '.join(kind.model_fields)}"
        raise SettingsError(f"{prefix}{fault['loc'][0]} = {fault['input']!r}: {allowed}") from None


def path_of(setting: str) -> Path:
    return Path(setting).expanduser()


def read_yaml(path: Path) -> dict[str, Any]:
    import yaml

    content = path.read_bytes()
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(content)):
            raise SettingsError(f"{path} has a YAML alias, which ROS refuses: write the values out")
        tree = yaml.safe_load(content)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    return tree if isinstance(tree, dict) else {}
