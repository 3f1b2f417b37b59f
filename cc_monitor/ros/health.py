"""What has become of a camera's frames, for diagnostics and for failing safe."""

import time
from dataclasses import dataclass, field

from cc_monitor.temporal.flags import Flags


@dataclass
class Health:
    """Each received frame ends up scored, dropped or failed. Times are from the steady clock."""

    received: int = 0
    scored: int = 0
    dropped: int = 0
    failed: int = 0
    latency: float = 0.0
    """Seconds from the last scored frame's arrival to its flags."""
    flags: Flags = field(default_factory=Flags)
    problem: str = ""
    scored_at: float = field(default_factory=time.monotonic)
    failed_at: float = float("-inf")
    _counted: tuple[float, int, int] = field(default_factory=lambda: (time.monotonic(), 0, 0))

    def is_stale(self, patience: float) -> bool:
        return time.monotonic() - self.scored_at > patience

    def is_failing(self, patience: float) -> bool:
        return time.monotonic() - self.failed_at < patience

    def figures(self) -> dict[str, object]:
        """The rates are those since the last call."""
        then, received, scored = self._counted
        self._counted = (now := time.monotonic(), self.received, self.scored)
        return {
            "input_rate": f"{(self.received - received) / max(now - then, 1e-3):.1f}",
            "output_rate": f"{(self.scored - scored) / max(now - then, 1e-3):.1f}",
            "latency_ms": f"{1000 * self.latency:.1f}",
            "received": self.received,
            "scored": self.scored,
            "dropped": self.dropped,
            "failed": self.failed,
        }
