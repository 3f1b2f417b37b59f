"""What the launch file starts. It is kept here so that it can be tested with no `launch`."""

from pathlib import Path
from typing import Any, NamedTuple

from cc_monitor.rig import NODE_NAME, Rig, read_parameters
from cc_monitor.settings import path_of

ARGUMENTS = {
    "image_topic": ("", "The first camera's topic."),
    "model": ("", "A starter's name or a model folder."),
    "backend": ("", "auto, tensorrt, onnxruntime, openvino or torch."),
    "config": ("", "A parameter file; the three arguments above override it."),
    "namespace": ("", "For the node and its relative topics."),
    "bag": ("", "A recording to replay as the first camera."),
    "record": ("", "A folder in which each event is saved as a bag."),
    "rviz": ("false", "Also start RViz, on the first camera."),
}


class Plan(NamedTuple):
    nodes: dict[str, dict[str, Any]]
    """Each executable's parameters."""
    play: list[str]
    rviz: list[str]


def plan(given: dict[str, str], config_folder: Path) -> Plan:
    """Bad settings fail here, once, and not in a node that is restarted for ever."""
    config = path_of(given["config"]) if given["config"] else config_folder / "monitor.yaml"
    stored = read_parameters(config)
    camera = Rig.from_parameters(stored).node.cameras[0]
    overrides = {
        "model": given["model"],
        "backend": given["backend"],
        f"{camera}.topic": given["image_topic"],
    }
    overrides["record.directory"] = given["record"]
    overrides = {name: value for name, value in overrides.items() if value}
    rig = Rig.from_parameters(stored | overrides)
    namespace = f"/{given['namespace'].strip('/')}".rstrip("/")
    play, rviz = [], []
    if given["bag"]:
        topic = rig.topic(camera)
        play = ["play", str(path_of(given["bag"])), "--wait", "3600"]
        play += ["--subscribers", "2" if rig.record.directory else "1"]
        play += ["--to", topic if topic.startswith("/") else f"{namespace}/{topic}"]
        play += ["--topic", topic] if rig.cameras[camera].topic else []
    if given["rviz"].lower() in ("true", "1"):
        rviz = ["-d", str(config_folder / "monitor.rviz"), "--ros-args"]
        for name in ("overlay", "uncertainty"):
            rviz += ["-r", f"/{NODE_NAME}/camera/{name}:={namespace}/{NODE_NAME}/{camera}/{name}"]
    # Merged here, since ROS would let a section keyed by the node's name beat the arguments.
    # It cannot pass an empty list, which no setting has but by default.
    nodes = {"monitor_node": {k: v for k, v in (stored | overrides).items() if v != []}}
    if rig.record.directory:
        nodes["recorder_node"] = nodes["monitor_node"]
    return Plan(nodes, play, rviz)
