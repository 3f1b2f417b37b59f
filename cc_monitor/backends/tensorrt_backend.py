"""TensorRT: the GPU path. Create it only where there is a CUDA device, or the process may crash."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import tensorrt as trt

from cc_monitor.arrays import Floats, Image
from cc_monitor.backends.base import NetworkOutput, Target, output_names, unbatched
from cc_monitor.backends.batches import CentreSlots, padded
from cc_monitor.backends.cuda_buffers import Buffer, Stream, device_identity
from cc_monitor.backends.tensorrt_build import build_engine
from cc_monitor.errors import BackendError
from cc_monitor.files import short_hash

LOGGER = trt.Logger(trt.Logger.WARNING)


def _load_engine(runtime: Any, target: Target) -> Any:
    def build(path: Path) -> None:
        graph = target.graphs.onnx(target.precision)
        path.write_bytes(build_engine(trt, LOGGER, graph, target.batch))

    # An engine suits one GPU and one TensorRT version.
    name = (
        f"{target.precision}-{short_hash(trt.__version__, device_identity(), target.batch)}.engine"
    )
    for _ in range(2):
        path = target.graphs.cached(name, build)
        if (engine := runtime.deserialize_cuda_engine(path.read_bytes())) is not None:
            return engine
        path.unlink()
    raise BackendError("TensorRT cannot load the engine that it has just built")


class TensorRt:
    def __init__(self, target: Target) -> None:
        self._runtime = trt.Runtime(LOGGER)
        self._engine = engine = _load_engine(self._runtime, target)
        self._context = engine.create_execution_context()
        if self._context is None:
            raise BackendError("TensorRT has too little GPU memory to run the engine")
        self._batch, self._slots = target.batch, CentreSlots(target.batch)
        with ExitStack() as resources:
            self._stream = Stream(resources)
            self._buffers = {}
            for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
                shape, dtype = engine.get_tensor_shape(name), engine.get_tensor_dtype(name)
                self._buffers[name] = Buffer(self._stream, tuple(shape), trt.nptype(dtype))
                self._context.set_tensor_address(name, self._buffers[name].device)
            self._launch = self._stream.record(self._enqueue)
            self._resources = resources.pop_all()

    def _enqueue(self) -> None:
        self._buffers["image"].upload()
        if not self._context.execute_async_v3(int(self._stream.handle)):
            raise BackendError("TensorRT could not run the engine")
        for name in output_names(tokens=False):
            self._buffers[name].download()

    def run(self, images: list[Image], centres: list[Floats], tokens: bool) -> list[NetworkOutput]:
        # The published heads read no centres, and TensorRT may drop an unused input.
        if self._slots.changed(centres) and "centres" in self._buffers:
            self._buffers["centres"].host[:] = padded(centres, self._batch)
            self._buffers["centres"].upload()
        for row, image in enumerate(images):
            self._buffers["image"].host[row] = image
        self._launch()
        if tokens:
            self._buffers["tokens"].download()
        self._stream.wait()
        return unbatched([self._buffers[name].host for name in output_names(tokens)], len(images))

    def close(self) -> None:
        self._resources.close()
        del self._launch, self._buffers, self._context, self._engine, self._runtime
