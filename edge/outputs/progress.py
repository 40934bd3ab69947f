"""The progress bar of the offline commands."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(frames: Iterable[Item], total: int | None, label: str = "") -> Iterable[Item]:
    """Pass `frames` through, with a bar on standard error if that is a terminal."""
    return (
        tqdm(frames, label, total, leave=False, unit=" frames", dynamic_ncols=True) if sys.stderr.isatty() else frames
    )


def say(line: str) -> None:
    """Print a line without tearing the bar."""
    tqdm.write(line)
