"""A folder of pictures, or a single one."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from cc_monitor.arrays import Image
from cc_monitor.errors import FrameError, InputError
from cc_monitor.frames.encodings import decode_file
from cc_monitor.frames.source import Frame

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".ppm", ".pgm"}


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def list_pictures(folder: Path, pattern: str = "*") -> list[Path]:
    """In the order that a person would expect: 2.jpg before 10.jpg."""
    from natsort import natsorted, ns

    found = (path for path in folder.glob(pattern) if is_picture(path) and not path.is_dir())
    # Stamps in seconds are decimals (5.25 before 5.5); a dot elsewhere is no decimal point.
    pictures = natsorted(found, alg=ns.PATH | ns.IGNORECASE)
    if all(path.stem.replace(".", "", 1).isdecimal() and "." in path.stem for path in pictures):
        pictures.sort(key=lambda path: (path.parent, float(path.stem)))
    return pictures


def read_picture(path: Path, bit_depth: int = 16) -> Image:
    try:
        return decode_file(path.read_bytes(), bit_depth)
    except (FrameError, OSError) as error:
        raise FrameError(f"{path}: {getattr(error, 'strerror', error)}") from None


class FolderSource:
    def __init__(self, path: Path, fps: float, bit_depth: int) -> None:
        self._paths = list_pictures(path) if path.is_dir() else [path]
        if not self._paths:
            below = next((p.parent for p in path.glob("*/*") if is_picture(p)), None)
            hint = f"; did you mean {below}?" if below else ""
            raise InputError(f"{path} holds no pictures and no bag{hint}")
        self._fps, self._bit_depth = fps, bit_depth
        self.count: int | None = len(self._paths)

    def __iter__(self) -> Iterator[Frame]:
        for index, path in enumerate(self._paths):
            stamp_ns = round(index * 1e9 / self._fps)
            yield Frame(index, stamp_ns, str(path), partial(read_picture, path, self._bit_depth))
