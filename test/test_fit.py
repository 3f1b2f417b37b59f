import csv
import json

import cv2
import numpy as np
import pytest
from helpers import contents, events_of, invoke, write_folder

from cc_monitor import Monitor, MonitorError
from cc_monitor.corruptions.faults import gaussian_noise, white_box
from cc_monitor.covariate.detectors import Gmm, Knn
from cc_monitor.model_folder import load_model
from cc_monitor.settings import FlagSettings
from cc_monitor.training.calibration import Bank, calibrate


@pytest.fixture(scope="module")
def fitted(clean_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("fitted")
    assert "too few to promise" in invoke("fit", clean_folder, "--out", out)
    return out


def last_result(monitor, frames):
    monitor.reset()
    return [monitor.process(rgb, n * 300_000_000) for n, rgb in enumerate(frames)][-1]


def test_known_answers():
    assert Knn.fit(np.arange(1, 61)[:, None]).score(np.zeros((1, 1))) == pytest.approx(2500)
    normal = np.random.default_rng(0).standard_normal((20_000, 2))
    assert Gmm.fit(normal).score(np.ones((1, 2))) == pytest.approx(2.837877, abs=0.05)


def test_thresholds_hold_on_a_new_drive_and_ignore_a_drive_of_its_own():
    rng = np.random.default_rng(0)

    def drive(offset=0):
        return Bank(rng.standard_normal((600, 6)).astype("f4") + offset, np.arange(600) / 10)

    banks = [drive(), drive(), drive(30)]
    calibration = calibrate(banks, Gmm.fit, 1, FlagSettings())
    detector = Gmm.fit(np.concatenate([bank.vectors for bank in banks]))
    assert calibration.unlike == [2]
    assert (detector.score(drive().vectors) > calibration.threshold).mean() < 0.03
    assert (
        detector.score(drive(np.array([9, -9, 0, 0, 0, 0])).vectors) > calibration.threshold
    ).mean() > 0.9
    assert calibrate(banks, Gmm.fit, 0.01, FlagSettings()).threshold > calibration.threshold


def test_a_fit_is_quiet_on_its_road_and_notices_faults(fitted, road):
    frames, rng = [road.render(5000 + 3.0 * n) for n in range(3)], np.random.default_rng(0)
    with Monitor(fitted) as monitor:
        assert last_result(monitor, frames).flags.causes == ()
        for faulty in (
            [white_box(rng, f, 0.05) for f in frames],
            [gaussian_noise(rng, f, 0.02) for f in frames],
        ):
            result = last_result(monitor, faulty)
            assert result.covariate_outlier and "domain_shift" in result.flags.causes
        assert monitor.process_still(road.render(30, 38)).instances
        assert monitor.engine.graphs.key == Monitor().engine.graphs.key


def test_mining_then_fitting_makes_a_corner_case_ordinary(fitted, road, tmp_path):
    def foggy(start, count):
        return [road.render(start + 11.0 * n, fog=0.04) for n in range(count)]

    drive = write_folder(
        tmp_path / "drive", [road.render(7.0 * n) for n in range(8)] + foggy(200, 16)
    )
    later = write_folder(tmp_path / "later", foggy(3000, 5))
    invoke("mine", drive, "--model", fitted, "--count", 14, "--out", tmp_path / "mined")
    with (tmp_path / "mined/selection.csv").open() as file:
        assert (
            sum(
                row["reason"] in ("fog", "domain_shift") and int(row["frame"]) >= 8
                for row in csv.DictReader(file)
            )
            >= 12
        )
    invoke("fit", tmp_path / "mined/images", "--model", fitted, "--out", tmp_path / "wider")
    assert [drive.frames for drive in load_model(tmp_path / "wider").card.fitted_on] == [45, 14]
    for model, events in ((fitted, 1), (tmp_path / "wider", 0)):
        invoke("run", later, "--model", model, "--out", tmp_path / "run")
        assert len(events_of(tmp_path / "run")) == events
    with Monitor(tmp_path / "wider") as monitor:
        assert monitor.process(foggy(4000, 1)[0]).conditions["fog"] > 0.5


def test_what_recurs_or_rides_along_stops_being_unknown(monitor, road, tmp_path):
    def view(number, start):
        travelled = start + 17.0 * number
        rgb = road.render(travelled, travelled + 7 + number % 6)
        return cv2.circle(rgb, (20, 230), 55, (200, 30, 160), -1)

    assert len(monitor.process(view(1, 4000)).instances) == 2
    output = invoke(
        "fit",
        write_folder(tmp_path / "drive", [view(n, 0) for n in range(30)]),
        "--out",
        tmp_path / "model",
    )
    assert "own body" in output
    with Monitor(tmp_path / "model") as ours:
        assert ours.process(view(1, 4000)).instances == []


@pytest.mark.parametrize(
    "options", [("--detector", "knn"), ("--detector", "uncertainty"), ("--descriptor", "paper")]
)
def test_other_detectors(clean_folder, road, tmp_path, options):
    invoke(
        "fit",
        write_folder(tmp_path / "drive", [road.render(29.0 * n) for n in range(20)]),
        "--out",
        tmp_path / "model",
        *options,
    )
    assert (
        json.loads((tmp_path / "model/model.json").read_text())["covariate"][options[0][2:]]
        == options[1]
    )
    with Monitor(tmp_path / "model") as monitor:
        clear, strange = (
            monitor.process_still(rgb) for rgb in (road.render(777), road.render(30, 34, 0.04))
        )
    assert strange.covariate_outlier and strange.covariate_score > clear.covariate_score


def test_a_failed_fit_leaves_the_model(fitted, story, tmp_path):
    before = contents(fitted)
    with pytest.raises(MonitorError, match="at least 20 frames"):
        invoke("fit", write_folder(tmp_path, story[:3]), "--out", fitted)
    assert contents(fitted) == before
