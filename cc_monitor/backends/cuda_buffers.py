"""CUDA memory, a stream and graph replay, on NVIDIA's cuda-python bindings."""

import ctypes
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
from cuda.bindings import runtime as cudart

from cc_monitor.errors import BackendError


def checked(returned: tuple[Any, ...]) -> Any:
    """The bindings return a status, and then the value if there is one."""
    status, *values = returned
    if status != cudart.cudaError_t.cudaSuccess:
        raise BackendError(f"CUDA failed with {status.name}")
    return values[0] if values else None


def device_identity() -> tuple[bytes, int, int]:
    device = checked(cudart.cudaGetDeviceProperties(checked(cudart.cudaGetDevice())))
    return device.name, device.major, device.minor


class Stream:
    """Everything made on it is released with `resources`."""

    def __init__(self, resources: ExitStack) -> None:
        self.resources = resources
        self.handle = checked(cudart.cudaStreamCreateWithFlags(cudart.cudaStreamNonBlocking))
        resources.callback(cudart.cudaStreamDestroy, self.handle)

    def wait(self) -> None:
        checked(cudart.cudaStreamSynchronize(self.handle))

    def record(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """One launch that replays all that `enqueue` does, or `enqueue` itself if CUDA declines."""
        enqueue()  # The first call sets things up, which capture forbids.
        self.wait()
        mode = cudart.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        checked(cudart.cudaStreamBeginCapture(self.handle, mode))
        try:
            try:
                enqueue()
            finally:
                graph = checked(cudart.cudaStreamEndCapture(self.handle))
                self.resources.callback(cudart.cudaGraphDestroy, graph)
            replay = checked(cudart.cudaGraphInstantiate(graph, 0))
        except BackendError:
            cudart.cudaGetLastError()
            return enqueue
        self.resources.callback(cudart.cudaGraphExecDestroy, replay)
        return lambda: checked(cudart.cudaGraphLaunch(replay, self.handle))


class Buffer:
    """Device memory with a pinned twin, `host`."""

    def __init__(self, stream: Stream, shape: tuple[int, ...], dtype: Any) -> None:
        self._stream = stream
        self._size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        self.device = int(checked(cudart.cudaMalloc(self._size)))
        stream.resources.callback(cudart.cudaFree, self.device)
        self._pinned = int(checked(cudart.cudaMallocHost(self._size)))
        stream.resources.callback(cudart.cudaFreeHost, self._pinned)
        memory = (ctypes.c_byte * self._size).from_address(self._pinned)
        self.host = np.frombuffer(memory, dtype).reshape(shape)
        self.host.fill(0)

    def upload(self) -> None:
        self._copy(self.device, self._pinned, cudart.cudaMemcpyKind.cudaMemcpyHostToDevice)

    def download(self) -> None:
        self._copy(self._pinned, self.device, cudart.cudaMemcpyKind.cudaMemcpyDeviceToHost)

    def _copy(self, target: int, source: int, kind: Any) -> None:
        checked(cudart.cudaMemcpyAsync(target, source, self._size, kind, self._stream.handle))
