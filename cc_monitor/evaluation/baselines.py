"""What `bench` compares with. Timing needs no trained weights, so nothing is downloaded."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from cc_monitor.monitor import Monitor

Baseline = tuple[str, Callable[[], object]]


def gpu_name() -> str:
    import torch

    return f" and {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""


def _eager(name: str, network: Any, size: tuple[int, int]) -> Baseline:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    network, pixels = network.eval().to(device), torch.randn(1, 3, *size, device=device)

    def step() -> object:
        with torch.inference_mode():
            return network(pixels).pooler_output.cpu()

    return f"{name} at {size[0]}x{size[1]}, eager FP32 ({device})", step


def eager_backbone(threads: int) -> Baseline:
    import torch
    from transformers import Dinov2WithRegistersConfig, Dinov2WithRegistersModel

    if threads:
        torch.set_num_threads(threads)
    small = Dinov2WithRegistersConfig(
        hidden_size=384, num_attention_heads=6, patch_size=14, image_size=518
    )
    return _eager("bare DINOv2-S", Dinov2WithRegistersModel(small), (364, 644))


def resnet() -> Baseline:
    from transformers import ResNetConfig, ResNetModel

    return _eager("bare ResNet-50", ResNetModel(ResNetConfig()), (512, 1024))


def default_onnxruntime(monitor: Monitor) -> list[Baseline]:
    """Our own graph with nothing tuned, where ONNX Runtime is installed."""
    if not find_spec("onnxruntime"):
        return []
    import onnxruntime

    graphs = monitor.engine.graphs
    session = onnxruntime.InferenceSession(
        str(graphs.onnx("fp32")), providers=["CPUExecutionProvider"]
    )
    inputs = {name: graphs.check[name][None] for name in ("image", "centres")}
    return [
        (
            f"{monitor.model.folder.name}'s graph, ONNX Runtime defaults (cpu)",
            lambda: session.run(None, inputs),
        )
    ]
