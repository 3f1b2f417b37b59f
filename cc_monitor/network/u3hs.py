"""U3HS (Gasperini et al., ICCV 2023): a Dirichlet head, with centres, embeddings and prototypes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cc_monitor.model_card import Classes
from cc_monitor.network.decoder import EMBEDDING, WIDTH, Grid, Head, Lift, Maps, Refiner


def concentration(logits: Tensor) -> Tensor:
    """kappa = softplus(logit) + 1."""
    return F.softplus(logits) + 1


def dirichlet_uncertainty(kappa: Tensor) -> Tensor:
    """u = K / sum(kappa), in (0, 1], with the K classes along axis 1."""
    return kappa.shape[1] / kappa.sum(1)


class U3hsOutput(NamedTuple):
    logits: Tensor
    centres: Tensor
    """B x h x w heat map of object centres."""
    embedding: Tensor
    prototypes: Tensor
    """B x (E + 1) x h x w: mean and raw variance of a thing, to be read at its centre."""
    stuff_prototypes: Tensor
    """B x K x (E + 1), from features pooled over the frame."""


class U3hs(Head):
    def __init__(self, width: int, patch: int, classes: Classes) -> None:
        super().__init__(width, patch, classes)
        self.semantic = nn.Linear(WIDTH, self.count)
        self.refiner = Refiner(self.count)
        self.centre = nn.Linear(WIDTH, 1)
        joined = WIDTH + self.count + 1
        self.embed = nn.Sequential(nn.Linear(joined, 64), nn.GELU(), nn.Linear(64, EMBEDDING))
        self.prototype = nn.Sequential(
            nn.Linear(joined, 64), nn.GELU(), nn.Linear(64, EMBEDDING + 1)
        )
        self.stuff_prototype = nn.Linear(joined, self.count * (EMBEDDING + 1))

    def _trunk(
        self, pixels: Tensor, tokens: Tensor, grid: Grid
    ) -> tuple[Tensor, Tensor, Tensor, Lift]:
        hidden, lift = self.decode(pixels, tokens, grid)
        coarse, centres = self.semantic(hidden), self.centre(hidden)
        joined = torch.cat([hidden, coarse.detach().softmax(2), centres.detach()], 2)
        return lift(coarse) + self.refiner(hidden, lift), centres, joined, lift

    def forward(self, pixels: Tensor, tokens: Tensor, grid: Grid) -> U3hsOutput:
        logits, centres, joined, lift = self._trunk(pixels, tokens, grid)
        lifted = lift(torch.cat([centres, self.embed(joined), self.prototype(joined)], 2))
        heat, embedding, prototypes = lifted.split([1, EMBEDDING, EMBEDDING + 1], 1)
        stuff = self.stuff_prototype(joined.mean(1)).unflatten(1, (self.count, -1))
        return U3hsOutput(logits, heat[:, 0], embedding, prototypes, stuff)

    def maps(self, pixels: Tensor, tokens: Tensor, grid: Grid, centres: Tensor) -> Maps:
        logits, _, joined, lift = self._trunk(pixels, tokens, grid)
        uncertainty = dirichlet_uncertainty(concentration(logits))
        return Maps(uncertainty, logits.argmax(1), lift(self.embed(joined)))
