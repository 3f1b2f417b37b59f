import json
import shutil

import numpy as np
import pytest
from helpers import contents, invoke, tables, write_folder, write_picture

from cc_monitor import MonitorError
from cc_monitor.corruptions import faults, fog
from cc_monitor.evaluation.intervals import read_intervals
from cc_monitor.frames.anomaly_sets import open_anomaly_set
from cc_monitor.frames.folder import read_picture
from cc_monitor.rig import Rig, read_parameters

CITY = "04_Weg_8/04_Weg_8_000000_000030"
LAYOUTS = {  # picture, labels, and the values of road and anomaly
    "smiyc": ("images/validation_1.webp", "labels_masks/validation_1_labels_semantic.png", 0, 1),
    "roadanomaly": ("frames/cow.jpg", "frames/cow.labels/labels_semantic.png", 0, 2),
    "lostandfound": (
        f"leftImg8bit/test/{CITY}_leftImg8bit.png",
        f"gtCoarse/test/{CITY}_gtCoarse_labelIds.png",
        1,
        17,
    ),
    "fishyscapes": (
        f"leftImg8bit/train/{CITY}_leftImg8bit.png",
        "fishyscapes_lostandfound/0000_04_Weg_8_000000_000030_labels.png",
        0,
        1,
    ),
}


def anomaly_set(root, layout, road):
    picture, labels, ordinary, anomalous = LAYOUTS[layout]
    rgb = road.render(30, 38)
    crate = np.abs(rgb.astype(int) - road.render(30)).sum(2) > 10
    write_picture(root / picture, rgb)
    write_picture(root / labels, np.where(crate, anomalous, ordinary).astype(np.uint8))
    return root


def test_anomaly_sets_as_distributed(road, tmp_path):
    invoke(
        "eval",
        "anomaly",
        *(anomaly_set(tmp_path / name, name, road) for name in LAYOUTS),
        "--out",
        tmp_path,
    )
    pixels, instances = tables(tmp_path, "anomaly")
    assert [row["labels"] for row in pixels] == ["smiyc", "roadanomaly", "lostandfound", "smiyc"]
    assert all(row["AP"] > 90 and row["F1"] > 80 for row in pixels)
    assert all(row["PQ"] > 60 for row in instances)
    assert "data:image/jpeg" in (tmp_path / "anomaly.html").read_text()


def test_labels_of_another_convention_are_refused(road, tmp_path):
    data = open_anomaly_set(anomaly_set(tmp_path, "lostandfound", road), "smiyc")
    with pytest.raises(MonitorError, match="holds 17"):
        data.labels(data.samples[0])


def test_fog_known_answers():
    camera = fog.Camera(2262.52, 2265.3, 8, 513.137, 0.209313, 1.22, 0.038)
    depth = fog.stereo_depth(np.array([[2561, 0]]), camera)
    assert depth == pytest.approx(47.3575, abs=1e-3)
    assert fog.ground_depth((701, 2), camera)[700, 0] == pytest.approx(10.13, abs=0.01)
    foggy = fog.add_fog(
        np.full((32, 32, 3), 51, np.uint8), np.full((32, 32), 47.3575, "f4"), 0.01, np.full(3, 204)
    )
    assert (foggy == round(255 * 0.426337)).all()


def test_fault_levels():
    rng, grey = np.random.default_rng(0), np.full((300, 500, 3), 100, np.uint8)
    assert (faults.white_box(rng, grey, 0.119) == 255).mean() == pytest.approx(0.119, abs=0.002)
    assert faults.gaussian_noise(rng, grey, 0.01).std() == pytest.approx(2.55, abs=0.05)
    assert (faults.dead_pixels(rng, grey, 0.01) != 100).mean() == pytest.approx(0.01)
    assert faults.rain(rng, grey, 1).mean() > faults.rain(rng, grey, 0.2).mean() > 100


def test_foggy_lost_and_found(road, tmp_path):
    root = anomaly_set(tmp_path / "laf", "lostandfound", road)
    assert "ground-plane approximation" in invoke(
        "corrupt", root, "--kind", "fog", "--out", tmp_path / "flat"
    )
    disparity = np.full((360, 640), 2561, np.uint16)
    disparity[:, 320:] = 51201
    write_picture(root / f"disparity/test/{CITY}_disparity.png", disparity)
    (calibration := root / f"camera/test/{CITY}_camera.json").parent.mkdir(parents=True)
    lens = {"fx": 2262, "fy": 2262, "u0": 320, "v0": 180}
    calibration.write_text(
        json.dumps({"intrinsic": lens, "extrinsic": {"baseline": 0.21, "z": 1.2, "pitch": 0}})
    )
    assert "stereo" in invoke(
        "corrupt", root, "--kind", "fog", "--level", 0.02, "--out", tmp_path / "foggy"
    )
    picture, labels, *_ = LAYOUTS["lostandfound"]
    change = read_picture(tmp_path / "foggy" / picture).astype(int) - read_picture(root / picture)
    assert change[280:, :300].mean() > 8 * change[280:, 340:].mean() > 0
    assert (tmp_path / "foggy" / labels).read_bytes() == (root / labels).read_bytes()


