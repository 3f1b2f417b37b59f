"""A model folder with its graphs inside, for a vehicle with no torch and no network."""

import shutil
from pathlib import Path

from cc_monitor.backends.graphs import BUNDLED, Graphs
from cc_monitor.files import replacing
from cc_monitor.model_folder import Model, check_destination, save_model


def write_bundle(model: Model, out: Path) -> None:
    check_destination(out)
    graphs = Graphs.of(model)
    precisions = ["fp32", "fp16", *["int8"] * model.card.architecture.int8]
    for file in [*map(graphs.onnx, precisions), graphs.check_file()]:
        with replacing(out / BUNDLED / graphs.key / file.name) as draft:
            shutil.copyfile(file, draft)
    save_model(out, model.card, model.weights.read_bytes(), model.reference)
