"""ONNX Runtime, on CUDA or the CPU."""

import numpy as np
import onnxruntime as ort

from cc_monitor.arrays import Floats, Image
from cc_monitor.backends.base import NetworkOutput, Target, output_names, unbatched
from cc_monitor.backends.batches import CentreSlots, padded
from cc_monitor.errors import BackendError

PROVIDERS = {"cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}


class OnnxRuntime:
    def __init__(self, target: Target) -> None:
        provider = PROVIDERS[target.device]
        if provider not in ort.get_available_providers():
            raise BackendError("the installed onnxruntime has no CUDA: install onnxruntime-gpu")
        options = ort.SessionOptions()
        options.intra_op_num_threads = target.threads
        options.log_severity_level = 3
        options.add_free_dimension_override_by_name("batch", target.batch)
        options.add_session_config_entry("session.force_spinning_stop", "1")
        graph = str(target.graphs.onnx(target.precision))
        self._session = ort.InferenceSession(graph, options, providers=[provider])
        if provider not in self._session.get_providers():  # It moves to the CPU without a word.
            raise BackendError("ONNX Runtime could not load its CUDA libraries")
        self._session.disable_fallback()
        self._binding = self._session.io_binding()
        self._target = target
        self._slots = CentreSlots(target.batch)

    def run(self, images: list[Image], centres: list[Floats], tokens: bool) -> list[NetworkOutput]:
        if self._slots.changed(centres):
            stacked = padded(centres, self._target.batch)
            self._centres = ort.OrtValue.ortvalue_from_numpy(stacked, self._target.device, 0)
            self._binding.bind_ortvalue_input("centres", self._centres)
        batch = np.ascontiguousarray(padded(images, self._target.batch))
        self._binding.bind_cpu_input("image", batch)
        self._binding.clear_binding_outputs()
        for name in output_names(tokens):
            self._binding.bind_output(name, "cpu")
        self._session.run_with_iobinding(self._binding)
        return unbatched(self._binding.copy_outputs_to_cpu(), len(images))

    def close(self) -> None:
        del self._binding, self._session
