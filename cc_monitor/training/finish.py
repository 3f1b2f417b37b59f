"""From trained weights to a whole model: ordinary tokens, thresholds, conditions and a GMM."""

import logging
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import safetensors.torch
import torch

from cc_monitor.arrays import Floats
from cc_monitor.backends.graphs import Graphs
from cc_monitor.corruptions.varied import GENERATORS, maybe_compressed, other_camera
from cc_monitor.covariate.conditions import fit_probes
from cc_monitor.covariate.descriptor import LEARNT, Layout, fit_detector
from cc_monitor.covariate.projection import fit_map
from cc_monitor.evaluation.metrics import Confusion
from cc_monitor.frames.geometry import resize
from cc_monitor.model_card import Architecture, Covariate, ModelCard, Thresholds
from cc_monitor.model_folder import (
    KNOWN_CENTRES,
    Model,
    Tensors,
    graph_centres,
    prefixed,
    save_model,
    stored_file,
)
from cc_monitor.network.precision import activation_ranges
from cc_monitor.network.segmenter import load_segmenter
from cc_monitor.progress import track
from cc_monitor.semantic.instances import find_blobs
from cc_monitor.settings import EngineSettings, StreamSettings
from cc_monitor.stream import prepare
from cc_monitor.training.calibration import Bank, calibrate
from cc_monitor.training.corpus import Corpus, Item, spread
from cc_monitor.training.describing import Describer, token_centres
from cc_monitor.training.recipe import Recipe

log = logging.getLogger(__name__)
TOKENS = 120_000
VALIDATION_FRAMES = 200
CLUSTER_RADIUS = {"density_u3hs": 0.6, "u3hs": 0.5, "p2f": (2 * 0.04) ** 0.5}
# For our head an uncertainty of 0.5 is even odds.
DENSITY_PIXEL_THRESHOLD, DENSITY_OBJECT_RANGE = 0.5, (0.7, 0.85)


