"""What the daemon asks of a source of frames."""

from collections.abc import Generator
from typing import Protocol

from edge.errors import Failure
from edge.sources.frames import Frame
from edge.sources.packets import PacketSink

POLL_S = 0.25
"""A source that has nothing to give says so this often, which keeps the daemon responsive."""
STALE_S = 0.5
"""A frame that has waited this long is dropped unanalysed."""

Frames = Generator[Frame | None, None, None]


class CameraFault(Failure):
    """The camera is absent or has failed. It may work if it is opened again."""


class FormatChanged(Exception):
    """The camera works, but must be opened again."""


class Source(Protocol):
    live: bool
    """False for a recording, whose frame times are offsets into it."""

    @property
    def dropped(self) -> int:
        """Frames left unanalysed because the device could not keep up."""

    def frames(self, record: PacketSink | None) -> Frames:
        """Open the source, yield its frames, and close it. Encoded video goes to `record`, from any thread.

        Yields None while waiting. Raises `CameraFault` or `FormatChanged`, and returns only if a recording ends.
        """
