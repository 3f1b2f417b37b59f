"""Reduced precision, written into the network so that the exported graph carries it."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from cc_monitor.network.backbone import Backbone
from cc_monitor.network.export import OPSET

HEADROOM = 2.2
"""Times the training frames' range, since unusual frames go beyond it."""
SMOOTHING = 0.5
MAX_NOISE = 0.1
"""A layer stays in float if rounding its input adds this share of noise to the signal."""


class InHalf(nn.Module):
    """Runs a module in FP16, between FP32 input and output."""

    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner.half()

    def forward(self, hidden: Tensor, *args: object, **options: object) -> object:
        output = self.inner(hidden.half(), *args, **options)
        return (output[0].float(), *output[1:]) if isinstance(output, tuple) else output.float()


def to_fp16(backbone: Backbone) -> None:
    for parent, name in backbone.heavy_parts():
        setattr(parent, name, InHalf(getattr(parent, name)))


def _linears(backbone: Backbone) -> list[tuple[nn.Module, str, nn.Linear]]:
    """With parent and name, in a fixed order: the names differ between transformers releases."""
    return [
        (parent, name, child)
        for parent in backbone.modules()
        for name, child in parent.named_children()
        if isinstance(child, nn.Linear)
    ]


def activation_ranges(backbone: Backbone, images: Iterable[Tensor]) -> dict[str, Tensor]:
    """For each linear layer that bears int8: its input's low and high end by channel, 2 x C."""
    seen: dict[nn.Module, list[Tensor]] = {linear: [] for _, _, linear in _linears(backbone)}

    def observe(linear: nn.Module, inputs: tuple[Tensor]) -> None:
        rows = inputs[0].flatten(0, 1)
        seen[linear].append(torch.stack([rows.amin(0), rows.amax(0), rows.square().mean(0)]))

    hooks = [linear.register_forward_pre_hook(observe) for linear in seen]
    for image in images:
        backbone(backbone.normalise(image[None]))
    for hook in hooks:
        hook.remove()
    ranges = {}
    for number, observed in enumerate(seen.values()):
        # The mean of each frame's extremes clips the rarest values, and resolves the rest finer.
        low, high, power = torch.stack(observed).mean(0)
        ends = HEADROOM * torch.stack([low, high])
        smoothing = _smoothing(ends)
        step = ((ends / smoothing).max() - (ends / smoothing).min()) / 255
        if (step * smoothing).square().sum() / 12 < MAX_NOISE**2 * power.sum():
            ranges[str(number)] = ends
    return ranges


def _smoothing(ends: Tensor) -> Tensor:
    """Moves part of each channel's range into the weights (SmoothQuant, Xiao et al. 2023)."""
    return ends.abs().amax(0).clamp(min=1e-3) ** SMOOTHING


class Int8Linear(nn.Module):
    """A linear layer as ONNX quantise and dequantise nodes. It can be exported, but not called."""

    def __init__(self, linear: nn.Linear, ends: Tensor) -> None:
        super().__init__()
        smoothing = _smoothing(ends)
        low, high = (ends / smoothing).min().clamp(max=0), (ends / smoothing).max()
        step, weight = (high - low) / 255, (linear.weight * smoothing).T
        weight_step = weight.abs().amax(0).clamp(min=1e-8) / 127
        self.constants = nn.ParameterList(
            nn.Parameter(value.contiguous(), requires_grad=False)
            for value in (
                1 / smoothing,
                step,
                (-low / step).round().to(torch.uint8),
                (weight / weight_step).round().to(torch.int8),
                weight_step,
                linear.bias,
            )
        )

    def forward(self, hidden: Tensor) -> Tensor:
        def node(name: str, dtype: torch.dtype, *inputs: Tensor) -> Tensor:
            shape = inputs[0].shape
            return torch.onnx.ops.symbolic(name, inputs, dtype=dtype, shape=shape, version=OPSET)

        gain, step, zero, weight, weight_step, bias = self.constants
        rounded = node("QuantizeLinear", torch.uint8, hidden * gain, step, zero)
        hidden = node("DequantizeLinear", torch.float32, rounded, step, zero)
        output: Tensor = (
            hidden @ node("DequantizeLinear", torch.float32, weight, weight_step) + bias
        )
        return output


def to_int8(backbone: Backbone, ranges: dict[str, Tensor]) -> None:
    for number, (parent, name, linear) in enumerate(_linears(backbone)):
        if str(number) in ranges:
            setattr(parent, name, Int8Linear(linear, ranges[str(number)].float()))
