"""The frozen backbone, run as fast as this machine can."""

import tempfile
from pathlib import Path

import torch
from torch import Tensor, nn

from cc_monitor.arrays import Image
from cc_monitor.network.backbone import Backbone
from cc_monitor.network.export import export_onnx


class _Tokens(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, images: Tensor) -> Tensor:
        return self.backbone(self.backbone.normalise(images))[0]


class Encoder:
    """From a picture of the backbone's size to FP16 tokens, N x C."""

    def __init__(self, backbone: Backbone, device: torch.device) -> None:
        self.grid, self._device = backbone.grid, device
        self.size = (backbone.grid[0] * backbone.patch, backbone.grid[1] * backbone.patch)
        self._module = _Tokens(backbone).eval()
        if device.type == "cpu":  # OpenVINO takes half the time of torch.
            from cc_monitor.backends.openvino_backend import compile_for_cpu, supports

            with tempfile.TemporaryDirectory() as folder:
                graph = Path(folder) / "backbone.onnx"
                example = torch.zeros(1, *self.size, 3, dtype=torch.uint8)
                export_onnx(self._module, {"image": example}, ["tokens"], graph)
                self._compiled = compile_for_cpu(graph, supports("bf16"))

    def __call__(self, image: Image) -> Tensor:
        if self._device.type == "cpu":
            return torch.from_numpy(self._compiled(image[None])[0][0]).half()
        with torch.no_grad(), torch.autocast("cuda"):
            tokens: Tensor = self._module(torch.from_numpy(image)[None].to(self._device))
        return tokens[0].half().cpu()
