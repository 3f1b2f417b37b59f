"""From torch to ONNX."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

OPSET = 18


def export_onnx(
    module: nn.Module, inputs: dict[str, Tensor], outputs: Sequence[str], path: Path
) -> None:
    """Write one file. Only the batch size is left open, for each back end to fix."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    # The exporter takes a size of 1 for a constant.
    pairs = tuple(torch.cat([example, example]) for example in inputs.values())
    batch = torch.export.Dim("batch", max=64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            pairs,
            path,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=[{0: batch}] * len(pairs),
            opset_version=OPSET,
            dynamo=True,
            external_data=False,
            verbose=False,
        )