def test_corruption_is_seeded_and_is_noticed(story, tmp_path):
    clean = write_folder(tmp_path / "clean", story[:3])
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        invoke(
            "corrupt",
            clean,
            "--kind",
            "noise",
            "--level",
            0.15,
            "--seed",
            seed,
            "--out",
            tmp_path / name,
        )
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")
    invoke("eval", "covariate", clean, tmp_path / "a", "--out", tmp_path)
    shares, (against,) = tables(tmp_path, "covariate")
    assert against["AUROC"] == 100 and [row["noise"] for row in shares] == [0, 100]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("start,end,kind\n1.5,65,semantic\n", "utf-8"),
        ("Fahrt über Land;;\r\n\r\nStart (s);End (s);Kind\r\n1,5;65;Semantic\r\n;;\r\n", "cp1252"),
        ('sep=,\nkind, start ,end,note\nsemantic,0:01.5,1:05,"a, b"', "utf-8-sig"),
        ("start\tend\tkind\r\n1.5\t65\tsemantic\r\n", "utf-16"),
    ],
)
def test_intervals_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    assert [(i.start, i.end, i.kind) for i in read_intervals(tmp_path / "labels.csv")] == [
        (1.5, 65, "semantic")
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,5,2,5", "more cells"),
        ('"1,500",1600', "thousands"),
        ("3,2", "before"),
        ("soon,2", "no time"),
        ("#N/A,2", "no time"),
        ("90,95", "outside the run"),
    ],
)
def test_bad_intervals_name_their_line(story_run, tmp_path, row, message):
    (tmp_path / "labels.csv").write_text(f"start,end\n{row}\n")
    with pytest.raises(MonitorError, match=f"line 2.*{message}"):
        invoke("eval", "events", story_run, tmp_path / "labels.csv")


def test_events_are_scored_swept_and_gated(story_run, tmp_path):
    (labels := tmp_path / "labels.csv").write_text(
        "start,end,kind\n0.6,1.6,semantic\n4.5,5,semantic\n"
    )
    invoke("eval", "events", story_run, labels, "--out", tmp_path, "--min-recall", 0.5)
    as_run = tables(tmp_path, "event_scores")[0][-1]
    expected = {
        "events": 2,
        "recall": 0.5,
        "precision": 0.5,
        "mean delay (s)": 0.6,
        "false alarms/h": 3600 / 5.4,
    }
    assert {name: as_run[name] for name in expected} == pytest.approx(expected)
    assert (
        Rig.from_parameters(read_parameters(tmp_path / "chosen.yaml"))
        .cameras["camera"]
        .covariate_rise
        == 1
    )
    with pytest.raises(MonitorError, match="false alarms/h is 667"):
        invoke("eval", "events", story_run, labels, "--max-false-alarms", 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda table: table[:-99],
        lambda table: table.replace(b",", b";"),
        lambda table: table.replace(b"200000000", b"2E+08"),
        lambda table: b"".join(table.splitlines(True)[:5]),
        lambda table: b"\xff" + table,
    ],
)
def test_a_changed_frames_csv_is_refused(story_run, tmp_path, damage):
    shutil.copy(story_run / "run.json", tmp_path)
    (tmp_path / "frames.csv").write_bytes(damage((story_run / "frames.csv").read_bytes()))
    (tmp_path / "labels.csv").write_text("start,end\n1,2\n")
    with pytest.raises(MonitorError, match="frames.csv was changed"):
        invoke("eval", "events", tmp_path, tmp_path / "labels.csv")


@pytest.mark.matrix
def test_the_paper_benchmark(road, story, tmp_path):
    write_folder(tmp_path / "fit", [road.render(31.0 * n) for n in range(9)])
    write_folder(tmp_path / "night", [rgb // 6 for rgb in story[:3]])
    write_folder(tmp_path / "seg/images", story[:2])
    halves = np.repeat([0, 1], 180)[:, None].repeat(640, 1).astype(np.uint8)
    write_folder(tmp_path / "seg/labels", [halves] * 2)
    (tmp_path / "seg/classes.txt").write_text("sky\nroad\n")
    anomaly_set(tmp_path / "laf", "smiyc", road)
    sets = {
        "fit": "fit",
        "ordinary": "seg/images",
        "shifted": {"night": "night/*.png"},
        "segmentation": "seg",
        "anomaly": "laf",
    }
    (tmp_path / "sets.yaml").write_text(json.dumps(sets))
    for out in ("first", "cached"):
        invoke("eval", "paper", tmp_path / "sets.yaml", "--model", "u3hs", "--out", tmp_path / out)
    two, three, _, four, five = tables(tmp_path / "first", "paper")
    assert [len(table) for table in (two, three, four, five)] == [15, 3, 4, 4]
    assert two[0]["set"] == "night" and two[0]["AUROC"] == 100
    assert contents(tmp_path / "first") == contents(tmp_path / "cached")


@pytest.mark.matrix
def test_bench(tmp_path):
    invoke(
        "bench",
        "--model",
        "balanced",
        "--backend",
        "openvino",
        "--backend",
        "tensorrt",
        "--rounds",
        1,
        "--out",
        tmp_path,
    )
    frames, stages, memory = tables(tmp_path, "bench")
    assert [row["what"].split()[1] for row in frames[:4]] == [
        "DINOv2-S",
        "ResNet-50",
        "graph,",
        "on",
    ]
    assert {
        "decode",
        "resize",
        "network",
        "instances",
        "scores",
        "smoothing",
        "overlay",
        "publish",
    } < {*stages[0]}
    assert memory[0]["peak memory MB"] > 50
