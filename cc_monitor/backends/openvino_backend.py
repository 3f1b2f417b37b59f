"""OpenVINO: the tuned CPU path."""

from pathlib import Path
from typing import Any

import openvino as ov

from cc_monitor.arrays import Floats, Image
from cc_monitor.backends.base import NetworkOutput, Target, output_names, unbatched
from cc_monitor.errors import BackendError
from cc_monitor.files import short_hash


def _cpu_features() -> dict[str, bool]:
    from numpy._core._multiarray_umath import __cpu_features__ as features

    return dict(features)


def supports(precision: str) -> bool:
    """Emulated bf16 is slow, and int8 without VNNI saturates."""
    if precision == "int8":
        return bool(_cpu_features().get("AVX512VNNI"))
    return precision == "fp32" or "BF16" in ov.Core().get_property(
        "CPU", "OPTIMIZATION_CAPABILITIES"
    )


def _options(bf16: bool, threads: int) -> dict[str, object]:
    return {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
        "INFERENCE_NUM_THREADS": threads,
        # Pinned threads would keep their cores from the vehicle's other processes.
        "ENABLE_CPU_PINNING": False,
    }


def compile_for_cpu(graph: Path, bf16: bool, threads: int = 0) -> Any:
    core = ov.Core()
    model = core.read_model(graph)
    model.reshape({port: [1, *list(port.partial_shape)[1:]] for port in model.inputs})
    return core.compile_model(model, "CPU", _options(bf16, threads))


def _load_compiled(target: Target) -> Any:
    """From the cache, which more than halves the time to start."""
    core, bf16 = ov.Core(), target.precision != "fp32" and supports("bf16")

    def build(path: Path) -> None:
        graph = target.graphs.onnx("int8" if target.precision == "int8" else "fp32")
        path.write_bytes(compile_for_cpu(graph, bf16, target.threads).export_model().getbuffer())

    # It suits one release on one kind of processor.
    options, name = _options(bf16, target.threads), core.get_property("CPU", "FULL_DEVICE_NAME")
    key = short_hash(ov.get_version(), name, _cpu_features(), options)
    path = target.graphs.cached(f"{target.precision}-{key}.openvino", build)
    return core.import_model(path.read_bytes(), "CPU", options)


class OpenVino:
    def __init__(self, target: Target) -> None:
        if not supports(target.precision):
            raise BackendError(f"this processor has no fast {target.precision}")
        self._request = _load_compiled(target).create_infer_request()

    def run(self, images: list[Image], centres: list[Floats], tokens: bool) -> list[NetworkOutput]:
        inputs = {"image": images[0][None], "centres": centres[0][None]}
        outputs = self._request.infer(inputs, share_inputs=True, share_outputs=True)
        return unbatched([outputs[name] for name in output_names(tokens)], 1)

    def close(self) -> None:
        del self._request
