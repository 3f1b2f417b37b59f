"""`eval covariate`: how well the frame score tells shifted frames from ordinary ones."""

import sys
from collections.abc import Sequence

import numpy as np

from cc_monitor.evaluation.metrics import Curve, frame_metrics
from cc_monitor.frames.inputs import Input
from cc_monitor.frames.sampling import sample_frames
from cc_monitor.monitor import Monitor
from cc_monitor.outputs.findings import Findings
from cc_monitor.settings import CAUSES, CONDITIONS


def evaluate_covariate(findings: Findings, monitor: Monitor, recordings: Sequence[Input]) -> None:
    """The first recording is in distribution. Each is also replayed as a stream."""
    scores = []
    for recording in recordings:
        monitor.reset()
        rows = []
        for frame, rgb in sample_frames(recording, sys.maxsize):
            result = monitor.process(rgb, frame.stamp_ns)
            stream = (
                result.covariate_outlier,
                result.flags.covariate,
                CAUSES[1] in result.flags.causes,
            )
            rows.append(
                [result.covariate_score, *stream, *(result.conditions[c] > 0.5 for c in CONDITIONS)]
            )
        table = np.array(rows)
        scores.append(table[:, 0])
        columns = ("outlier", "covariate_flag", CAUSES[1], *CONDITIONS)
        shares = dict(zip(columns, (100 * table[:, 1:].mean(0)).tolist(), strict=True))
        findings.add_row(
            "Percent of frames", {"set": recording.name, "frames": len(rows), **shares}
        )
    for recording, shifted in zip(recordings[1:], scores[1:], strict=True):
        findings.add_row(
            f"Against {recordings[0].name}",
            {"set": recording.name, **frame_metrics(scores[0], shifted)},
        )
        curve, axes = Curve.from_scores(scores[0], shifted), ("false-positive rate", "recall")
        findings.add_series("ROC", axes, recording.name, curve.false_positive_rate, curve.recall)
