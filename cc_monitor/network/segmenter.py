"""The whole network, from uint8 pictures to maps: the one definition that every back end runs."""

from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from cc_monitor.errors import ModelError, first_line
from cc_monitor.model_card import Architecture, HeadName
from cc_monitor.model_folder import section
from cc_monitor.network.backbone import load_backbone
from cc_monitor.network.decoder import Head
from cc_monitor.network.density_u3hs import DensityU3hs
from cc_monitor.network.hub import find_backbone
from cc_monitor.network.p2f import P2f
from cc_monitor.network.precision import to_fp16, to_int8
from cc_monitor.network.u3hs import U3hs

HEADS: dict[HeadName, type[Head]] = {"density_u3hs": DensityU3hs, "u3hs": U3hs, "p2f": P2f}


class Segmenter(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        folder = find_backbone(architecture.backbone, architecture.backbone_sha256)
        self.backbone = load_backbone(folder, architecture.input_size)
        kind = HEADS[architecture.head]
        self.head = kind(self.backbone.width, self.backbone.patch, architecture.classes)

    def forward(self, images: Tensor, centres: Tensor) -> tuple[Tensor, ...]:
        """uint8 B x H x W x 3 and unit centres B x M x C -> the fields of `NetworkOutput`."""
        pixels = self.backbone.normalise(images)
        tokens, pooled = self.backbone(pixels)
        maps = self.head.maps(pixels, tokens, self.backbone.grid, centres)
        embedding = maps.embedding.permute(0, 2, 3, 1)
        return maps.uncertainty, maps.semantics.to(torch.int32), embedding, pooled, tokens


def load_segmenter(architecture: Architecture, weights: Path, precision: str = "fp32") -> Segmenter:
    segmenter = Segmenter(architecture)
    tensors = safetensors.torch.load(weights.read_bytes())
    try:
        segmenter.head.load_state_dict(section(tensors, "head"))
        # Only a fine-tuned backbone has weights of its own here.
        tuned = segmenter.backbone.load_state_dict(section(tensors, "backbone"), strict=False)
        if tuned.unexpected_keys:
            raise RuntimeError(f"the backbone has no {tuned.unexpected_keys[0]}")
    except RuntimeError as error:
        raise ModelError(f"{weights} does not suit its model.json: {first_line(error)}") from None
    if precision == "fp16":
        to_fp16(segmenter.backbone)
    elif precision == "int8":
        to_int8(segmenter.backbone, section(tensors, "ranges"))
    return segmenter.eval().requires_grad_(False)
