"""Prior2Former (Schmidt et al., ICCV 2025): a mask transformer with Beta masks."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cc_monitor.model_card import Classes
from cc_monitor.network.decoder import WIDTH, Grid, Head, Maps, Refiner

QUERIES = 32
LAYERS = 2
HEADS = 4
PIXEL_WIDTH = 24


def beta_parameter(product: Tensor) -> Tensor:
    """alpha from A_q . F(x), or beta from B_q . F(x)."""
    return F.softplus(product) + 1


def p2f_uncertainty(pro: Tensor, contra: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """1 - c(q*) M_q*(x) and the class of q*, the kept query of largest alpha at each pixel.

    `pro` and `contra` are alpha and beta before their softplus, B x Q x P. `classes` are
    B x Q x (K + 1) probabilities, "no object" last. With no query kept, the uncertainty is 1.
    """
    kept = (classes[..., :-1].amax(2) > classes[..., -1]).to(pro.dtype)
    # Where no mask claims a pixel every alpha rounds to 1, and runtimes break ties differently.
    best = (pro - 1e4 * (1 - kept[..., None])).argmax(1, keepdim=True)
    alpha, beta = (beta_parameter(side.gather(1, best)[:, 0]) for side in (pro, contra))
    confidence = (kept * (1 - classes[..., -1])).gather(1, best[:, 0])
    labels = classes[..., :-1].argmax(2).gather(1, best[:, 0])
    return 1 - confidence * alpha / (alpha + beta), labels


class Prediction(NamedTuple):
    logits: Tensor
    """B x Q x (K + 1)."""
    for_mask: Tensor
    """B x Q x D: the vectors A_q that give alpha."""
    against_mask: Tensor
    """B_q, for beta."""


class P2fOutput(NamedTuple):
    features: Tensor
    """B x D x h x w: F(x)."""
    predictions: list[Prediction]
    """Before the first layer and after each."""


class _Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, queries: Tensor, memory: Tensor, bias: Tensor | None = None) -> Tensor:
        parts = (self.query(self.norm(queries)), self.key(memory), self.value(memory))
        query, key, value = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in parts)
        scores = query @ key.transpose(2, 3) * (WIDTH // HEADS) ** -0.5
        mixed = (scores if bias is None else scores + bias).softmax(3) @ value
        return queries + self.out(mixed.transpose(1, 2).flatten(2))


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.to_picture, self.to_queries = _Attention(), _Attention()
        self.mix = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH)
        )

    def forward(self, queries: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        queries = self.to_picture(queries, memory, bias)
        queries = self.to_queries(queries, self.to_queries.norm(queries))
        return queries + self.mix(queries)


class P2f(Head):
    def __init__(self, width: int, patch: int, classes: Classes) -> None:
        super().__init__(width, patch, classes)
        self.place = nn.Linear(2, WIDTH)
        self.memory_norm, self.query_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.features = nn.Linear(WIDTH, PIXEL_WIDTH)
        self.refiner = Refiner(PIXEL_WIDTH)
        self.queries = nn.Parameter(torch.randn(1, QUERIES, WIDTH))
        self.layers = nn.ModuleList(_Layer() for _ in range(LAYERS))
        self.classify = nn.Linear(WIDTH, self.count + 1)
        self.vectors = nn.Sequential(
            nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, 2 * PIXEL_WIDTH)
        )

    def _predict(self, queries: Tensor) -> Prediction:
        queries = self.query_norm(queries)
        return Prediction(self.classify(queries), *self.vectors(queries).split(PIXEL_WIDTH, 2))

    def forward(self, pixels: Tensor, tokens: Tensor, grid: Grid) -> P2fOutput:
        hidden, lift = self.decode(pixels, tokens, grid)
        axes = [torch.linspace(-1, 1, extent, device=tokens.device) for extent in grid]
        places = torch.stack(torch.meshgrid(*axes, indexing="ij"), 2).flatten(0, 1)
        memory = self.memory_norm(hidden + self.place(places))
        coarse = self.features(memory)
        queries = self.queries.expand(tokens.shape[0], -1, -1)
        predictions = [self._predict(queries)]
        for layer in self.layers:
            # Masked attention: M < 0.5 where beta > alpha. An empty mask shifts all scores alike.
            last = predictions[-1]
            outside = (last.for_mask - last.against_mask) @ coarse.transpose(1, 2) < 0
            queries = layer(queries, memory, -30 * outside[:, None].to(memory.dtype))
            predictions.append(self._predict(queries))
        return P2fOutput(lift(coarse) + self.refiner(hidden, lift), predictions)

    def maps(self, pixels: Tensor, tokens: Tensor, grid: Grid, centres: Tensor) -> Maps:
        features, (*_, last) = self.forward(pixels, tokens, grid)
        pro, contra = (vectors @ features.flatten(2) for vectors in last[1:])
        uncertainty, labels = p2f_uncertainty(pro, contra, last.logits.softmax(2))
        shape = features.shape[2:]
        # On unit vectors, Euclidean DBSCAN with radius sqrt(2 eps) is cosine DBSCAN.
        return Maps(
            uncertainty.unflatten(1, shape), labels.unflatten(1, shape), F.normalize(features)
        )
