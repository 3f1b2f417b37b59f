import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import command, invoke

from cc_monitor import MonitorError
from cc_monitor.cli.main import cli
from cc_monitor.launching import ARGUMENTS, plan
from cc_monitor.outputs.topics import TOPICS
from cc_monitor.rig import Rig, read_parameters
from cc_monitor.settings import CameraSettings, NodeSettings, RecordSettings
from cc_monitor.training.recipe import FitOptions, Recipe

ROOT = Path(__file__).parents[1]
CONFIG = ROOT / "config"


def launched(**given):
    return plan({name: default for name, (default, _) in ARGUMENTS.items()} | given, CONFIG)


def test_the_shipped_parameters_are_all_the_defaults():
    parameters = read_parameters(CONFIG / "monitor.yaml")
    assert Rig.from_parameters(parameters) == Rig.from_parameters({})
    assert {f"camera.{name}" for name in CameraSettings.model_fields} <= parameters.keys()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_parameter_files_in_other_forms(tmp_path, encoding):
    text = "other:\r\n  ros__parameters: {x: 1}\r\n"
    text += "front:\r\n  cc_monitor:\r\n    ros__parameters:\r\n      camera.max_rate: 5\r\n"
    (tmp_path / "p.yaml").write_bytes(text.encode(encoding))
    assert Rig.from_parameters(read_parameters(tmp_path / "p.yaml")).cameras["camera"].max_rate == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: fast", "ros__parameters"),
        ("a: [", "not valid YAML"),
        ("a: 2027-13-45", "not valid YAML"),
        ("a: &a {b: *a}", "alias"),
        ("/**: {ros__parameters: {rear.rotate: 90}}", "settings for rear"),
    ],
)
def test_bad_parameter_files(tmp_path, text, message):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(MonitorError, match=message):
        Rig.from_parameters(read_parameters(tmp_path / "p.yaml"))


def test_launch_arguments():
    assert list(launched().nodes) == ["monitor_node"] and launched()[1:] == ([], [])
    steps = launched(
        image_topic="front", model="fast", bag="drive", namespace="car", rviz="true", record="clips"
    )
    rig = Rig.from_parameters(steps.nodes["recorder_node"])
    assert (rig.topic("camera"), rig.cameras["camera"].model, rig.record.directory) == (
        "front",
        "fast",
        "clips",
    )
    assert steps.play[:2] == ["play", "drive"] and steps.play[-4:] == [
        "--to",
        "/car/front",
        "--topic",
        "front",
    ]
    assert "/cc_monitor/camera/overlay:=/car/cc_monitor/camera/overlay" in steps.rviz
    with pytest.raises(MonitorError, match="backend = 'cuda'"):
        launched(backend="cuda")


def test_rviz_shows_our_images_unscaled():
    overlay, uncertainty = yaml.safe_load((CONFIG / "monitor.rviz").read_text())[
        "Visualization Manager"
    ]["Displays"]
    for display in (overlay, uncertainty):
        assert TOPICS[display["Topic"]["Value"].removeprefix("/cc_monitor/camera/")].is_image
    assert (uncertainty["Normalize Range"], uncertainty["Min Value"], uncertainty["Max Value"]) == (
        False,
        0,
        1,
    )


@pytest.mark.parametrize("kind", [NodeSettings, CameraSettings, RecordSettings, FitOptions, Recipe])
def test_the_manual_has_every_setting_as_declared(kind):
    page = (ROOT / "docs/settings.md").read_text()
    for name, field in kind.model_fields.items():
        default = yaml.safe_dump([field.default], default_flow_style=True, width=999)[1:-2]
        assert f"| `{name}` | `{default}` | {field.description} |" in page


def test_the_manual_has_every_topic_argument_and_verb():
    node, verbs = ((ROOT / "docs" / name).read_text() for name in ("node.md", "command-line.md"))
    assert [name for name in [*TOPICS, *ARGUMENTS] if f"| `{name}`" not in node] == []
    assert [name for name in cli.commands if f"`{name}" not in verbs] == []


def test_help_loads_nothing_heavy():
    script = "import sys, cc_monitor.cli.main; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_selftest(shared_monitor):
    done = command("doctor", "--selftest")
    assert done.returncode == 0, done.stderr
    assert re.search(r"against FP32 +uncertainty 0\.0", done.stdout)
    assert re.search(r"720p frame +median \d", done.stdout)
    assert re.search(r"DDS +[1-5] of 5", done.stdout)


def test_doctor_and_export(tmp_path):
    assert "will run on" in invoke("doctor")
    assert "Ready on onnxruntime" in invoke("export", "--backend", "onnxruntime")
    invoke("export", "--onnx", tmp_path / "graph.onnx")
    assert (tmp_path / "graph.onnx").stat().st_size > 80e6
