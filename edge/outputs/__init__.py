"""Files and pictures that the offline commands produce."""

from pathlib import Path
from typing import BinaryIO


def create(path: Path) -> BinaryIO:
    """Open a file for writing, making its folder if need be."""
    if not path.parent.exists():
        path.parent.mkdir(parents=True)
    return path.open("wb")
