"""Following unknown objects from frame to frame."""

import math
from dataclasses import dataclass, field

from cc_monitor.frames.geometry import Box
from cc_monitor.semantic.instances import Blob

MEMORY = 0.6
"""Seconds for which an object that is out of sight keeps its id."""
DRIFT = 25
"""Map cells a second that an object may move, beyond its own size."""


@dataclass
class Track:
    id: int
    box: Box
    score: float
    peak: float
    held_score: float = 0.0
    """The lower of the last two scores, so that one frame decides nothing."""
    age: float = 0.0
    """Seconds for which it has been seen in consecutive frames, added up."""
    unseen: float = 0.0


def _mismatch(track: Track, box: Box, elapsed: float) -> float:
    """Below 1 where `box` can be the track's object."""
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = track.box, box
    slack = 2 + DRIFT * min(track.unseen + elapsed, 1.5)
    across = (ax0 + ax1 - bx0 - bx1) / (ax1 - ax0 + bx1 - bx0 + 2 * slack)
    down = (ay0 + ay1 - by0 - by1) / (ay1 - ay0 + by1 - by0 + 2 * slack)
    growth = math.log((bx1 - bx0) * (by1 - by0) / ((ax1 - ax0) * (ay1 - ay0)))
    return math.hypot(across, down, growth / 3.5)


@dataclass
class Tracker:
    tracks: list[Track] = field(default_factory=list)
    last_id: int = 0

    def update(self, blobs: list[Blob], elapsed: float) -> list[Track]:
        """Each blob's track. `elapsed` is the time since the last frame."""
        pairs = sorted(
            (cost, index, number)
            for index, blob in enumerate(blobs)
            for number, track in enumerate(self.tracks)
            if (cost := _mismatch(track, blob.box, elapsed)) < 1
        )
        free, matched = dict(enumerate(self.tracks)), dict[int, Track]()
        for _, index, number in pairs:
            if index not in matched and number in free:
                track, blob = free.pop(number), blobs[index]
                age = track.age + elapsed * (track.unseen == 0)
                matched[index] = Track(
                    track.id,
                    blob.box,
                    blob.score,
                    max(track.peak, blob.score),
                    min(track.score, blob.score),
                    age,
                )
        current = [matched.get(index) or self._start(blob) for index, blob in enumerate(blobs)]
        for track in free.values():
            track.unseen += elapsed
        self.tracks = current + [track for track in free.values() if track.unseen <= MEMORY]
        return current

    def _start(self, blob: Blob) -> Track:
        taken = {track.id for track in self.tracks}
        self.last_id = self.last_id % 65535 + 1
        while self.last_id in taken:
            self.last_id = self.last_id % 65535 + 1
        return Track(self.last_id, blob.box, blob.score, blob.score)
