"""Training batches: from a cache of encoded views, or made afresh when the backbone learns too."""

import logging
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from cc_monitor.files import replacing
from cc_monitor.network.backbone import Backbone
from cc_monitor.progress import track
from cc_monitor.training.corpus import Corpus
from cc_monitor.training.encoder import Encoder
from cc_monitor.training.teacher import Teacher
from cc_monitor.training.views import View, augment

SHARD = 100


class Batch(NamedTuple):
    images: Tensor
    labels: Tensor
    """At half the images' size, as the heads' maps are."""
    instances: Tensor
    tokens: Tensor | None = None


Batches = Callable[[np.random.Generator, int], Batch]


class ViewMaker:
    def __init__(
        self, corpus: Corpus, backbone: Backbone, device: torch.device, paste: bool
    ) -> None:
        self._corpus, self._backbone, self._device, self._paste = corpus, backbone, device, paste
        weights = np.array([item.weight for item in corpus.training])
        self._chances = weights / weights.sum()
        self._last: View | None = None

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self._backbone, self._device)

    @cached_property
    def _teacher(self) -> Teacher:
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            return Teacher(self._corpus, self.encoder)

    def _view(self, rng: np.random.Generator) -> View:
        index = int(rng.choice(len(self._chances), p=self._chances))
        item = self._corpus.training[index]
        frame = item.load() if item.labelled else self._teacher.label(index, item.load())
        # Textures come from the view before, which saves reading a second frame.
        source = (self._last or frame).image if self._paste else None
        self._last = frame
        return augment(rng, frame, self.encoder.size, self._corpus.classes.road, source)

    def __call__(self, rng: np.random.Generator, count: int) -> Batch:
        self._last = None
        layers = zip(*(self._view(rng) for _ in range(count)), strict=True)
        images, labels, instances = (torch.from_numpy(np.stack(layer)) for layer in layers)
        return Batch(images, labels[:, ::2, ::2].contiguous(), instances[:, ::2, ::2].contiguous())


def cached_batches(maker: ViewMaker, folder: Path, views: int, seed: int) -> Batches:
    """Encode `views` views once. An interrupted or later run finds the finished shards."""
    shards = []
    logging.getLogger(__name__).info("Encoded views are kept in %s.", folder)
    for start in track(range(0, views, SHARD), "Encoding views"):
        count = min(SHARD, views - start)
        path = folder / f"views-{start}-{count}.safetensors"
        if not path.is_file():
            batch = maker(np.random.default_rng([seed, start]), count)
            tokens = torch.stack([maker.encoder(image.numpy()) for image in batch.images])
            with replacing(path) as draft:
                safetensors.torch.save_file(batch._replace(tokens=tokens)._asdict(), draft)
        shards.append(safetensors.torch.load_file(path))

    def draw(rng: np.random.Generator, count: int) -> Batch:
        places = [divmod(int(index), SHARD) for index in rng.integers(views, size=count)]
        return Batch(
            *(torch.stack([shards[s][name][i] for s, i in places]) for name in Batch._fields)
        )

    return draw
