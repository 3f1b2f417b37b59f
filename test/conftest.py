import os
from pathlib import Path

import pytest
from helpers import invoke, write_folder

import cc_monitor
from cc_monitor.backends import cuda
from cc_monitor.frames.synthetic import SyntheticDrive

os.environ.update(
    ROS_DOMAIN_ID=str(60 + os.getpid() % 20),
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
    ROS_PYTHON_CHECK_FIELDS="1",
    **{"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {},
)


def pytest_configure(config):
    """Graphs are exported once and kept with pytest's cache; the backbone stays where it is."""
    users_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    os.environ.setdefault("HF_HOME", str(users_cache / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(config.cache.mkdir("xdg"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not cuda.device_count():
        pytest.skip("there is no CUDA device")
    if item.get_closest_marker("data") and not os.environ.get("CC_MONITOR_DATA"):
        pytest.skip("CC_MONITOR_DATA is not set")


@pytest.fixture(scope="session")
def data():
    return Path(os.environ["CC_MONITOR_DATA"])


@pytest.fixture(scope="session")
def road():
    return SyntheticDrive()


@pytest.fixture(scope="session")
def shared_monitor():
    with cc_monitor.Monitor() as monitor:
        yield monitor


@pytest.fixture
def monitor(shared_monitor):
    shared_monitor.reset()
    return shared_monitor


@pytest.fixture(scope="session")
def story(road):
    """At 5 frames a second: quiet, a crate, quiet, fog, quiet."""
    scenes = (
        [(None, 0)] * 3 + [(26, 0)] * 6 + [(None, 0)] * 7 + [(None, 0.04)] * 5 + [(None, 0)] * 7
    )
    return [road.render(2.0 * n, crate, fog) for n, (crate, fog) in enumerate(scenes)]


@pytest.fixture(scope="session")
def story_folder(story, tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("story"), story)


@pytest.fixture(scope="session")
def clean_folder(road, tmp_path_factory):
    return write_folder(
        tmp_path_factory.mktemp("clean"), [road.render(900 + 13.0 * n) for n in range(45)]
    )


@pytest.fixture(scope="session")
def ros():
    from cc_monitor.ros.session import ros_session

    with ros_session([]):
        yield


@pytest.fixture(scope="session")
def story_run(story_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    invoke("run", story_folder, "--fps", 5, "--out", out, "--video", "--masks", "--bag")
    return out
