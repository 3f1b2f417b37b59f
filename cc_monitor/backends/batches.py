"""Filling a batch of fixed size."""

import numpy as np

from cc_monitor.arrays import Floats


def padded(rows: list[Floats], batch: int) -> Floats:
    return np.stack(rows + rows[-1:] * (batch - len(rows)))


class CentreSlots:
    """Remembers whose centres each row holds, since they outweigh a picture and rarely change."""

    def __init__(self, batch: int) -> None:
        self._held: list[Floats | None] = [None] * batch

    def changed(self, centres: list[Floats]) -> bool:
        """If so, the caller must upload `padded(centres, batch)`."""
        if all(new is held for new, held in zip(centres, self._held, strict=False)):
            return False
        self._held = [*centres, *centres[-1:] * (len(self._held) - len(centres))]
        return True
