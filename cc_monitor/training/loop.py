"""The optimisation loop, for any head, with the backbone frozen or learning."""

import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cc_monitor.backends.openvino_backend import supports
from cc_monitor.errors import ModelError
from cc_monitor.files import replacing
from cc_monitor.model_card import Classes, HeadName
from cc_monitor.network.segmenter import Segmenter
from cc_monitor.progress import track
from cc_monitor.training.batches import Batch, Batches
from cc_monitor.training.beta_losses import p2f_loss
from cc_monitor.training.dirichlet_losses import density_loss, u3hs_loss
from cc_monitor.training.recipe import Recipe

log = logging.getLogger(__name__)
LOSSES: dict[HeadName, Callable[[Any, Batch, Classes, float], Tensor]] = {
    "density_u3hs": density_loss,
    "u3hs": u3hs_loss,
    "p2f": p2f_loss,
}
HEAD_RATES: dict[HeadName, float] = {"density_u3hs": 5e-3, "u3hs": 5e-3, "p2f": 2.5e-3}
SPOTTER_LEARNING = 3.0
"""Rate times steps. With more, the spotter learns our made-up objects and misses real ones."""
BACKBONE_RATE = 2e-5
CHECKPOINT_EVERY = 200


def learnt_tensors(network: Segmenter, fine_tuned: bool) -> dict[str, Tensor]:
    tensors = {f"head.{name}": value for name, value in network.head.state_dict().items()}
    if fine_tuned:
        tensors |= {f"backbone.{name}": value for name, value in network.backbone.tunable().items()}
    return {name: value.detach().cpu().contiguous() for name, value in tensors.items()}


def _loss(network: Segmenter, batch: Batch, recipe: Recipe, progress: float) -> Tensor:
    device, backbone = batch.images.device.type, network.backbone
    fast = torch.cuda.is_bf16_supported() if device == "cuda" else supports("bf16")
    with torch.autocast(device, torch.bfloat16, enabled=fast):
        pixels = backbone.normalise(batch.images)
        tokens = backbone(pixels)[0] if batch.tokens is None else batch.tokens.float()
        output = network.head(pixels, tokens, backbone.grid)
    return LOSSES[recipe.head](output, batch, network.head.classes, progress)


def optimise(network: Segmenter, batches: Batches, recipe: Recipe, checkpoint: Path) -> None:
    """Train in place. Each step seeds itself, so a resumed run ends as an unbroken one does."""
    device = next(network.parameters()).device
    spotter = [p for name, p in network.head.named_parameters() if name.startswith("spot")]
    rest = [p for name, p in network.head.named_parameters() if not name.startswith("spot")]
    groups = [{"params": rest, "lr": HEAD_RATES[recipe.head]}]
    if spotter:
        groups.append({"params": spotter, "lr": min(5e-3, SPOTTER_LEARNING / recipe.steps)})
    if recipe.fine_tune:
        tunable = [value.requires_grad_() for value in network.backbone.tunable().values()]
        groups.append({"params": tunable, "lr": BACKBONE_RATE})
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05)
    peaks, start = [group["lr"] for group in optimiser.param_groups], 0
    if checkpoint.is_file():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"], strict=False)
        optimiser.load_state_dict(saved["optimiser"])
        start = saved["step"]
        log.info("Resuming after step %d of %d.", start, recipe.steps)
    network.head.train()
    losses = []
    for step in track(range(start, recipe.steps), "Training"):
        progress = (step + 1) / (recipe.steps + 1)
        for group, peak in zip(optimiser.param_groups, peaks, strict=True):
            group["lr"] = peak * min(10 * progress, (1 + math.cos(math.pi * progress)) / 2)
        batch = batches(np.random.default_rng([recipe.seed, step]), recipe.batch)
        torch.manual_seed(recipe.seed * 1_000_003 + step)
        batch = Batch._make(None if part is None else part.to(device) for part in batch)
        loss = _loss(network, batch, recipe, progress)
        if not loss.isfinite():
            raise ModelError(f"training diverged at step {step}")
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        losses.append(loss.item())
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == recipe.steps:
            log.info("Step %d: loss %.3f", step + 1, np.mean(losses[-CHECKPOINT_EVERY:]))
            state = {"network": learnt_tensors(network, recipe.fine_tune), "step": step + 1}
            with replacing(checkpoint) as draft:
                torch.save({**state, "optimiser": optimiser.state_dict()}, draft)
    network.eval()
