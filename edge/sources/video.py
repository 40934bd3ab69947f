"""A video file or a folder of numbered images, as frames ready for analysis."""

import logging
import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Self

import av

from edge.errors import Failure
from edge.names import without_secrets
from edge.sources.frames import ANALYSIS_PIXELS, LARGEST, Converter, Frame, check_size
from edge.sources.media import DEFAULT_FPS, Media, cause
from edge.sources.packets import PacketSink

__all__ = ["Frame", "Video"]

log = logging.getLogger(__name__)

END_SLACK_S = 1.0
"""A file that ends this much earlier than its header says, and lacks frames, was cut short."""
JITTER = 0.1
"""Share of the wanted frame period by which a frame may come early and still be taken."""

Pictures = Iterator[tuple[av.VideoFrame, float]]


class Video:
    """Iterate once. Frames stay valid for as long as they are held, and their times start at 0 and rise.

    What cannot be read at all raises `Failure`. Damage further in is skipped: iteration yields what can be decoded,
    then logs one warning, which `damage` also holds.
    """

    def __init__(
        self,
        path: Path | str,
        max_pixels: int = ANALYSIS_PIXELS,
        max_fps: float | None = None,
        *,
        on_packet: PacketSink | None = None,
        media: Media | None = None,
    ) -> None:
        """`on_packet` receives a file's encoded packets. `media` is `path` already opened, if it is a URL."""
        self.name = without_secrets(str(path)) if media else str(path)
        self.damage: str | None = None
        self.media = media
        self._max_fps = max_fps
        self._on_packet = on_packet
        self.fps = DEFAULT_FPS
        self.frame_count: int | None = None
        try:
            pictures = self._open(Path(path))
            first = next(pictures, None)
            if first is None:
                raise Failure(
                    f"{self.name} holds no picture that can be decoded; "
                    f"check that it is a complete video of at most {LARGEST[0]}x{LARGEST[1]}"
                )
            check_size(self.name, first[0].width, first[0].height)
        except Failure:
            self.close()
            raise
        self._pictures = chain(iter([first]), pictures)
        self._converter = Converter(first[0], max_pixels)
        self.origin_s = first[1]
        """Where the first frame lies on the packets' clock."""
        self.source_size = self._converter.source_size
        self.size = self._converter.size
        if max_fps and max_fps < self.fps:
            self.frame_count = self.frame_count and math.ceil(self.frame_count * max_fps / self.fps)
            self.fps = max_fps

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.media:
            self.media.close()

    def __iter__(self) -> Iterator[Frame]:
        period_s = 1 / self._max_fps if self._max_fps else 0.0
        due_s = 0.0
        for picture, stamp_s in self._pictures:
            time_s = stamp_s - self.origin_s
            if time_s >= due_s - JITTER * period_s:
                due_s = max(due_s + period_s, time_s + period_s / 2)
                yield Frame.decoded(picture, time_s, self._converter)
        if self.damage:
            log.warning("%s %s; what could be decoded was used", self.name, self.damage)

    def _open(self, path: Path) -> Pictures:
        try:
            if self.media is None:
                if path.is_dir():
                    return self._open_folder(path)
                if path.is_file() and path.stat().st_size == 0:
                    raise Failure(f"{self.name} is empty; choose a video file")
                self.media = Media(f"file:{path}", self.name)
        except FileNotFoundError:
            raise Failure(f"{without_secrets(self.name)} does not exist; check the path") from None
        except PermissionError:
            raise Failure(f"{self.name} may not be read; check its permissions") from None
        except (av.FFmpegError, OSError) as error:
            raise Failure(f"{self.name} is not a video, or is cut short ({cause(error)}); check the file") from None
        self.fps, self.frame_count = self.media.fps, self.media.frame_count
        if self.frame_count is None and self.media.duration_s:
            self.frame_count = round(self.media.duration_s * self.fps)
        return self._decode(self.media)

    def _open_folder(self, folder: Path) -> Pictures:
        from edge.sources.images import numbered_images, read_image  # files do without OpenCV's memory

        def read() -> Pictures:
            for number, file in enumerate(files):
                if (picture := read_image(file)) is None:
                    self.damage = f"has an image that cannot be read ({file.name})"
                else:
                    yield picture, number / DEFAULT_FPS

        files = numbered_images(folder)
        self.frame_count = len(files)
        return read()

    def _decode(self, media: Media) -> Pictures:
        count, end_s = 0, 0.0
        try:
            for raw, packet in media.packets():
                count, end_s = count + 1, max(end_s, packet.show_s + 1 / media.fps)
                if self._on_packet:
                    self._on_packet(packet)
                yield from media.decode(raw)
        except (av.FFmpegError, OSError) as error:
            self.damage = f"cannot be read beyond {end_s:.1f} s ({cause(error)})"
        yield from media.decode(None)
        if media.duration_s and end_s < media.duration_s - END_SLACK_S and count != media.frame_count:
            self.damage = f"is cut short at {end_s:.1f} s of {media.duration_s:.1f} s"
        elif media.damaged and not self.damage:
            self.damage = f"is damaged or cut short in {media.damaged} places"
