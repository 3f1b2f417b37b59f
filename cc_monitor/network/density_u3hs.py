"""Our head: U3HS whose evidence is scaled by how familiar a pixel is.

    kappa_k = 1 + K p_k exp(-a),  so that  u = K / sum(kappa) = sigmoid(a)

The classes share the evidence by their probabilities p. Its amount falls with the strangeness a,
which joins two cues: the distance of the pixel's tokens from ordinary ones, and a logit trained to
find made-up objects.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cc_monitor.model_card import Classes
from cc_monitor.model_folder import RECURRING_CENTRES
from cc_monitor.network.decoder import EMBEDDING, WIDTH, Grid, Head, Lift, Maps, Refiner, Trunk

LIKENESS_SHARPNESS = 10
DISTANCE_WEIGHT = 30
# No made-up object looks like a vehicle or a person, so there the distance must do more.
THING_WEIGHT = 12
# Strange scenery moves every token. That is the co-variate branch's business.
SCENERY_WEIGHT = 22
# Within this distance of what recurs in a user's drives, the logit is overruled.
RECURRING_DISTANCE, RECURRING_SLOPE = 0.25, 150
OFFSET, TEMPERATURE = 5.5, 4


def token_distances(tokens: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Cosine distances to the nearest centre, averaged over the frame's similar tokens, and to the
    nearest recurring one."""
    unit = F.normalize(tokens, dim=2)
    cosines = unit @ centres.transpose(1, 2)
    nearest = 1 - cosines.amax(2, keepdim=True)
    # A softmax written out, since OpenVINO takes the real one for attention and crashes on it.
    likeness = ((LIKENESS_SHARPNESS * unit) @ unit.transpose(1, 2) - LIKENESS_SHARPNESS).exp()
    total, weight = (likeness @ torch.cat([nearest, torch.ones_like(nearest)], 2)).split(1, 2)
    return total / weight, 1 - cosines[..., -RECURRING_CENTRES:].amax(2, keepdim=True)


class DensityOutput(NamedTuple):
    logits: Tensor
    unknown: Tensor
    embedding: Tensor
    spotter_logits: Tensor
    """B x N x K. Learning the classes too tells the spotter what is known."""


class DensityU3hs(Head):
    """The spotter has a trunk of its own, since it generalises best when it learns little."""

    is_thing: Tensor

    def __init__(self, width: int, patch: int, classes: Classes) -> None:
        super().__init__(width, patch, classes)
        self.classify = nn.Linear(WIDTH, self.count)
        self.spotter = Trunk(width, drift=1.0)
        self.spot = nn.Linear(WIDTH, self.count + 1)
        self.refiner = Refiner(self.count + 1, WIDTH + self.count)
        self.embed = nn.Sequential(nn.Linear(WIDTH, 64), nn.GELU(), nn.Linear(64, EMBEDDING))
        is_thing = torch.tensor([[float(k in classes.things)] for k in range(self.count)])
        self.register_buffer("is_thing", is_thing, persistent=False)

    def _predict(
        self, pixels: Tensor, tokens: Tensor, grid: Grid
    ) -> tuple[DensityOutput, Tensor, Lift]:
        """Also returns the logits by token, with the unknown one last."""
        hidden, lift = self.decode(pixels, tokens, grid)
        spotted = self.spotter(tokens, grid)
        classes, own = self.classify(hidden), self.spot(spotted)
        coarse = torch.cat([classes, own[..., -1:]], 2)
        logits = lift(coarse) + self.refiner(torch.cat([spotted, classes.softmax(2)], 2), lift)
        output = DensityOutput(
            logits[:, :-1], logits[:, -1], lift(self.embed(hidden)), own[..., :-1]
        )
        return output, coarse, lift

    def forward(self, pixels: Tensor, tokens: Tensor, grid: Grid) -> DensityOutput:
        return self._predict(pixels, tokens, grid)[0]

    def maps(self, pixels: Tensor, tokens: Tensor, grid: Grid, centres: Tensor) -> Maps:
        output, coarse, lift = self._predict(pixels, tokens, grid)
        distance, recurring = token_distances(tokens, centres)
        thing = coarse[..., :-1].softmax(2) @ self.is_thing
        scenery = (1 - thing) * (-coarse[..., -1:]).sigmoid()
        usual = (scenery * distance).sum(1, keepdim=True) / (scenery.sum(1, keepdim=True) + 1)
        density = distance * (DISTANCE_WEIGHT + THING_WEIGHT * thing) - SCENERY_WEIGHT * usual
        ceiling = RECURRING_SLOPE * (recurring - RECURRING_DISTANCE)
        density, ceiling = lift(torch.cat([density, ceiling], 2)).unbind(1)
        strangeness = (torch.minimum(output.unknown, ceiling) + density - OFFSET) / TEMPERATURE
        return Maps(strangeness.sigmoid(), output.logits.argmax(1), output.embedding)
