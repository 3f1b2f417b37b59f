"""Choosing the reader for an INPUT."""

from dataclasses import dataclass
from pathlib import Path

from cc_monitor.errors import InputError
from cc_monitor.files import short_hash
from cc_monitor.frames.bag import BagSource, bag_parts
from cc_monitor.frames.folder import FolderSource, is_picture, list_pictures
from cc_monitor.frames.source import Source


@dataclass(frozen=True)
class Input:
    """A bag, a video, a folder of pictures or one picture."""

    path: Path
    topic: str = ""
    """For a bag with several image topics."""
    fps: float = 10
    """For pictures, which carry no time."""
    bit_depth: int = 16

    @property
    def name(self) -> str:
        """Enough to know it by, without the rest of the user's path."""
        return "/".join(self.path.resolve().parts[1:][-2:])

    def fingerprint(self) -> str:
        """Changes when the recording does."""
        files = bag_parts(self.path) or (
            list_pictures(self.path) if self.path.is_dir() else [self.path]
        )
        files = [inner for file in files for inner in sorted(file.glob("*")) or [file]]
        states = [(file.name, file.stat()) for file in files if file.exists()]
        return short_hash([(name, state.st_size, state.st_mtime_ns) for name, state in states])

    def open(self) -> Source:
        if not self.path.exists():
            raise InputError(f"{self.path} does not exist")
        if bag_parts(self.path):
            return BagSource(self.path, self.fingerprint(), self.topic, self.bit_depth)
        if self.path.is_dir() or is_picture(self.path):
            return FolderSource(self.path, self.fps, self.bit_depth)
        from cc_monitor.frames.video import VideoSource  # FFmpeg is slow to load

        return VideoSource(self.path, self.fps)
