"""Accuracy on public driving data. These sets are only measured, never fitted to."""

import pytest
from helpers import events_of, invoke, rows_of, tables

from cc_monitor.frames.folder import list_pictures

pytestmark = pytest.mark.data


def test_unknown_objects(data, tmp_path):
    invoke(
        "eval",
        "anomaly",
        data / "anomaly/road_anomaly",
        data / "anomaly/smiyc_obstacle",
        "--out",
        tmp_path,
    )
    (animals, obstacles), _ = tables(tmp_path, "anomaly")
    assert animals["AP"] >= 88 and animals["FPR95"] <= 12
    assert obstacles["AP"] >= 88 and obstacles["FPR95"] <= 1


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("model", "least"),
    [("fast", 58), ("balanced", 70), ("accurate", 70), ("u3hs", 58), ("p2f", 58)],
)
def test_every_starter_knows_its_classes(data, tmp_path, model, least):
    invoke("eval", "segmentation", data / "camvid/test", "--model", model, "--out", tmp_path)
    assert tables(tmp_path, "segmentation")[0][0]["mIoU"] >= least


def test_a_clean_highway_raises_nothing(data, tmp_path):
    invoke("run", data / "video/solidWhiteRight.mp4", "--out", tmp_path)
    assert [row["valid"] for row in rows_of(tmp_path)] == ["1"] * 221
    assert events_of(tmp_path) == []


def test_night_against_day_and_real_fog(data, tmp_path):
    invoke("fit", data / "bdd/day_fit", "--max-frames", 100, "--out", tmp_path / "model")
    sets = [tmp_path / name for name in ("day", "night", "fog")]
    for sample, name in zip(sets, ("bdd/day_test", "bdd/night", "dawn/fog"), strict=True):
        sample.mkdir()
        for picture in list_pictures(data / name)[:30]:
            (sample / picture.name).symlink_to(picture)
    invoke("eval", "covariate", *sets, "--model", tmp_path / "model", "--out", tmp_path)
    (day, night, fog), against = tables(tmp_path, "covariate")
    assert min(row["AUROC"] for row in against) >= 95
    assert day["domain_shift"] <= 5 and night["low_light"] >= 90 and fog["fog"] >= 80
