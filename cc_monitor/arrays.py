"""Names for the arrays that pass between the parts."""

from typing import Any

from numpy.typing import NDArray

# OpenCV's and numpy's annotations lose the dtype in most operations, so the names carry it.
Image = NDArray[Any]
"""Integer pixels or labels, H x W or H x W x 3 (RGB)."""
Floats = NDArray[Any]
Mask = NDArray[Any]
"""Booleans."""
