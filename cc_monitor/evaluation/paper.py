"""`eval paper`: Tables II to V and Figures 4 and 5 of "A Machine Learning Perspective on Automated
Driving Corner Cases"."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from cc_monitor.arrays import Floats
from cc_monitor.covariate.descriptor import Layout, fit_detector
from cc_monitor.covariate.detectors import Gmm, Knn
from cc_monitor.evaluation.corrupting import Corruption, depth_method
from cc_monitor.evaluation.metrics import frame_metrics
from cc_monitor.evaluation.paper_scores import Scorer
from cc_monitor.evaluation.paper_sets import PaperSets, evenly, frames_of
from cc_monitor.frames.anomaly_sets import open_anomaly_set
from cc_monitor.frames.datasets import open_dataset
from cc_monitor.model_folder import section
from cc_monitor.outputs.findings import Findings

CLEAR = Corruption()
FOGS = [Corruption("fog", beta) for beta in (0.005, 0.01, 0.02)]
SWEEPS = {"box": np.linspace(0.007, 0.119, 20), "noise": np.linspace(0.001, 0.01, 50)}
PUBLISHED = ("u3hs", "p2f")
FRAME_METRICS = ("FPR@95", "AUROC")


def _correlations(x: Floats | list[float], y: list[float]) -> dict[str, float]:
    """Times 100, as in the paper. NaN where a figure never changes."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", stats.DegenerateDataWarning)
        pearson, spearman = stats.pearsonr(x, y), stats.spearmanr(x, y)
    values = (100 * pearson[0], pearson[1], 100 * spearman[0], spearman[1])
    return dict(
        zip(("Pearson", "Pearson p", "Spearman", "Spearman p"), map(float, values), strict=True)
    )


