"""Masks as the change-detection benchmarks expect them."""

from pathlib import Path

import cv2

from core.results import Image

# Predicting pixels only slows a two-valued picture down. OpenCV before 4.12 cannot be told so.
PNG_OPTIONS = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE] if hasattr(cv2, "IMWRITE_PNG_FILTER") else []


def resized_mask(mask: Image, size: tuple[int, int]) -> Image:
    """A 0-or-255 mask at another (width, height), with smooth rather than blocky edges."""
    if mask.shape[::-1] == size:
        return mask
    return cv2.threshold(cv2.resize(mask, size), 127, 255, cv2.THRESH_BINARY)[1]  # type: ignore[return-value]


class MaskFolder:
    """Writes `bin000001.png` onwards at `size`, which is (width, height)."""

    def __init__(self, folder: Path, size: tuple[int, int]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._size = size
        self._count = 0
        self._blank: bytes | None = None

    def write(self, mask: Image) -> None:
        """Add the next frame's mask, which holds 0 and 255 and may be of any size."""
        if cv2.hasNonZero(mask):
            png = self._encode(mask)
        else:
            png = self._blank = self._blank or self._encode(mask)
        self._count += 1
        (self._folder / f"bin{self._count:06d}.png").write_bytes(png)

    def _encode(self, mask: Image) -> bytes:
        return cv2.imencode(".png", resized_mask(mask, self._size), PNG_OPTIONS)[1].tobytes()
