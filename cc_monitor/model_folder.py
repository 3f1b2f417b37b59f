"""Reading and writing model folders: `model.json` and safetensors files, and never code."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import TypeVar

import numpy as np
import safetensors.numpy
from pydantic import ValidationError

from cc_monitor.arrays import Floats
from cc_monitor.errors import InputError, ModelError
from cc_monitor.files import sha256, write_bytes, write_json
from cc_monitor.model_card import FORMAT, ModelCard, StoredFile

CARD = "model.json"
# Rows of the graph's second input: ordinary tokens of the training data and of a fit's drives, and
# those of objects that recur in these drives and would otherwise be unknown.
KNOWN_CENTRES, FITTED_CENTRES, RECURRING_CENTRES = 1024, 384, 128

T = TypeVar("T")
Tensors = dict[str, Floats]


def section(tensors: dict[str, T], prefix: str) -> dict[str, T]:
    start = f"{prefix}."
    return {name[len(start) :]: item for name, item in tensors.items() if name.startswith(start)}


def prefixed(tensors: Tensors, prefix: str) -> Tensors:
    return {f"{prefix}.{name}": item for name, item in tensors.items()}


def graph_centres(
    known: Floats, fitted: Floats | None = None, recurring: Floats | None = None
) -> Floats:
    """Unused rows are zero, and so far from every token."""
    starts = np.cumsum([0, KNOWN_CENTRES, FITTED_CENTRES, RECURRING_CENTRES])
    centres = np.zeros((starts[-1], known.shape[1]), np.float32)
    for start, group in zip(starts, (known, fitted, recurring), strict=False):
        if group is not None:
            centres[start : start + len(group)] = group
    return centres


@dataclass(frozen=True)
class Model:
    folder: Path
    card: ModelCard
    reference: Tensors

    @property
    def fitted(self) -> bool:
        return bool(self.card.fitted_on)

    @property
    def weights(self) -> Path:
        return self.folder / self.card.weights.name

    @cached_property
    def centres(self) -> Floats:
        return graph_centres(**section(self.reference, "centres"))


def starters() -> dict[str, Path]:
    folder = Path(str(resources.files("cc_monitor") / "starters"))
    return {card.parent.name: card.parent for card in sorted(folder.glob(f"*/{CARD}"))}


def read_card(folder: Path) -> ModelCard:
    path = folder / CARD
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise ModelError(
                f"{folder} has format {content['format']}, and this cc_monitor reads up to "
                f"{FORMAT}: upgrade cc_monitor"
            )
        return ModelCard.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise ModelError(f"{path} is damaged: {where}: {fault['msg']}") from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is damaged, or is no cc_monitor model: {error}") from None


def load_model(name: str | Path) -> Model:
    """A starter by name, or a folder. `./fast` is a folder, and `fast` the starter."""
    folder = starters().get(name) if isinstance(name, str) else None
    folder = folder or Path(name).expanduser()
    if not (folder / CARD).is_file():
        raise ModelError(f"'{name}' is no model folder, and no starter ({', '.join(starters())})")
    card = read_card(folder)
    if card.reference is None:
        raise ModelError(f"{folder / CARD} is damaged: it names no reference file")
    for stored in (card.weights, card.reference):
        path = folder / stored.name
        if not path.is_file() or sha256(path) != stored.sha256:
            raise ModelError(f"{path} is missing or damaged: copy the model folder again")
    return Model(folder, card, safetensors.numpy.load((folder / card.reference.name).read_bytes()))


def stored_file(kind: str, content: bytes) -> StoredFile:
    digest = hashlib.sha256(content).hexdigest()
    return StoredFile(name=f"{kind}-{digest[:12]}.safetensors", sha256=digest)


def check_destination(folder: Path) -> None:
    """Fail before long work, if its result could not be saved."""
    if (folder / CARD).exists():
        read_card(folder)
    elif folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; a model is a folder")


def save_model(folder: Path, card: ModelCard, weights: bytes, reference: Tensors) -> Model:
    """Files are named by content and the card comes last, so an earlier model stays whole."""
    earlier = read_card(folder) if (folder / CARD).exists() else None
    packed = safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in reference.items()})
    contents = {"weights": weights, "reference": packed}
    files = {kind: stored_file(kind, content) for kind, content in contents.items()}
    for kind, stored in files.items():
        write_bytes(folder / stored.name, contents[kind])
    write_json(folder / CARD, card.model_copy(update=files).model_dump())
    for old in (earlier.weights, earlier.reference) if earlier else ():
        if old and old.name not in {stored.name for stored in files.values()}:
            (folder / old.name).unlink(missing_ok=True)
    return load_model(folder)
