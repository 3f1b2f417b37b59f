"""Learned upsampling: each pixel takes a weighted mean of the tokens round it.

The weights come from comparing the pixel's look with each token's. They sharpen any map over
tokens alike, so the outline of an object that training never saw is as good as a known one's.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

REACH = 2
WINDOW = (2 * REACH + 1) ** 2
DETAIL = 16


def to_cells(pixels: Tensor, grid: tuple[int, int]) -> Tensor:
    """B x C x H x W -> B x tokens x (pixels of one token) x C."""
    side = pixels.shape[2] // grid[0]
    cells = pixels.permute(0, 2, 3, 1).unflatten(2, (-1, side)).unflatten(1, (-1, side))
    return cells.transpose(2, 3).flatten(3, 4).flatten(1, 2)


def to_pixels(cells: Tensor, grid: tuple[int, int]) -> Tensor:
    """The inverse of `to_cells`."""
    side = round(cells.shape[2] ** 0.5)
    rows = cells.unflatten(2, (side, side)).unflatten(1, grid).transpose(2, 3)
    return rows.flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)


def to_grid(tokens: Tensor, grid: tuple[int, int]) -> Tensor:
    """B x N x C -> B x C x rows x columns."""
    return tokens.unflatten(1, grid).permute(0, 3, 1, 2)


def to_tokens(maps: Tensor) -> Tensor:
    return maps.flatten(2).transpose(1, 2)


def neighbourhoods(values: Tensor, grid: tuple[int, int]) -> Tensor:
    """B x N x C -> B x N x WINDOW x C, repeating the border."""
    offsets = torch.arange(-REACH, REACH + 1, device=values.device)
    rows, columns = (
        (torch.arange(extent, device=values.device)[:, None] + offsets).clamp(0, extent - 1)
        for extent in grid
    )
    index = rows[:, None, :, None] * grid[1] + columns[None, :, None, :]
    return values.index_select(1, index.flatten()).unflatten(1, (-1, WINDOW))


class Upsampler(nn.Module):
    """From the picture and the tokens to mixing weights and detail features, at stride 2."""

    def __init__(self, width: int, patch: int) -> None:
        super().__init__()
        self.side = patch // 2
        self.stem = nn.Sequential(nn.Conv2d(3, DETAIL, 4, 2, 1), nn.ReLU())
        self.detail = nn.Conv2d(DETAIL, DETAIL, 3, padding=1)
        self.key = nn.Sequential(
            nn.Linear(width + DETAIL, 96), nn.GELU(), nn.Linear(96, DETAIL + 1)
        )
        inside = (torch.arange(self.side) + 0.5) / self.side - 0.5
        squared = (inside[:, None] - torch.arange(-REACH, REACH + 1)) ** 2
        distance = squared[:, None, :, None] + squared[None, :, None, :]
        self.nearness = nn.Parameter(-2 * distance.reshape(self.side**2, WINDOW))

    def forward(
        self, image: Tensor, tokens: Tensor, grid: tuple[int, int]
    ) -> tuple[Tensor, Tensor]:
        detail = self.detail(self.stem(image))
        look = to_tokens(F.avg_pool2d(detail, self.side))
        own = self.key(torch.cat([tokens, look], 2))
        centre, sharpness = look + own[..., :DETAIL], F.softplus(own[..., DETAIL:])
        # -s |q - c|^2 as one product, with q extended by |q|^2 and 1.
        keys = sharpness * torch.cat(
            [2 * centre, -torch.ones_like(sharpness), -centre.square().sum(2, keepdim=True)], 2
        )
        cells = to_cells(detail, grid)
        length = cells.square().sum(3, keepdim=True)
        queries = torch.cat([cells, length, torch.ones_like(length)], 3)
        affinity = queries @ neighbourhoods(keys, grid).transpose(2, 3)
        return (affinity + self.nearness).softmax(3), cells