class _Finisher:
    def __init__(self, describer: Describer, graphs: Graphs, seed: int) -> None:
        self.architecture, self.describer = graphs.architecture, describer
        self.prepare = partial(
            prepare, size=self.architecture.input_size, settings=StreamSettings()
        )
        self.centres = graphs.check["centres"]
        self.rng = np.random.default_rng(seed)

    def ordinary(self, items: Sequence[Item]) -> tuple[Floats, Floats]:
        """Descriptors, and the centres of ordinary tokens."""
        vectors, samples = [], []
        for item in track(items, "Ordinary frames"):
            _, vector, tokens = self.describer(self.prepare(item.load().image), self.centres)
            vectors.append(vector)
            samples.append(self.rng.permutation(tokens)[: TOKENS // len(items)].astype(np.float16))
        return np.stack(vectors), token_centres(np.concatenate(samples), KNOWN_CENTRES)

    def thresholds(self, items: Sequence[Item]) -> Thresholds:
        """From held-out frames, whose mIoU is logged on the way."""
        classes, head = self.architecture.classes, self.architecture.head
        confusion, outputs = Confusion(len(classes.names)), []
        for item in track(items, "Validation"):
            frame = item.load()
            output, _, _ = self.describer(self.prepare(frame.image), self.centres)
            outputs.append(output._replace(tokens=None))
            size, nearest = frame.labels.shape[::-1], cv2.INTER_NEAREST_EXACT
            confusion.add(frame.labels, cv2.resize(output.semantics, size, interpolation=nearest))
        if any(item.labelled for item in items):
            log.info("Validation mIoU: %.1f", 100 * confusion.mean_iou)
        pixel, limits = DENSITY_PIXEL_THRESHOLD, DENSITY_OBJECT_RANGE
        if head != "density_u3hs":  # U3HS's rule: three deviations above the mean.
            values = np.stack([output.uncertainty for output in outputs])
            pixel = float(min(values.mean() + 3 * values.std(), 0.95))
            limits = (pixel, (1 + pixel) / 2)
        draft = Thresholds(pixel=pixel, object=pixel, cluster_radius=CLUSTER_RADIUS[head])
        peaks = []
        for output in outputs:
            road = np.isin(output.semantics, classes.road)
            _, blobs = find_blobs(output.uncertainty, output.embedding, road, draft, 0)
            peaks.append(max((blob.score for blob in blobs if blob.on_road), default=0))
        return draft.model_copy(
            update={"object": float(np.clip(np.quantile(peaks, 0.95), *limits))}
        )

    def probes(self, items: Sequence[Item], count: int, layout: Layout) -> Tensors:
        labels = np.arange(count) % (len(LEARNT) + 3)  # A third stay clean.
        vectors = []
        for label in track(labels, "Conditions"):
            image = other_camera(self.rng, items[int(self.rng.integers(len(items)))].load().image)
            if label < len(LEARNT):
                image = GENERATORS[LEARNT[label]](self.rng, image)
            frame = self.prepare(maybe_compressed(self.rng, image))
            vectors.append(self.describer(frame, self.centres)[1])
        return fit_probes(np.stack(vectors), labels, layout)


def _with_ranges(architecture: Architecture, path: Path, items: Sequence[Item]) -> None:
    backbone = load_segmenter(architecture, path).backbone
    rng, faults = np.random.default_rng(0), list(GENERATORS.values())
    images = [item.load().image for item in spread(items, 36)]
    images[::6] = [fault(rng, image) for fault, image in zip(faults, images[::6], strict=False)]
    frames = (torch.from_numpy(resize(image, architecture.input_size)) for image in images)
    ranges = {f"ranges.{n}": ends.half() for n, ends in activation_ranges(backbone, frames).items()}
    path.write_bytes(safetensors.torch.save(safetensors.torch.load(path.read_bytes()) | ranges))


def _centres(graphs: Graphs, items: Sequence[Item], seed: int) -> Floats:
    with Describer(graphs, EngineSettings()) as describer:
        return _Finisher(describer, graphs, seed).ordinary(items)[1]


def finish(
    corpus: Corpus,
    recipe: Recipe,
    architecture: Architecture,
    for_tokens: Architecture,
    weights: bytes,
    out: Path,
) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "weights.safetensors"
        path.write_bytes(weights)
        if architecture.int8:
            _with_ranges(architecture, path, corpus.training)
        graphs, weights = Graphs(architecture, path), path.read_bytes()
        with Describer(graphs, EngineSettings()) as describer:
            finisher = _Finisher(describer, graphs, recipe.seed)
            ordinary = spread(corpus.training, recipe.ordinary_frames)
            vectors, known = finisher.ordinary(ordinary)
            if for_tokens != architecture:
                known = _centres(Graphs(for_tokens, path), ordinary, recipe.seed)
            finisher.centres = graph_centres(known)
            layout = Layout(vectors.shape[1], known.shape[1])
            thresholds = finisher.thresholds(spread(corpus.validation, VALIDATION_FRAMES))
            probes = finisher.probes(corpus.training, recipe.probe_frames, layout)
    fit = partial(fit_detector, "gmm", groups=layout.groups("layers"), probes=probes)
    # The data sets are mixed, as a held-out block would otherwise be a whole other camera.
    mixed = Bank(finisher.rng.permutation(vectors), np.arange(len(vectors), dtype=float))
    calibration = calibrate([mixed], fit, 1, StreamSettings())
    card = ModelCard(
        architecture=architecture,
        thresholds=thresholds,
        covariate=Covariate(
            detector="gmm",
            descriptor="layers",
            typical=calibration.typical,
            threshold=calibration.threshold,
            int8=describer.int8,
        ),
        trained_on=corpus.sources,
        terms=recipe.terms,
        weights=stored_file("weights", weights),
    )
    reference = {"centres.known": known}
    reference |= prefixed(probes, "conditions") | prefixed(fit(vectors).tensors(), "detector")
    reference |= prefixed(fit_map(vectors, layout), "map")
    return save_model(out, card, weights, reference)
