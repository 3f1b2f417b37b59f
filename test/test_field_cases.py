"""What real cameras and bags bring, through the command line. The node's half is in test_node."""

import sqlite3
from contextlib import closing

import cameras
import cv2
import numpy as np
import pytest
from helpers import image_message, invoke, rows_of, write_bag
from rosbags.rosbag2 import StoragePlugin

from cc_monitor import MonitorError
from cc_monitor.backends.engine import Engine
from cc_monitor.frames import bag as bags
from cc_monitor.model_folder import load_model
from cc_monitor.outputs import topics


def run_bag(folder, messages, *options):
    timed = [("/cam", (n + 1) * 200_000_000, message) for n, message in enumerate(messages)]
    invoke("run", write_bag(folder / "bag", timed), "--out", folder / "run", *options)
    return rows_of(folder / "run")


@pytest.mark.parametrize("forms", [cameras.lossless, cameras.grey, cameras.compressed])
def test_one_picture_in_any_form_scores_the_same(forms, story, tmp_path):
    scores = {row["covariate_score"] for row in run_bag(tmp_path, forms(story[5]))}
    assert len(scores) == 1 and "" not in scores


def test_ten_bits_in_mono16(story, tmp_path):
    plain = cameras.grey(story[5])[1]
    values = np.round(plain.data.reshape(360, 640) / 255 * 1023).astype(np.uint16)
    ten_bits = topics.image(plain.header, values, "mono16")
    first, second = run_bag(tmp_path, [plain, ten_bits], "--bit-depth", 10)
    assert first["covariate_score"] == second["covariate_score"] and second["valid"] == "1"


def test_each_pass_of_a_looped_bag_gives_the_same_flags(story, tmp_path):
    one_pass = [image_message(rgb, (n + 1) * 200_000_000) for n, rgb in enumerate(story[2:9])]
    causes = [row["causes"] for row in run_bag(tmp_path, one_pass * 2)]
    assert causes[:7] == causes[7:] and (causes[0], causes[6]) == ("", "unknown_object")


def test_the_size_changes_in_mid_stream(story, tmp_path):
    sizes = [(640, 360), (1281, 721), (640, 480)]
    run_bag(tmp_path, [image_message(cv2.resize(story[5], s)) for s in sizes], "--masks", "--video")
    centres = []
    for path, size in zip(sorted(tmp_path.glob("run/masks/*instances*")), sizes, strict=True):
        mask = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        assert mask.shape == size[::-1]
        centres.append(np.argwhere(mask).mean(0) / mask.shape)
    assert np.ptp(centres, axis=0).max() < 0.01


@pytest.mark.parametrize("fault", ["nan", "crash"])
def test_a_failed_inference_is_marked_and_kept_out_of_the_flags(
    fault, story, tmp_path, monkeypatch
):
    run, calls = Engine.run, []

    def faulty(engine, *arguments):
        calls.append(1)
        with monkeypatch.context() as patch:
            if len(calls) == 5 and fault == "crash":
                patch.setattr(engine._backend, "run", lambda *_: 1 / 0)
            (output,) = run(engine, *arguments)
        if len(calls) == 5:
            output.pooled[0] = np.inf
        return [output]

    monkeypatch.setattr(Engine, "run", faulty)
    rows = run_bag(tmp_path, map(image_message, story[3:9]))
    assert [row["semantic_flag"] for row in rows] == ["0", "0", "0", "1", "", "1"]
    assert rows[4]["valid"] == "0" and rows[4]["problem"]


def test_an_old_db3_without_definitions(story, tmp_path):
    bag = write_bag(tmp_path / "bag", [("/cam", 1, image_message(story[5]))], StoragePlugin.SQLITE3)
    with closing(sqlite3.connect(file := next(bag.glob("*.db3")))) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            "ALTER TABLE topics DROP COLUMN type_description_hash;"
        )
    invoke("run", file, "--out", tmp_path / "run")
    assert rows_of(tmp_path / "run")[0]["instances"] == "1"


def test_a_bag_with_no_camera_or_no_keyframe_is_an_error(tmp_path):
    with pytest.raises(MonitorError, match="no image topic"):
        run_bag(tmp_path, [topics.flag(True)])
    (other := tmp_path / "other").mkdir()
    with pytest.raises(MonitorError, match="keyframe"):
        run_bag(other, [cameras.packet_message(b"\0\0\0\1\x41\x9a", 1)] * 3)


def test_a_rig_is_fitted_in_one_pass(road, tmp_path, monkeypatch):
    frames = [(n + 1, road.render(31.0 * n)) for n in range(20)]
    messages = [
        (topic, n * 10**9, image_message(rgb // dimming, n * 10**9))
        for n, rgb in frames
        for topic, dimming in (("/front", 1), ("/rear", 8))
    ]
    (tmp_path / "rig.yaml").write_text(
        "/**: {ros__parameters: {cameras: [front, rear], front.topic: /front, rear.topic: /rear}}"
    )
    read, passes = bags._messages, []
    monkeypatch.setattr(bags, "_messages", lambda *given: passes.append(1) or read(*given))
    bag = write_bag(tmp_path / "bag", messages)
    invoke("fit", bag, "--config", tmp_path / "rig.yaml", "--out", tmp_path / "rig")
    front, rear = (load_model(tmp_path / "rig" / name).card for name in ("front", "rear"))
    assert len(passes) == 1 and front.fitted_on[0].frames == rear.fitted_on[0].frames == 20
    assert front.covariate.ordinary_conditions == []
    assert "low_light" in rear.covariate.ordinary_conditions
