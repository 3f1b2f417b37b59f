import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import write_picture

from cc_monitor import Monitor, MonitorError
from cc_monitor.frames.geometry import smooth_classes
from cc_monitor.model_folder import load_model, starters
from cc_monitor.semantic.instances import find_blobs
from cc_monitor.settings import StreamSettings
from cc_monitor.stream import Stream

CRATE = (345, 210, 416, 275)
"""Where the crate is, 8 m ahead."""


@pytest.fixture(scope="module")
def crate(road):
    return road.render(30, 38)


def judge(monitor, rgb, **settings):
    """With other settings, on the shared engine."""
    stream = Stream(monitor.model, StreamSettings(**settings))
    frame = stream.prepare(rgb)
    return stream.judge(frame, monitor.engine.run([frame.image], [monitor.model.centres])[0], 0)


@pytest.mark.parametrize("size", [(640, 360), (1920, 1080), (333, 217)])
def test_result_lines_up_with_the_frame(monitor, crate, size):
    result = monitor.process(cv2.resize(crate, size))
    maps = (result.uncertainty, result.semantics, result.instance_mask)
    assert [(m.shape, m.dtype) for m in maps] == [(size[::-1], kind) for kind in ("f4", "u1", "u2")]
    assert 0 <= result.uncertainty.min() < 0.05 and 0.9 < result.uncertainty.max() <= 1
    (instance,) = result.instances
    rows, columns = np.nonzero(result.instance_mask == instance.id)
    assert instance.box == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert instance.area == len(rows) and instance.on_road
    assert np.abs(np.array(instance.box) * (640, 360, 640, 360) / (size * 2) - CRATE).max() < 10
    assert (
        monitor.model.card.architecture.classes.names[result.semantics[-9, size[0] // 3]] == "road"
    )


def test_flags_follow_the_story(monitor, story):
    results = [monitor.process(rgb, n * 200_000_000) for n, rgb in enumerate(story)]
    causes = [result.flags.causes for result in results]
    changes = [now for now, before in zip(causes, [None, *causes], strict=False) if now != before]
    assert changes == [(), ("unknown_object",), (), ("fog",), ()]
    assert len({result.instances[0].id for result in results[3:9]}) == 1
    assert results[4].instance_mask.any()  # still valid after later calls


def test_a_looped_stream_starts_anew(monitor, story):
    passes = [
        [monitor.process(rgb, n * 200_000_000).flags for n, rgb in enumerate(story[2:8])]
        for _ in range(2)
    ]
    assert passes[0] == passes[1] and passes[0][-1].semantic


def test_a_stopped_car_is_not_a_frozen_camera(monitor, crate):
    rng = np.random.default_rng(0)
    for n in range(5):
        waiting = monitor.process(
            cv2.add(crate, rng.integers(0, 2, crate.shape, np.uint8)), n * 10**9
        )
    assert waiting.flags.causes == ("unknown_object",)
    assert [monitor.process(crate, n * 10**9) for n in range(5, 8)][-1].flags.causes == (
        "unknown_object",
        "frozen",
    )


@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_rotation_and_region(monitor, crate, rotate):
    roi = [0.2, 0.1, 0.9, 1.0]
    upright = judge(monitor, crate, roi=roi)
    turned = judge(monitor, np.rot90(crate, rotate // 90), roi=roi, rotate=rotate)
    back = np.rot90(turned.instance_mask, -rotate // 90)
    assert (back != upright.instance_mask).sum() < 0.05 * upright.instances[0].area
    assert (upright.semantics[:, :120] == 255).all() and upright.instance_mask[240, 392]


def test_mask_and_min_area(monitor, crate, tmp_path):
    keep = np.full((90, 160), 255, np.uint8)
    keep[40:, 80:] = 0
    assert (
        judge(monitor, crate, mask=str(write_picture(tmp_path / "mask.png", keep))).instances == []
    )
    assert judge(monitor, crate, min_area=20_000).instances == []


def test_touching_objects_are_kept_apart(monitor):
    uncertainty, embedding = np.zeros((80, 80), np.float32), np.zeros((80, 80, 8), np.float32)
    uncertainty[20:50, 10:70], embedding[:, 40:] = 0.9, 1
    road = np.ones((80, 80), bool)
    _, blobs = find_blobs(uncertainty, embedding, road, monitor.model.card.thresholds, 0)
    assert sorted(blob.box for blob in blobs) == [(10, 20, 40, 50), (40, 20, 70, 50)]


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3), (700, 5, 3)])
def test_odd_sizes(monitor, shape):
    result = monitor.process(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    assert result.uncertainty.shape == result.instance_mask.shape == shape[:2]


@pytest.mark.parametrize(
    "frame", [None, np.zeros((9, 9)), np.zeros((9, 9, 3), "f4"), np.zeros((0, 9, 3), "u1")]
)
def test_bad_frames(monitor, frame):
    with pytest.raises(MonitorError, match="frame"):
        monitor.process(frame)


def test_nan_never_passes_as_clear(monitor, crate):
    frame = monitor.stream.prepare(crate)
    (output,) = monitor.engine.run([frame.image], [monitor.model.centres])
    output.uncertainty[3, 3] = np.nan
    with pytest.raises(MonitorError, match="NaN"):
        monitor.stream.judge(frame, output, 0)


def test_bad_settings_are_named():
    with pytest.raises(MonitorError, match="rotate = 45.*90"):
        Monitor(rotate=45)
    with pytest.raises(MonitorError, match="'best'.*balanced"):
        Monitor("best")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "upgrade"), ({"thresholds": {}}, "damaged"), (None, "reference.*damaged")],
)
def test_damaged_models_are_refused(tmp_path, change, message):
    folder = shutil.copytree(starters()["balanced"], tmp_path / "model")
    if change:
        (folder / "model.json").write_text(
            json.dumps(json.loads((folder / "model.json").read_text()) | change)
        )
    else:
        next(folder.glob("reference-*")).write_bytes(b"cut")
    with pytest.raises(MonitorError, match=message):
        load_model(folder)


def test_a_warm_start_needs_no_torch_no_network_and_leaves_no_telemetry(
    monitor, tmp_path, monkeypatch
):
    script = """
import sys, numpy
unwanted = ["torch", "transformers", "huggingface_hub", "rclpy"]
from cc_monitor import Monitor
for backend in ("openvino", "onnxruntime"):
    Monitor(backend=backend).process(numpy.zeros((9, 9, 3), "u1"))
assert not set(unwanted) & set(sys.modules)
"""
    for name in ("CI", "ORT_DISABLE_TELEMETRY", "OPENVINO_TELEMETRY_OPTOUT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    subprocess.run([sys.executable, "-c", script], check=True)
    assert list(tmp_path.iterdir()) == []


def test_smoothing_classes_keeps_a_pole_and_invents_no_class():
    cells = np.zeros((6, 6), np.uint8)
    cells[:, 3] = 8
    assert smooth_classes(cells).tolist() == [[0] * 11 + [8] * 4 + [0] * 9] * 24
