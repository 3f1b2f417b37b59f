"""What `bench` compares with. Timing needs no trained weights, so nothing is downloaded."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cc_monitor.files import sha256
from cc_monitor.model_folder import Model, save_model
from cc_monitor.monitor import Monitor
from cc_monitor.network.hub import WEIGHTS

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


def _random_dino(width: int) -> Any:
    import torch
    from transformers import Dinov2WithRegistersConfig, Dinov2WithRegistersModel

    torch.manual_seed(0)
    shape = {"hidden_size": width, "num_attention_heads": width // 64}
    config = Dinov2WithRegistersConfig(**shape, patch_size=14, image_size=518)
    return Dinov2WithRegistersModel(config)


def with_random_backbone(starter: Model, folder: Path) -> Path:
    """A copy to time where there is no network. All would look unknown to it, so nothing may."""
    card, backbone = starter.card, folder / "backbone"
    _random_dino(starter.centres.shape[1]).save_pretrained(backbone)
    place = {"backbone": str(backbone), "backbone_sha256": sha256(backbone / WEIGHTS)}
    changes = {
        "architecture": card.architecture.model_copy(update=place | {"int8": False}),
        "thresholds": card.thresholds.model_copy(update={"pixel": 0.999}),
    }
    copy = folder / f"{starter.folder.name} with a random backbone"
    weights = starter.weights.read_bytes()
    return save_model(copy, card.model_copy(update=changes), weights, starter.reference).folder


def eager_backbone(threads: int) -> Baseline:
    import torch

    if threads:
        torch.set_num_threads(threads)
    return _eager("bare DINOv2-S", _random_dino(384), (364, 644))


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
