import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from cc_monitor.evaluation.components import ComponentScores, PanopticQuality
from cc_monitor.evaluation.metrics import Confusion, Curve, frame_metrics
from cc_monitor.evaluation.pixels import PixelPool

SCORES = np.array([0.9, 0.8, 0.7, 0.6, 0.6, 0.3, 0.2, 0.1, 0.95])
LABELS = np.array([1, 0, 1, 1, 0, 0, 0, 0, 255])


def test_pixels_are_pooled():
    pool = PixelPool()
    pool.add(LABELS[:4], SCORES[:4])
    pool.add(LABELS[4:], SCORES[4:])
    assert pool.figures() == pytest.approx({"AP": 3400 / 45, "FPR95": 40})
    assert pool.curve().best_f1_threshold == pytest.approx(0.6, abs=1e-3)


def test_openood_figures():
    expected = {"FPR@95": 40, "AUROC": 500 / 6, "AUPR-In": 48200 / 525, "AUPR-Out": 13300 / 180}
    assert frame_metrics(SCORES[LABELS == 0], SCORES[LABELS == 1]) == pytest.approx(expected)


@settings(derandomize=True, deadline=None)
@given(*[st.lists(st.integers(0, 12), min_size=1, max_size=30)] * 2)
def test_against_scikit_learn(ordinary, unusual):
    truth, scores = [0] * len(ordinary) + [1] * len(unusual), ordinary + unusual
    curve = Curve.from_scores(np.array(ordinary), np.array(unusual))
    precision, recall, _ = metrics.precision_recall_curve(truth, scores)
    false, true, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    assert curve.auroc == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert curve.average_precision == pytest.approx(metrics.average_precision_score(truth, scores))
    assert curve.aupr == pytest.approx(metrics.auc(recall, precision))
    assert curve.fpr95 == pytest.approx(false[np.argmax(true >= 0.95)])


def test_components():
    truth, found = (
        np.array([[1, 1, 1, 1, 0, 0, 1, 1, 0, 0, 0]]),
        np.array([[0, 1, 1, 1, 1, 1, 1, 0, 0, 1, 1]]),
    )
    scores, filtered = ComponentScores(), ComponentScores(3, 3)
    scores.add(truth, found > 0)
    filtered.add(truth, found > 0)
    assert scores.figures() == pytest.approx({"sIoU": 37.5, "PPV": 100 / 3, "F1": 30})
    assert (filtered.siou, filtered.ppv) == ([0.5], [0.6])


def test_mean_iou_and_panoptic_quality():
    confusion, panoptic = Confusion(3), PanopticQuality()
    confusion.add(np.array([0, 0, 1, 1, 255]), np.array([0, 1, 1, 1, 0]))
    assert confusion.mean_iou == pytest.approx(7 / 12)
    truth = np.array([[1, 1, 1, 1, 1, 0, 1, 0, 0, 255, 255, 0]])
    panoptic.add(truth, np.array([[4, 4, 4, 4, 0, 0, 0, 7, 0, 9, 9, 9]], np.uint16))
    assert panoptic.quality == pytest.approx(40)
