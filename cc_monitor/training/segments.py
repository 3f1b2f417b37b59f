"""A frame's panoptic segments: one for each class of stuff, and one for each thing."""

from typing import NamedTuple

import torch
from torch import Tensor

from cc_monitor.frames.class_lists import UNKNOWN, VOID
from cc_monitor.model_card import Classes

MIN_POINTS = 3


class Segments(NamedTuple):
    masks: Tensor
    """S x P, as floats."""
    kinds: Tensor
    is_thing: Tensor


def segment_masks(labels: Tensor, instances: Tensor, classes: Classes) -> Segments:
    """For flat labels and instance numbers. Void points and tiny segments belong to none."""
    things = labels.new_tensor([*classes.things, UNKNOWN])
    keys = labels * 256 + instances * torch.isin(labels, things)
    values, counts = keys.unique(return_counts=True)
    values = values[(counts >= MIN_POINTS) & (values // 256 != VOID)]
    return Segments((keys == values[:, None]).float(), values // 256, values % 256 > 0)
