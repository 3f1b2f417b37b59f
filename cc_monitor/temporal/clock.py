"""Time between frames, from stamps that may be missing, stuck or looping."""

import logging
import time
from dataclasses import dataclass

RESTART = 0.5
"""A stamp this many seconds before the last one starts a new stream; less is jitter."""


@dataclass
class Clock:
    stamp_ns: int | None = None
    steady_ns: int = 0
    warned: bool = False

    def restarts(self, stamp_ns: int) -> bool:
        return self.stamp_ns is not None and (self.stamp_ns - stamp_ns) / 1e9 > RESTART

    def advance(self, stamp_ns: int) -> float:
        """Seconds since the last frame; 0 for the first."""
        now = time.monotonic_ns()
        if self.stamp_ns is None:
            elapsed, self.stamp_ns = 0, stamp_ns
        elif stamp_ns == self.stamp_ns:
            elapsed = now - self.steady_ns
            if not self.warned:
                logging.getLogger(__name__).warning(
                    "Stamps do not advance; using the steady clock."
                )
            self.warned = True
        else:
            elapsed, self.stamp_ns = max(stamp_ns - self.stamp_ns, 0), max(stamp_ns, self.stamp_ns)
        self.steady_ns = now
        return elapsed / 1e9
