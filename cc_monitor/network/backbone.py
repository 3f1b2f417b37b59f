"""The encoders, each fixed to one input size: DINOv2, or ResNet as in U3HS."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoModel
from transformers.utils import logging as transformers_logging

from cc_monitor.errors import ModelError
from cc_monitor.network.upsampling import to_tokens

# Early blocks see fog, noise and blur; later ones see the place and the time of day.
POOLED_BLOCKS = (3, 4, 6, 8)
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Backbone(nn.Module):
    """Maps normalised pictures to tokens B x N x `width`, and to pooled features.

    Those are the means of several layers, side by side. The last `width` are the tokens' mean.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, encoder: Any, size: tuple[int, int], patch: int, width: int) -> None:
        super().__init__()
        if size[0] % patch or size[1] % patch:
            raise ModelError(f"this backbone needs a height and width that {patch} divides")
        self.encoder = encoder.requires_grad_(False)
        self.patch, self.width = patch, width
        self.grid = (size[0] // patch, size[1] // patch)
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_MEAN), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(IMAGENET_STD), persistent=False)

    def normalise(self, images: Tensor) -> Tensor:
        """uint8 B x H x W x 3 -> float B x 3 x H x W, as the encoder was trained."""
        return ((images.float() - self.mean) / self.std).permute(0, 3, 1, 2)

    def heavy_parts(self) -> Iterator[tuple[nn.Module, str]]:
        """Children, by parent and name, that hold most of the work and bear low precision."""
        return iter(())

    def tunable(self) -> dict[str, nn.Parameter]:
        return dict(self.named_parameters())


class Dino(Backbone):
    def __init__(self, encoder: Any, size: tuple[int, int]) -> None:
        super().__init__(encoder, size, encoder.config.patch_size, encoder.config.hidden_size)
        # TensorRT has no antialiased resize, and the result is a constant anyway.
        embeddings = encoder.embeddings
        tokens = torch.empty(1, 1 + self.grid[0] * self.grid[1], self.width)
        positions = embeddings.interpolate_pos_encoding(tokens, *size)
        embeddings.position_embeddings = nn.Parameter(positions, requires_grad=False)
        embeddings.interpolate_pos_encoding = lambda *_: embeddings.position_embeddings

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        patches = self.grid[0] * self.grid[1]
        hidden = self.encoder.embeddings(pixels)
        pooled = []
        for number, block in enumerate(self.encoder.encoder.layer, start=1):
            hidden = block(hidden)
            if number in POOLED_BLOCKS:
                pooled.append(hidden[:, -patches:].mean(1))
        tokens = self.encoder.layernorm(hidden)[:, -patches:]
        return tokens, torch.cat([*pooled, tokens.mean(1)], 1)

    def heavy_parts(self) -> Iterator[tuple[nn.Module, str]]:
        # Layer norms and the residual stream hold outliers that overflow FP16.
        blocks = self.encoder.encoder.layer
        return ((block, name) for block in blocks for name in ("attention", "mlp"))

    def tunable(self) -> dict[str, nn.Parameter]:
        # The position table is tied to one input size.
        return {name: p for name, p in self.named_parameters() if "embeddings" not in name}


class ResNet(Backbone):
    """Tokens at stride 16: the third stage beside the upsampled fourth."""

    def __init__(self, encoder: Any, size: tuple[int, int]) -> None:
        super().__init__(encoder, size, 16, sum(encoder.config.hidden_sizes[2:]))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        # With channels last, the backward pass can crash on a CPU.
        stages = [self.encoder.embedder(pixels.contiguous())]
        for stage in self.encoder.encoder.stages:
            stages.append(stage(stages[-1]))
        deep = (stages[3], F.interpolate(stages[4], self.grid, mode="bilinear"))
        tokens = torch.cat([F.layer_norm(to_tokens(maps), maps.shape[1:2]) for maps in deep], 2)
        return tokens, torch.cat([*(maps.mean((2, 3)) for maps in stages[1:3]), tokens.mean(1)], 1)

    def heavy_parts(self) -> Iterator[tuple[nn.Module, str]]:
        stages = self.encoder.encoder.stages
        return ((stages, name) for name, _ in list(stages.named_children()))


KINDS = {"dinov2": Dino, "dinov2_with_registers": Dino, "resnet": ResNet}


def load_backbone(folder: Path, size: tuple[int, int]) -> Backbone:
    transformers_logging.disable_progress_bar()
    transformers_logging.set_verbosity_error()
    encoder = AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
    if (kind := encoder.config.model_type) not in KINDS:
        raise ModelError(f"{folder} holds a {kind}; supported backbones: {', '.join(KINDS)}")
    backbone: Backbone = KINDS[kind](encoder.float(), size)
    return backbone.eval()
