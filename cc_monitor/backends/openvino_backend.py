"""OpenVINO: the tuned CPU path."""

from pathlib import Path
from typing import Any

import openvino as ov

from cc_monitor.arrays import Floats, Image
from cc_monitor.backends.base import NetworkOutput, Target, output_names, unbatched
from cc_monitor.errors import BackendError


def supports(precision: str) -> bool:
    """Emulated bf16 is slow, and int8 without VNNI saturates."""
    from numpy._core._multiarray_umath import __cpu_features__ as features

    if precision == "int8":
        return bool(features.get("AVX512VNNI"))
    return precision == "fp32" or "BF16" in ov.Core().get_property(
        "CPU", "OPTIMIZATION_CAPABILITIES"
    )


def compile_for_cpu(graph: Path, bf16: bool, threads: int = 0) -> Any:
    core = ov.Core()
    model = core.read_model(graph)
    model.reshape({port: [1, *list(port.partial_shape)[1:]] for port in model.inputs})
    options = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
        "INFERENCE_NUM_THREADS": threads,
        # Pinned threads would keep their cores from the vehicle's other processes.
        "ENABLE_CPU_PINNING": False,
    }
    return core.compile_model(model, "CPU", options)


class OpenVino:
    def __init__(self, target: Target) -> None:
        if not supports(target.precision):
            raise BackendError(f"this processor has no fast {target.precision}")
        graph = target.graphs.onnx("int8" if target.precision == "int8" else "fp32")
        bf16 = target.precision != "fp32" and supports("bf16")
        self._request = compile_for_cpu(graph, bf16, target.threads).create_infer_request()

    def run(self, images: list[Image], centres: list[Floats], tokens: bool) -> list[NetworkOutput]:
        inputs = {"image": images[0][None], "centres": centres[0][None]}
        outputs = self._request.infer(inputs, share_inputs=True, share_outputs=True)
        return unbatched([outputs[name] for name in output_names(tokens)], 1)

    def close(self) -> None:
        del self._request
