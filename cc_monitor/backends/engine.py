"""The network on the fastest back end that works here and agrees with the reference."""

import logging
from importlib import import_module
from typing import NamedTuple

import numpy as np

from cc_monitor.arrays import Floats, Image
from cc_monitor.backends import cuda
from cc_monitor.backends.base import Backend, NetworkOutput, Target
from cc_monitor.backends.graphs import Graphs
from cc_monitor.errors import BackendError, MonitorError, first_line
from cc_monitor.model_folder import Tensors
from cc_monitor.settings import EngineSettings

log = logging.getLogger(__name__)
CLASSES = {
    "tensorrt": "TensorRt",
    "onnxruntime": "OnnxRuntime",
    "openvino": "OpenVino",
    "torch": "Torch",
}
EXTRAS = {"tensorrt": "gpu", "cuda": "gpu", "onnxruntime": "onnxruntime"}


class Choice(NamedTuple):
    backend: str
    device: str
    precision: str

    def __str__(self) -> str:
        return f"{self.backend} ({self.device}, {self.precision})"


FASTEST_FIRST = (
    *(
        Choice(backend, "cuda", precision)
        for backend in ("tensorrt", "onnxruntime", "torch")
        for precision in ("fp16", "fp32")
    ),
    *(Choice("openvino", "cpu", precision) for precision in ("int8", "bf16", "fp32")),
    Choice("onnxruntime", "cpu", "fp32"),
    Choice("torch", "cpu", "fp32"),
)


def disagreement(output: NetworkOutput, reference: Tensors) -> dict[str, float]:
    """How far a back end is from the FP32 reference, on the check frame."""
    pooled = np.linalg.norm(output.pooled - reference["pooled"]) / np.linalg.norm(
        reference["pooled"]
    )
    return {
        "uncertainty": float(np.abs(output.uncertainty - reference["uncertainty"]).mean()),
        "classes": float((output.semantics != reference["semantics"]).mean()),
        "features": float(pooled),
    }


def _verify(backend: Backend, choice: Choice, reference: Tensors) -> dict[str, float]:
    (output,) = backend.run([reference["image"]], [reference["centres"]], tokens=False)
    errors = disagreement(output, reference)
    limit = {"fp32": 0.005, "int8": 0.2}.get(choice.precision, 0.04)
    for name, error in errors.items():
        if not error <= limit:  # NaN too
            backend.close()
            raise BackendError(f"its {name} differ from the reference by {error:.3f}")
    return errors


def _reason(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name in EXTRAS:
        return f"{error.name} is not installed; it comes with the `{EXTRAS[error.name]}` extra"
    return first_line(error)


def _choices(settings: EngineSettings, int8: bool) -> list[Choice]:
    gpu = settings.backend != "openvino" and cuda.device_count() > 0
    choices = [
        choice
        for choice in FASTEST_FIRST
        if settings.backend in ("auto", choice.backend)
        and settings.precision in ("auto", choice.precision)
        and (gpu or choice.device == "cpu")
        and (int8 or choice.precision != "int8")
    ]
    if not choices:
        raise BackendError(f"{settings.backend} needs a CUDA device, and there is none")
    if gpu and settings.backend == "onnxruntime":
        # Whoever installed the GPU build and names it must hear if it cannot reach the GPU.
        from importlib.metadata import packages_distributions

        if any("gpu" in name for name in packages_distributions().get("onnxruntime", ())):
            return [choice for choice in choices if choice.device == "cuda"]
    return choices


class Engine:
    """Holds no stream, so that cameras can share it. Use it from one thread at a time."""

    def __init__(
        self, graphs: Graphs, settings: EngineSettings, int8: bool = False, cameras: int = 1
    ) -> None:
        self.graphs = graphs
        reasons = {}
        for choice in _choices(settings, int8):
            self.choice = choice
            self.batch = cameras if choice.device == "cuda" else 1
            target = Target(graphs, choice.device, choice.precision, settings.threads, self.batch)
            try:
                module = import_module(f"cc_monitor.backends.{choice.backend}_backend")
                self._backend: Backend | None = getattr(module, CLASSES[choice.backend])(target)
                assert self._backend
                self.errors = _verify(self._backend, choice, graphs.check)
            except Exception as error:  # Each runtime has exception types of its own.
                if isinstance(error, MonitorError | OSError) and not isinstance(
                    error, BackendError
                ):
                    raise
                reasons[choice.backend] = _reason(error)
                level = logging.WARNING if choice.device == "cuda" else logging.INFO
                if settings.backend == "auto":
                    log.log(level, "Not using %s: %s", choice, reasons[choice.backend])
            else:
                log.info("Running on %s.", choice)
                return
        raise BackendError("; ".join(f"{name} cannot run: {why}" for name, why in reasons.items()))

    @property
    def differences(self) -> str:
        return ", ".join(f"{name} {error:.4f}" for name, error in self.errors.items())

    def run(
        self, images: list[Image], centres: list[Floats], tokens: bool = False
    ) -> list[NetworkOutput]:
        if self._backend is None:
            raise BackendError("the monitor is closed")
        outputs = []
        try:
            for start in range(0, len(images), self.batch):
                rows = slice(start, start + self.batch)
                outputs += self._backend.run(images[rows], centres[rows], tokens)
        except Exception as error:
            raise BackendError(f"{self.choice} failed: {first_line(error)}") from error
        return outputs

    def close(self) -> None:
        if self._backend:
            self._backend.close()
        self._backend = None
