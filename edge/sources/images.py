"""A folder of numbered images, read as a video."""

import re
from pathlib import Path

import av
import cv2
import numpy as np

from edge.errors import Failure

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def numbered_images(folder: Path) -> list[Path]:
    """In the order of their numbers, so that 9 comes before 10."""
    files = [
        file
        for file in folder.iterdir()
        if file.suffix.lower() in SUFFIXES and re.search(r"\d", file.stem) and not file.name.startswith(".")
    ]
    if not files:
        raise Failure(f"{folder} holds no numbered images; name them like 0001.png or 0001.jpg")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(24), file.stem))


def read_image(file: Path) -> av.VideoFrame | None:
    """None if the file is damaged."""
    try:
        image = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR)
    except (OSError, cv2.error):
        return None
    return None if image is None else av.VideoFrame.from_ndarray(image, format="bgr24")  # type: ignore[arg-type]
