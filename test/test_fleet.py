import csv
import json
import os
import signal
import sys
from functools import partial

import cv2
import numpy as np
import pytest
from helpers import contents, invoke, write_folder

from cc_monitor import MonitorError
from cc_monitor.replay.fleet import Fleet
from cc_monitor.settings import EngineSettings, StreamSettings


@pytest.fixture(scope="module")
def recordings(story, tmp_path_factory):
    root = tmp_path_factory.mktemp("fleet")
    (root / "cut.mcap").write_bytes(b"\x89MCAP0\r\n")
    parts = {"a": story[2:9], "b": story[3:8] + story[16:20]}
    return [
        root / "cut.mcap",
        *(write_folder(root / name, frames) for name, frames in parts.items()),
    ]


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_local_and_ray_agree_and_a_broken_recording_stops_nothing(recordings, tmp_path):
    def run(engine):
        with pytest.raises(MonitorError, match="(?s)1 of 3 recordings failed.*cut.mcap"):
            invoke(
                "run",
                *recordings,
                "--fps",
                5,
                "--engine",
                engine,
                "--threads",
                1,
                "--out",
                tmp_path / engine,
            )
        return table(tmp_path / engine / "events.csv")

    events = run("local")
    assert run("ray") == events
    assert sorted(event["causes"] for event in events) == [
        "fog",
        "unknown_object",
        "unknown_object",
    ]
    assert len({(event["causes"], event["group"]) for event in events}) == 2
    assert [event["severity"] for event in events] == sorted(
        (e["severity"] for e in events), reverse=True
    )
    assert all((tmp_path / "local" / event["report"].split("#")[0]).is_file() for event in events)
    assert "cut.mcap was not scored" in (tmp_path / "local/index.html").read_text()
    before = contents(tmp_path / "local")
    run("local")
    assert (
        contents(tmp_path / "local") == before
    )  # A second scoring would change the recorded time.


def die_once(marker):
    if not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return "done"


def test_a_lost_worker_is_retried(tmp_path):
    from ray import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    fleet = Fleet("ray")
    setup = fleet.setup(EngineSettings(), StreamSettings())
    assert fleet.map([partial(die_once, tmp_path / "marker")], setup) == ["done"]
    assert (tmp_path / "marker").exists()


def test_mining_picks_unlike_frames_and_prelabels_them(story, story_folder, tmp_path):
    invoke("mine", story_folder, "--count", 2, "--out", tmp_path)
    rows = table(tmp_path / "selection.csv")
    assert sorted(row["reason"] for row in rows) == ["fog", "unknown_object"]
    for row in rows:
        np.testing.assert_array_equal(
            cv2.imread(str(tmp_path / row["image"]))[..., ::-1], story[int(row["frame"])]
        )
    coco = json.loads((tmp_path / "instances.json").read_text())
    (crate,) = coco["annotations"]
    assert rows[crate["image_id"] - 1]["reason"] == "unknown_object"
    assert list(cv2.boundingRect(np.reshape(crate["segmentation"][0], (-1, 2)))) == pytest.approx(
        crate["bbox"], abs=2
    )
    assert cv2.imread(str(tmp_path / "contact_sheet.jpg")).any()
    with pytest.raises(MonitorError, match="not empty"):
        invoke("mine", story_folder, "--out", tmp_path)
