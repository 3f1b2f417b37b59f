"""A node's settings with those of its cameras, from ROS parameters or a parameter file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cc_monitor.errors import SettingsError
from cc_monitor.settings import CameraSettings, NodeSettings, RecordSettings, read_yaml, validated

NODE_NAME = "cc_monitor"
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")


@dataclass(frozen=True)
class Rig:
    node: NodeSettings
    cameras: dict[str, CameraSettings]
    record: RecordSettings

    @classmethod
    def from_parameters(cls, parameters: dict[str, Any]) -> "Rig":
        """From dotted names, such as `backend` and `front.topic`."""
        sections: dict[str, dict[str, Any]] = {}
        for name, value in parameters.items():
            if name.split(".")[0] not in ROS_OWN:
                section, _, setting = name.rpartition(".")
                sections.setdefault(section, {})[setting] = value
        node = validated(NodeSettings, sections.pop("", {}))
        record = validated(RecordSettings, sections.pop("record", {}), "record.")
        if stray := sorted(sections.keys() - set(node.cameras)):
            raise SettingsError(f"there are settings for {stray[0]}, but cameras = {node.cameras}")
        cameras = {}
        for name in node.cameras:
            camera = validated(CameraSettings, sections.get(name, {}), f"{name}.")
            cameras[name] = camera.model_copy(update={"model": camera.model or node.model})
        return cls(node, cameras, record)

    def topic(self, camera: str) -> str:
        return self.cameras[camera].topic or f"{camera}/image_raw"


def _dotted(tree: dict[Any, Any], separator: str, leaf: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in tree.items():
        if isinstance(value, dict) and key != leaf:
            below = _dotted(value, separator, leaf)
            flat.update({f"{key}{separator}{name}": item for name, item in below.items()})
        else:
            flat[str(key)] = value
    return flat


def read_parameters(path: Path) -> dict[str, Any]:
    """The monitor's entries in a ROS 2 parameter file, by dotted name."""
    sections = _dotted(read_yaml(path), "/", "ros__parameters")
    ours = [
        values
        for name, values in sections.items()
        if name.split("/")[-2:] in ([node, "ros__parameters"] for node in ("**", "*", NODE_NAME))
        and isinstance(values, dict)
    ]
    if not ours:
        raise SettingsError(
            f"{path} has no `ros__parameters` under `/**` or `{NODE_NAME}`: see config/monitor.yaml"
        )
    return {name: value for values in ours for name, value in _dotted(values, ".").items()}


def parameter_file(cameras: dict[str, dict[str, Any]]) -> bytes:
    """What `read_parameters` and the node read."""
    import yaml

    tree = {"/**": {"ros__parameters": {"cameras": list(cameras), **cameras}}}
    return yaml.safe_dump(tree, sort_keys=False, encoding="utf-8")
