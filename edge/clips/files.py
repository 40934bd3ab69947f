"""The files of one event, and writing them so that a power cut leaves them whole or absent."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


def draft_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.part")


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def promote_draft(path: Path) -> None:
    sync(draft_of(path))
    draft_of(path).replace(path)
    sync(path.parent)


def write_durably(path: Path, content: bytes) -> None:
    draft_of(path).write_bytes(content)
    promote_draft(path)


class ClipFiles(NamedTuple):
    folder: Path
    stem: str

    @property
    def clip(self) -> Path:
        return self.folder / f"{self.stem}.mp4"

    @property
    def snapshot(self) -> Path:
        return self.folder / f"{self.stem}.jpg"

    @property
    def cutout(self) -> Path:
        return self.folder / f"{self.stem}-cutout.png"

    def size(self) -> int:
        total = 0
        for path in self._every():
            with suppress(OSError):
                total += path.stat().st_size
        return total

    def remove(self) -> None:
        for path in self._every():
            path.unlink(missing_ok=True)

    def _every(self) -> list[Path]:
        finished = [self.clip, self.snapshot, self.cutout]
        return [*finished, *map(draft_of, finished)]
