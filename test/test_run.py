import json
import shutil
import signal
import subprocess
import time

import av
import cv2
import numpy as np
import pytest
from helpers import (
    COMMAND,
    command,
    contents,
    events_of,
    image_message,
    invoke,
    rows_of,
    write_bag,
    write_folder,
)
from rosbags.highlevel import AnyReader

from cc_monitor import MonitorError
from cc_monitor.frames.inputs import Input
from cc_monitor.outputs import topics
from cc_monitor.replay import run as running
from cc_monitor.replay.saved_run import read_record


def test_table_and_events(story_run, story_folder):
    rows = rows_of(story_run)
    assert [(row["frame"], row["stamp_ns"], row["valid"]) for row in rows] == [
        (str(n), str(n * 200_000_000), "1") for n in range(28)
    ]
    assert rows[10]["source"] == str(story_folder / "10.png")
    crate, fog = events_of(story_run)
    assert [(e["kind"], e["causes"]) for e in (crate, fog)] == [
        ("semantic", ["unknown_object"]),
        ("covariate", ["fog"]),
    ]
    for event in (crate, fog):
        flagged = [int(row["frame"]) for row in rows if row[f"{event['kind']}_flag"] == "1"]
        assert flagged == list(range(event["first_frame"], event["last_frame"] + 1))
        assert event["start_ns"] == flagged[0] * 200_000_000 and event["peak_frame"] in flagged


def test_video_masks_and_bag(story_run):
    with av.open(story_run / "overlay.mp4") as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx([n / 5 for n in range(28)])
    quiet, alarm = (frames[n].to_ndarray(format="rgb24")[3, -3] for n in (0, 8))
    assert alarm[0] > 150 > quiet[0]
    mask = cv2.imread(str(story_run / "masks/000008_instances.png"), cv2.IMREAD_UNCHANGED)
    assert mask.dtype == np.uint16 and mask.shape == (360, 640) and mask.any()
    with AnyReader([story_run / "bag"]) as reader:
        counts = {name: topic.msgcount for name, topic in reader.topics.items()}
        assert counts == {f"/cc_monitor/camera/{name}": 28 for name in topics.TOPICS}
        flags = reader.messages(reader.topics["/cc_monitor/camera/semantic_flag"].connections)
        saved = [
            (str(stamp), str(int(reader.deserialize(data, c.msgtype).data)))
            for c, stamp, data in flags
        ]
    assert saved == [(row["stamp_ns"], row["semantic_flag"]) for row in rows_of(story_run)]


def test_a_broken_frame_never_looks_clear(story, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (write_folder(tmp_path / "=1+1", story[:3]) / "1.png").write_text("broken")
    invoke("run", "=1+1", "--out", "run")
    row = rows_of(tmp_path / "run")[1]
    assert (row["valid"], row["covariate_score"], row["semantic_flag"]) == ("0", "", "")
    assert row["source"] == "./=1+1/1.png" and row["problem"].startswith("'=1+1/1.png")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing", "does not exist"),
        ("notes.txt", "no video|can be read"),
        ("broken", "no frame"),
        ("depth", "depth"),
    ],
)
def test_bad_input_leaves_an_earlier_result(story_run, tmp_path, name, message):
    (tmp_path / "notes.txt").write_text("words " * 500)
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/1.jpg").write_text("no picture")
    write_bag(
        tmp_path / "depth",
        [("/d", 1, topics.image(topics.header(1, ""), np.zeros((4, 4), "f4"), "32FC1"))],
    )
    before = contents(story_run)
    for out in (story_run, tmp_path / "new"):
        with pytest.raises(MonitorError, match=message):
            invoke("run", tmp_path / name, "--out", out)
    assert contents(story_run) == before and not (tmp_path / "new").exists()


def test_a_failure_is_one_line(tmp_path):
    done = command("run", tmp_path / "missing", "--out", tmp_path / "out")
    assert (done.returncode, done.stderr) == (1, f"Error: {tmp_path / 'missing'} does not exist\n")


def test_a_new_run_replaces_only_a_run(story_run, story_folder, tmp_path):
    out = shutil.copytree(story_run, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    invoke("run", story_folder, "--out", out, "--start", 0.4, "--end", 1, "--stride", 2)
    assert [row["frame"] for row in rows_of(out)] == ["4", "6", "8"]
    assert {p.name for p in out.iterdir()} == {"notes.txt", *read_record(out).outputs, "run.json"}
    (tmp_path / "frames.csv").write_text("mine")
    with pytest.raises(MonitorError, match="not from an earlier run"):
        invoke("run", story_folder, "--out", tmp_path)


def test_an_interrupted_run_resumes_to_the_same_result(
    story_run, story_folder, monitor, tmp_path, monkeypatch
):
    monkeypatch.setattr(running, "CHECKPOINT_SECONDS", 0)
    process, stamps = monitor.process, []

    def interrupted(rgb, stamp_ns):
        stamps.append(stamp_ns)
        if len(stamps) == 8:
            raise KeyboardInterrupt
        return process(rgb, stamp_ns)

    monkeypatch.setattr(monitor, "process", interrupted)
    job = running.Job(Input(story_folder, fps=5))
    with pytest.raises(KeyboardInterrupt):
        running.run(job, monitor, tmp_path)
    assert len(rows_of(tmp_path)) == 7 and "unfinished" in (tmp_path / "report.html").read_text()
    monitor.reset()
    assert running.run(job, monitor, tmp_path).scored == 28 == len(stamps) - 1
    assert rows_of(tmp_path) == rows_of(story_run) and events_of(tmp_path) == events_of(story_run)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_the_earlier_one(story_run, clean_folder, tmp_path, stop):
    out = shutil.copytree(story_run, tmp_path / "out")
    with subprocess.Popen(
        [*COMMAND, "run", clean_folder, "--out", out], stderr=subprocess.PIPE, text=True
    ) as process:
        while process.poll() is None and not (
            (out / "unfinished/frames.csv").exists() and len(rows_of(out / "unfinished")) > 2
        ):
            time.sleep(0.02)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read() and process.wait() != 0
    assert contents(story_run).items() <= contents(out).items()
    invoke("run", clean_folder, "--out", out, "--end", 0.2)
    assert len(rows_of(out)) == 2 and not (out / "unfinished").exists()


def test_a_rig_from_the_parameter_file(story, tmp_path):
    frames = [
        ("/front", 1, image_message(story[5], 1)),
        ("/rear", 1, image_message(np.rot90(story[5], 2), 1)),
    ]
    cameras = {
        "front": {"topic": "/front", "min_area": 99999},
        "rear": {"topic": "/rear", "rotate": 180},
    }
    (tmp_path / "rig.yaml").write_text(
        json.dumps({"/**": {"ros__parameters": {"cameras": [*cameras], **cameras}}})
    )
    invoke(
        "run",
        write_bag(tmp_path / "bag", frames),
        "--config",
        tmp_path / "rig.yaml",
        "--out",
        tmp_path / "out",
    )
    assert [rows_of(tmp_path / "out" / name)[0]["instances"] for name in cameras] == ["0", "1"]
