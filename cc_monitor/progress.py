"""Progress of long work, on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    interval = 0.2 if sys.stderr.isatty() else 30
    yield from tqdm(
        items, label, total, leave=False, mininterval=interval, maxinterval=interval, delay=interval
    )
