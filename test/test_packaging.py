"""The package as users install it. The libraries are this environment's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import rows_of
from ros_rig import running

import cc_monitor

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.fixture
def workspace(tmp_path):
    """With a copy of the checkout in src/, since builds leave files behind."""
    generated = shutil.ignore_patterns(
        ".*", "build", "install", "log", "out", "*.egg-info", "__pycache__"
    )
    shutil.copytree(ROOT, tmp_path / "src/cc_monitor", symlinks=True, ignore=generated)
    return tmp_path


def test_the_wheel_runs_anywhere_with_its_starters(workspace, story_folder, shared_monitor):
    subprocess.run([*PIP, "wheel", "--no-deps", "src/cc_monitor/"], cwd=workspace, check=True)
    shutil.rmtree(workspace / "src")
    site, (wheel,) = workspace / "site", workspace.glob("*.whl")
    assert cc_monitor.__version__ in wheel.name
    subprocess.run([*PIP, "install", "--no-deps", "--target", site, wheel], check=True)
    options = {"cwd": workspace, "env": os.environ | {"PYTHONPATH": str(site)}, "check": True}
    where = "from cc_monitor.model_folder import starters; print(*starters().values())"
    folders = subprocess.run(
        [sys.executable, "-c", where], capture_output=True, text=True, **options
    ).stdout.split()
    assert [Path(folder).is_relative_to(site) for folder in folders] == [True] * 5
    subprocess.run(
        [site / "bin/cc-monitor", "run", story_folder / "5.png", "--out", "out"], **options
    )
    assert rows_of(workspace / "out")[0]["instances"] == "1"


def test_a_colcon_from_outside_the_venv_builds_a_node_that_works(
    ros, workspace, story, shared_monitor
):
    outside = workspace / ".system"
    subprocess.run(
        [*PIP, "install", "--target", outside, "colcon-ros", "colcon-recursive-crawl"], check=True
    )
    build = [sys.executable, "-m", "colcon", "build"]
    subprocess.run(build, cwd=workspace, env=os.environ | {"PYTHONPATH": str(outside)}, check=True)
    prefix = workspace / "install/cc_monitor"
    node, share = prefix / "lib/cc_monitor/monitor_node", prefix / "share"
    assert node.read_text().startswith(f"#!{sys.executable}")
    for name in (
        "ament_index/resource_index/packages/cc_monitor",
        "cc_monitor/launch/monitor.launch.py",
    ):
        assert (share / name).is_file()
    (site,) = prefix.glob("**/*-packages")
    assert (site / "cc_monitor/starters/balanced/model.json").is_file()
    path = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", str(site))])
    config = str(share / "cc_monitor/config/monitor.yaml")
    with running(
        "/built", workspace, config, executable=[node], env=os.environ | {"PYTHONPATH": path}
    ) as peer:
        peer.listen_to("camera", "status")
        with peer.camera() as send:
            assert peer.score(send, story[5])["instances"] == "1"


def test_versions_agree_and_the_starters_are_small():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == cc_monitor.__version__
    assert sum(path.stat().st_size for path in (ROOT / "models").rglob("*")) <= 18e6
