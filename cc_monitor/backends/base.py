"""What every back end provides."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from cc_monitor.arrays import Floats, Image
from cc_monitor.backends.graphs import Graphs


class NetworkOutput(NamedTuple):
    """One frame's results. The maps have half the network's input size."""

    uncertainty: Floats
    semantics: Image
    embedding: Floats
    """h x w x E."""
    pooled: Floats
    """The encoder's mean features."""
    tokens: Floats | None = None
    """N x C, on request."""


def output_names(tokens: bool) -> tuple[str, ...]:
    return NetworkOutput._fields if tokens else NetworkOutput._fields[:-1]


def unbatched(arrays: list[Floats], count: int) -> list[NetworkOutput]:
    """Copies, since the runtimes reuse their buffers."""
    return [NetworkOutput(*(array[row].copy() for array in arrays)) for row in range(count)]


@dataclass(frozen=True)
class Target:
    """One way to run a network."""

    graphs: Graphs
    device: str
    precision: str
    threads: int
    batch: int


class Backend(Protocol):
    def __init__(self, target: Target) -> None:
        """Build or load. Raises if this back end cannot run here."""

    def run(self, images: list[Image], centres: list[Floats], tokens: bool) -> list[NetworkOutput]:
        """Up to `Target.batch` uint8 pictures of the input size, each with its model's centres."""

    def close(self) -> None: ...
