"""`train`: from labelled frames to a model folder."""

import logging
import math
from pathlib import Path

import safetensors.torch
import torch

from cc_monitor.files import cache_folder, sha256, short_hash
from cc_monitor.model_card import Architecture
from cc_monitor.model_folder import Model, check_destination
from cc_monitor.network.hub import WEIGHTS, find_backbone, patch_size
from cc_monitor.network.segmenter import Segmenter
from cc_monitor.training.batches import Batches, ViewMaker, cached_batches
from cc_monitor.training.corpus import Corpus
from cc_monitor.training.finish import finish
from cc_monitor.training.loop import learnt_tensors, optimise
from cc_monitor.training.recipe import Recipe

TRAINING_VERSION = 1
"""Raise it when views or losses change, so that cached work is not resumed."""


def _architecture(recipe: Recipe, corpus: Corpus, size: tuple[int, int]) -> Architecture:
    folder = find_backbone(recipe.backbone)
    patch, local = patch_size(folder), Path(recipe.backbone).expanduser()
    return Architecture(
        backbone=str(local.resolve()) if local.is_dir() else recipe.backbone,
        backbone_sha256=sha256(folder / WEIGHTS),
        head=recipe.head,
        input_size=(max(size[0] // patch, 2) * patch, max(size[1] // patch, 2) * patch),
        classes=corpus.classes,
        int8=recipe.int8,
    )


def learn_weights(corpus: Corpus, recipe: Recipe) -> dict[str, torch.Tensor]:
    architecture = _architecture(recipe, corpus, recipe.view_size)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(recipe.seed)
    network = Segmenter(architecture).to(device)
    # The published heads see no made-up objects.
    paste = recipe.head == "density_u3hs"
    maker = ViewMaker(corpus, network.backbone, device, paste)
    views = (architecture.backbone_sha256, architecture.input_size, paste, recipe.seed)
    work = cache_folder() / "training" / short_hash(TRAINING_VERSION, corpus.key, views)
    batches: Batches = maker
    if not recipe.fine_tune:
        batches = cached_batches(maker, work, recipe.views, recipe.seed)
    run = short_hash(recipe.head, recipe.views, recipe.steps, recipe.batch, recipe.fine_tune)
    optimise(network, batches, recipe, work / f"checkpoint-{run}.pt")
    return learnt_tensors(network, recipe.fine_tune)


def train(corpus: Corpus, recipe: Recipe, out: Path) -> Model:
    check_destination(out)
    tensors = {name: value.half() for name, value in learn_weights(corpus, recipe).items()}
    architecture = _architecture(recipe, corpus, recipe.size)
    for_tokens = _architecture(recipe, corpus, min(recipe.size, recipe.token_size, key=math.prod))
    logging.getLogger(__name__).info("Learning what ordinary frames look like.")
    return finish(corpus, recipe, architecture, for_tokens, safetensors.torch.save(tensors), out)
