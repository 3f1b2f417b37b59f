"""`eval anomaly` and `eval segmentation`: the maps against labels, at full size."""

import heapq
import tempfile
from collections.abc import Sequence

import cv2
import numpy as np

from cc_monitor.arrays import Image
from cc_monitor.errors import InputError
from cc_monitor.evaluation.components import ComponentScores, PanopticQuality
from cc_monitor.evaluation.metrics import Confusion
from cc_monitor.evaluation.pixels import PixelPool
from cc_monitor.frames.anomaly_sets import AnomalySet
from cc_monitor.frames.class_lists import UNKNOWN, VOID, plain
from cc_monitor.frames.datasets import Dataset
from cc_monitor.frames.folder import read_picture
from cc_monitor.monitor import Monitor
from cc_monitor.outputs.findings import Findings
from cc_monitor.outputs.overlay import draw_overlay
from cc_monitor.progress import track

WORST = 6
OUTLINED_IOU = 0.25


def _add_worst(findings: Findings, monitor: Monitor, data: AnomalySet, ious: list[float]) -> None:
    for index in heapq.nsmallest(WORST, range(len(ious)), key=ious.__getitem__):
        sample = data.samples[index]
        rgb = read_picture(sample.image)
        overlay = draw_overlay(rgb, monitor.process_still(rgb))
        truth = (data.labels(sample) == 1).view(np.uint8)
        contours, _ = cv2.findContours(truth, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.polylines(overlay, contours, True, (255, 255, 255), max(1, len(rgb) // 300))
        caption = f"{sample.image.name}: IoU {ious[index]:.2f}"
        findings.add_picture(f"Worst frames of {data.name} (the truth is white)", caption, overlay)


def _iou(labels: Image, instances: Image) -> float:
    found, truth = (instances > 0) & (labels != VOID), labels == 1
    either = np.count_nonzero(found | truth)
    return np.count_nonzero(found & truth) / either if either else 1.0


def evaluate_anomalies(findings: Findings, monitor: Monitor, data: AnomalySet) -> None:
    pool, panoptic, ious = PixelPool(), PanopticQuality(), []
    own, oracle = ComponentScores(*data.min_sizes), ComponentScores(*data.min_sizes)
    with tempfile.TemporaryFile() as spool:  # The best threshold is known only at the end.
        for sample in track(data.samples, data.name):
            labels, result = data.labels(sample), monitor.process_still(read_picture(sample.image))
            if labels.shape != result.uncertainty.shape:
                raise InputError(f"{sample.labels} is not of the same size as {sample.image}")
            pool.add(labels, result.uncertainty)
            own.add(labels, result.instance_mask > 0)
            panoptic.add(labels, result.instance_mask)
            ious.append(_iou(labels, result.instance_mask))
            np.save(spool, result.coarse.uncertainty)
        curve = pool.curve()
        spool.seek(0)
        for sample in track(data.samples, "Components"):
            labels = data.labels(sample)
            oracle.add(
                labels, cv2.resize(np.load(spool), labels.shape[::-1]) >= curve.best_f1_threshold
            )
    identity = {"set": data.name, "labels": data.convention, "frames": len(data.samples)}
    findings.add_row(
        "Pixels, and components at the set's best threshold",
        identity | pool.figures() | oracle.figures(),
    )
    outlined = 100 * float(np.mean(np.array(ious) >= OUTLINED_IOU))
    row = {"set": data.name, **own.figures(), "PQ": panoptic.quality, "frames outlined": outlined}
    findings.add_row("Instances at the model's own threshold", row)
    findings.add_series(
        "Precision and recall", ("recall", "precision"), data.name, curve.recall, curve.precision
    )
    findings.add_series(
        "ROC", ("false-positive rate", "recall"), data.name, curve.false_positive_rate, curve.recall
    )
    _add_worst(findings, monitor, data, ious)


def evaluate_segmentation(
    findings: Findings, monitor: Monitor, data: Dataset, unknown: Sequence[str]
) -> None:
    """The classes named `unknown` are scored as anomalies."""
    classes = monitor.model.card.architecture.classes
    if stray := {*map(plain, unknown)} - ({*data.class_names} - {*classes.names}):
        raise InputError(f"{min(stray)} must be a class of {data.name} that the model lacks")
    data = data.in_terms_of(classes, [plain(name) for name in unknown])
    confusion, pool, panoptic, accuracy = (
        Confusion(len(classes.names)),
        PixelPool(),
        PanopticQuality(),
        [],
    )
    for sample in track(data.samples, data.name):
        rgb, labels = data.load(sample)
        result = monitor.process_still(rgb)
        confusion.add(labels, result.semantics)
        accuracy.append(float(((labels == result.semantics) | (labels >= UNKNOWN)).mean()))
        if unknown:
            binary = np.where(labels == VOID, VOID, labels == UNKNOWN)
            pool.add(binary, result.uncertainty)
            panoptic.add(binary, result.instance_mask)
    row = {"set": data.name, "frames": len(data.samples), "mIoU": 100 * confusion.mean_iou}
    findings.add_row(
        "Segmentation", row | (pool.figures() | {"PQ": panoptic.quality} if unknown else {})
    )
    for name, iou in zip(classes.names, confusion.iou.tolist(), strict=True):
        findings.add_row(f"Classes of {data.name}", {"class": name, "IoU": 100 * iou})
    for index in np.argsort(accuracy)[:WORST]:
        rgb, labels = data.load(data.samples[index])
        wrong = (labels != monitor.process_still(rgb).semantics) & (labels < UNKNOWN)
        marked = np.where(wrong[..., None], rgb // 3 + np.array([150, 70, 0], np.uint8), rgb)
        caption = f"{data.samples[index].image.name}: {accuracy[index]:.0%} right"
        findings.add_picture(f"Worst frames of {data.name} (errors are orange)", caption, marked)
