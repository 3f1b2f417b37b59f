"""The cache of a network's ONNX graphs, and of what is built from them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy
from filelock import FileLock

from cc_monitor.files import cache_folder, replacing, sha256, short_hash
from cc_monitor.model_card import Architecture
from cc_monitor.model_folder import Model, Tensors

GRAPH_VERSION = 1
"""Raise it with any change to what `network/` computes, so that cached graphs are made anew."""
BUNDLED = "graphs"


@dataclass(frozen=True)
class Graphs:
    architecture: Architecture
    weights: Path

    @classmethod
    def of(cls, model: Model) -> "Graphs":
        return cls(model.card.architecture, model.weights)

    @cached_property
    def key(self) -> str:
        shape = self.architecture.model_dump_json(exclude={"backbone"})
        return short_hash(GRAPH_VERSION, shape, sha256(self.weights))

    def cached(self, name: str, build: Callable[[Path], object]) -> Path:
        """The file from a bundle or the cache. One process builds it while the others wait."""
        path = cache_folder() / BUNDLED / self.key / name
        for found in (self.weights.parent / BUNDLED / self.key / name, path):
            if found.is_file():
                return found
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.is_file():
                for abandoned in path.parent.glob(f".*.{name}"):
                    abandoned.unlink()
                with replacing(path) as draft:
                    build(draft)
        return path

    def onnx(self, precision: str) -> Path:
        return self.cached(f"{precision}.onnx", lambda path: self._export(precision, path))

    def check_file(self) -> Path:
        return self.cached("check.safetensors", self._write_check)

    @cached_property
    def check(self) -> Tensors:
        """A synthetic frame, centres, and what the torch reference makes of them in FP32."""
        return safetensors.numpy.load_file(self.check_file())

    def _export(self, precision: str, path: Path) -> None:
        import torch

        from cc_monitor.backends.base import NetworkOutput
        from cc_monitor.network.export import export_onnx
        from cc_monitor.network.segmenter import load_segmenter

        logging.getLogger(__name__).info("Exporting the network to ONNX (%s), once.", precision)
        inputs = {name: torch.from_numpy(self.check[name])[None] for name in ("image", "centres")}
        segmenter = load_segmenter(self.architecture, self.weights, precision)
        export_onnx(segmenter, inputs, NetworkOutput._fields, path)

    def _write_check(self, path: Path) -> None:
        import torch

        from cc_monitor.backends.base import output_names
        from cc_monitor.frames.synthetic import SyntheticDrive
        from cc_monitor.model_folder import KNOWN_CENTRES, graph_centres
        from cc_monitor.network.segmenter import load_segmenter

        segmenter = load_segmenter(self.architecture, self.weights)
        drive = SyntheticDrive(self.architecture.input_size)
        ordinary, image = drive.render(0), drive.render(30, obstacle_at=38)
        tokens, _ = segmenter.backbone(
            segmenter.backbone.normalise(torch.from_numpy(ordinary)[None])
        )
        centres = graph_centres(torch.nn.functional.normalize(tokens[0, :KNOWN_CENTRES]).numpy())
        outputs = segmenter(torch.from_numpy(image)[None], torch.from_numpy(centres)[None])
        tensors = {"image": image, "centres": centres}
        for name, output in zip(output_names(tokens=False), outputs, strict=False):
            tensors[name] = np.ascontiguousarray(output[0].numpy())
        path.write_bytes(safetensors.numpy.save(tensors))
