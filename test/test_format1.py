"""A model folder and a saved run in format 1. Every later version must open them as they are.

The model was trained on the synthetic drive, over a tiny untrained backbone. Never remake them.
"""

import json
import shutil
from pathlib import Path

import pytest
from helpers import invoke, write_folder

from cc_monitor import Monitor
from cc_monitor.frames.folder import read_picture
from cc_monitor.model_folder import load_model
from cc_monitor.replay.report import write_report
from cc_monitor.replay.saved_run import read_record

STORED = Path(__file__).parent / "format1"


@pytest.fixture(autouse=True)
def tiny_backbone(monkeypatch):
    monkeypatch.setenv("CC_MONITOR_BACKBONE", str(STORED / "backbone"))


def test_the_model_scores_as_it_did():
    with Monitor(STORED / "model", "torch", precision="fp32") as monitor:
        result = monitor.process(read_picture(STORED / "frame.png"))
    figures = (result.covariate_score, result.mean_uncertainty, result.coarse.semantics.mean())
    assert figures == pytest.approx((11.0644, 0.13417, 0.28197), rel=0.01)


def test_drives_can_be_added_to_the_model(story, tmp_path):
    drive, out = write_folder(tmp_path / "drive", story[:3]), tmp_path / "wider"
    invoke("fit", drive, "--model", STORED / "model", "--backend", "torch", "--out", out)
    assert [drive.frames for drive in load_model(out).card.fitted_on] == [24, 3]


def test_the_run_is_scored_and_reported(tmp_path):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    (labels := tmp_path / "labels.csv").write_text("start,end\n0.6,1.6\n3.2,4\n")
    invoke("eval", "events", run, labels, "--out", tmp_path)
    overall = json.loads((tmp_path / "event_scores.json").read_text())["tables"]["As run"]
    assert [(row["events"], row["recall"]) for row in overall if row["flag"] == "all"] == [(2, 1)]
    write_report(run, read_record(run))
    page = (run / "report.html").read_text()
    assert page.count('src="data:image/jpeg') == 3 and "12.png" in page
