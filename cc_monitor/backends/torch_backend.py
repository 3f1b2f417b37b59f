"""PyTorch: the reference on the CPU, and a CUDA graph on a GPU."""

import torch

from cc_monitor.arrays import Floats, Image
from cc_monitor.backends.base import NetworkOutput, Target, output_names, unbatched
from cc_monitor.backends.batches import CentreSlots, padded
from cc_monitor.errors import BackendError
from cc_monitor.network.segmenter import load_segmenter


class Torch:
    def __init__(self, target: Target) -> None:
        if target.device == "cuda" and not torch.cuda.is_available():
            raise BackendError("the installed torch has no CUDA")
        if target.threads:
            torch.set_num_threads(target.threads)
        graphs, self._batch = target.graphs, target.batch
        network = load_segmenter(graphs.architecture, graphs.weights, target.precision)
        self._network = network.to(target.device)
        self._images, self._centres = (
            torch.from_numpy(padded([graphs.check[name]], target.batch)).to(target.device)
            for name in ("image", "centres")
        )
        self._slots = CentreSlots(target.batch)
        self._graph = self._capture() if target.device == "cuda" else None

    def _capture(self) -> torch.cuda.CUDAGraph:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):  # Libraries set themselves up here, which capture forbids.
            for _ in range(3):
                self._network(self._images, self._centres)
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self._outputs = self._network(self._images, self._centres)
        return graph

    def run(self, images: list[Image], centres: list[Floats], tokens: bool) -> list[NetworkOutput]:
        if self._slots.changed(centres):
            self._centres.copy_(torch.from_numpy(padded(centres, self._batch)))
        self._images.copy_(torch.from_numpy(padded(images, self._batch)))
        if self._graph:
            self._graph.replay()
        else:
            self._outputs = self._network(self._images, self._centres)
        wanted = self._outputs[: len(output_names(tokens))]
        return unbatched([output.cpu().numpy() for output in wanted], len(images))

    def close(self) -> None:
        del self._graph, self._network
