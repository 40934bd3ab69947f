"""The progress bar of the offline commands. Scripts, which see no bar, are spared the import."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def progress(frames: Iterable[Item], total: int | None, label: str = "") -> Iterable[Item]:
    """Pass `frames` through, with a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        return frames
    from tqdm import tqdm

    return tqdm(frames, label, total, leave=False, unit=" frames", dynamic_ncols=True)


def say(line: str) -> None:
    """Print a line without tearing the bar."""
    from tqdm import tqdm

    tqdm.write(line)
