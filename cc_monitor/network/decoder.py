"""What the heads share: a small trunk over tokens, and the way from tokens to pixels."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from cc_monitor.model_card import Classes
from cc_monitor.network.upsampling import (
    DETAIL,
    Upsampler,
    neighbourhoods,
    to_grid,
    to_pixels,
    to_tokens,
)

WIDTH = 128
EMBEDDING = 8
Grid = tuple[int, int]


class Maps(NamedTuple):
    """A head's answer, at half the input's size."""

    uncertainty: Tensor
    """B x h x w, in [0, 1]."""
    semantics: Tensor
    """B x h x w class ids."""
    embedding: Tensor
    """B x E x h x w. Pixels of one object lie close together."""


class Lift(NamedTuple):
    """One frame's way from tokens to pixels."""

    weights: Tensor
    detail: Tensor
    grid: Grid

    def __call__(self, values: Tensor) -> Tensor:
        """B x N x C -> B x C x h x w."""
        return to_pixels(self.weights @ neighbourhoods(values, self.grid), self.grid)


class Refiner(nn.Module):
    """Corrections at pixel level, for what is smaller than a token: poles, far obstacles."""

    def __init__(self, outputs: int, context: int = WIDTH) -> None:
        super().__init__()
        self.context = nn.Linear(context, DETAIL)
        self.detail = nn.Linear(DETAIL, DETAIL)
        self.layers = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(DETAIL, DETAIL, 3, padding=2, dilation=2),
            nn.ReLU(),
            nn.Conv2d(DETAIL, outputs, 1),
        )

    def forward(self, hidden: Tensor, lift: Lift) -> Tensor:
        detail = to_pixels(self.detail(lift.detail), lift.grid)
        return self.layers(lift(self.context(hidden)) + detail)


class Trunk(nn.Module):
    """Tokens -> B x N x WIDTH, with a glance at each token's neighbours."""

    def __init__(self, width: int, drift: float = 0) -> None:
        super().__init__()
        self.drift = drift
        self.entry = nn.Sequential(nn.Linear(width, WIDTH), nn.GELU())
        self.spread = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH, padding_mode="replicate")
        self.mix = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, tokens: Tensor, grid: Grid) -> Tensor:
        if self.training:
            row = tokens[:, :1]
            if self.drift:  # All of a view's tokens move together, as they do in another country.
                reach = self.drift * tokens.detach().std() * torch.rand_like(row[..., :1])
                tokens = tokens + reach * torch.randn_like(row)
            # Whole channels drop out, so that no single one is relied on.
            tokens = tokens * nn.functional.dropout(torch.ones_like(row), 0.15)
        hidden: Tensor = self.entry(tokens)
        return hidden + self.mix(hidden + to_tokens(self.spread(to_grid(hidden, grid))))


class Head(nn.Module):
    """`forward` gives what the losses need, and `maps` what the monitor needs."""

    def __init__(self, width: int, patch: int, classes: Classes) -> None:
        super().__init__()
        self.classes = classes
        self.count = len(classes.names)
        self.trunk = Trunk(width)
        self.upsampler = Upsampler(WIDTH, patch)

    def decode(self, pixels: Tensor, tokens: Tensor, grid: Grid) -> tuple[Tensor, Lift]:
        hidden = self.trunk(tokens, grid)
        weights, detail = self.upsampler(pixels, hidden, grid)
        return hidden, Lift(weights, detail, grid)

    def maps(self, pixels: Tensor, tokens: Tensor, grid: Grid, centres: Tensor) -> Maps:
        raise NotImplementedError