class PaperBenchmark:
    def __init__(
        self, findings: Findings, scorer: Scorer, model: str, sets: PaperSets, root: Path
    ) -> None:
        """Finds every set first, so that a wrong path fails before hours of work."""
        self._findings, self._scorer, self._model, self._sets = findings, scorer, model, sets
        self._ordinary = frames_of(root, sets.ordinary, sets.max_frames)
        self._shifted = {
            name: (frames_of(root, pattern, sets.max_frames), [CLEAR])
            for name, pattern in sets.shifted.items()
        }
        self._shifted[f"fog ({depth_method(self._ordinary[0])})"] = (self._ordinary, FOGS)
        rainy = frames_of(root, sets.rainy, sets.max_frames) if sets.rainy else None
        self._shifted["rain"] = (
            (rainy, [CLEAR]) if rainy else (self._ordinary, [Corruption("rain", 0.6)])
        )
        labelled = open_dataset(root / sets.segmentation, sets.segmentation_split)
        self._labelled = replace(
            labelled,
            samples=[
                labelled.samples[i] for i in evenly(len(labelled.samples), sets.max_map_frames)
            ],
        )
        anomalies = open_anomaly_set(root / sets.anomaly)
        self._anomalies = replace(
            anomalies,
            samples=[
                anomalies.samples[i] for i in evenly(len(anomalies.samples), sets.max_map_frames)
            ],
        )
        bank = scorer.descriptors(model, frames_of(root, sets.fit, sets.max_frames), CLEAR)
        self._layout = Layout(bank.shape[1], scorer.monitor(model).model.centres.shape[1])
        probes = section(scorer.monitor(model).model.reference, "conditions")
        self._gmm = fit_detector("gmm", bank, self._layout.groups("layers"), probes)
        self._bank = bank

    def run(self) -> None:
        self._table_2()
        self._table_3()
        self._table_4()
        self._table_5()
        self._figure_4()
        self._figure_5()

    def _pooled(self, model: str, frames: list[Path], corruptions: list[Corruption]) -> Floats:
        return np.concatenate([self._scorer.descriptors(model, frames, c) for c in corruptions])

    def _gmm_metrics(
        self, ordinary: list[Path], frames: list[Path], corruption: Corruption
    ) -> dict[str, float]:
        clear, shifted = (
            self._pooled(self._model, *job) for job in ((ordinary, [CLEAR]), (frames, [corruption]))
        )
        metrics = frame_metrics(self._gmm.score(clear), self._gmm.score(shifted))
        return {name: metrics[name] for name in FRAME_METRICS}

    def _table_2(self) -> None:
        last_layer = self._layout.groups("paper")
        methods: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
            "GMM, ours": (self._model, self._gmm.score),
            "GMM, last layer": (self._model, Gmm.fit(self._bank, last_layer).score),
            "KNN, last layer": (self._model, Knn.fit(self._bank, last_layer).score),
            **{
                f"{name} mean uncertainty": (name, lambda vectors: vectors[:, -1])
                for name in PUBLISHED
            },
        }
        for method, (model, score) in methods.items():
            ordinary = score(self._pooled(model, self._ordinary, [CLEAR]))
            for name, job in self._shifted.items():
                metrics = frame_metrics(ordinary, score(self._pooled(model, *job)))
                self._findings.add_row(
                    "Table II: co-variate shift", {"method": method, "set": name, **metrics}
                )

    def _table_3(self) -> None:
        rows = []
        for fog in FOGS:
            mean_ious = {
                f"mIoU {name}": self._scorer.mean_iou(name, self._labelled, fog)
                for name in PUBLISHED
            }
            rows.append(self._gmm_metrics(self._ordinary, self._ordinary, fog) | mean_ious)
            self._findings.add_row("Table III: fog", {"beta": str(fog.level), **rows[-1]})
        for metric in FRAME_METRICS:
            values = [row[metric] for row in rows]
            pearson = {
                n: _correlations(values, [row[f"mIoU {n}"] for row in rows])["Pearson"]
                for n in PUBLISHED
            }
            self._findings.add_row(
                "Table III: Pearson correlation with mIoU", {"metric": metric, **pearson}
            )

    def _table_4(self) -> None:
        frames = [
            self._ordinary[i] for i in evenly(len(self._ordinary), self._sets.max_sweep_frames)
        ]
        for kind, levels in SWEEPS.items():
            rows = [
                self._gmm_metrics(self._ordinary, frames, Corruption(kind, level))
                for level in levels.tolist()
            ]
            for metric in FRAME_METRICS:
                values = [row[metric] for row in rows]
                row = {"fault": kind, "metric": metric, **_correlations(levels, values)}
                self._findings.add_row("Table IV: correlation with severity", row)
                self._findings.add_series(
                    f"Severity of {kind}", ("level", "percent"), metric, levels, np.array(values)
                )

    def _table_5(self) -> None:
        frames = [sample.image for sample in self._anomalies.samples]
        for fog in [CLEAR, *FOGS]:
            row: dict[str, object] = {"beta": str(fog.level)}
            for name in dict.fromkeys((*PUBLISHED, self._model)):
                figures = self._scorer.anomaly_figures(name, self._anomalies, fog)
                row |= {f"{Path(name).name} {metric}": value for metric, value in figures.items()}
            detection = (
                self._gmm_metrics(frames, frames, fog) if fog.kind else dict.fromkeys(FRAME_METRICS)
            )
            row |= {f"GMM {metric}": value for metric, value in detection.items()}
            self._findings.add_row(
                f"Table V: {self._anomalies.name} in fog ({depth_method(frames[0])})", row
            )

    def _figure_4(self) -> None:
        sample = self._anomalies.samples[len(self._anomalies.samples) // 2]
        for fog in (CLEAR, FOGS[-1]):
            rgb = fog.read(sample.image, self._anomalies.labels(sample) == 1)
            self._findings.add_picture(
                "Figure 4: uncertainty, clear and fogged", f"beta {fog.level}", rgb
            )
            for name in PUBLISHED:
                level = cv2.convertScaleAbs(
                    self._scorer.monitor(name).process_still(rgb).uncertainty, alpha=255
                )
                heat = cv2.cvtColor(
                    cv2.applyColorMap(level, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB
                )
                self._findings.add_picture("Figure 4: uncertainty, clear and fogged", name, heat)

    def _figure_5(self) -> None:
        (last,) = self._layout.groups("paper")
        jobs = {"ordinary": (self._ordinary, [CLEAR]), **self._shifted}
        sets = [self._pooled(self._model, *job)[:, last.start : last.stop] for job in jobs.values()]
        sets = [vectors[evenly(len(vectors), 100)] for vectors in sets]
        every = np.concatenate(sets)
        reduced = PCA(min(50, *every.shape), random_state=0).fit_transform(every)
        points = TSNE(perplexity=min(30, len(every) / 4), random_state=0).fit_transform(reduced)
        for name, part in zip(
            jobs, np.split(points, np.cumsum([len(s) for s in sets])[:-1]), strict=True
        ):
            self._findings.add_series(
                "Figure 5: t-SNE", ("", ""), name, part[:, 0], part[:, 1], "markers"
            )
