"""Frames as JPEG: for snapshots, and for buffering the video of sources that give only raw pictures."""

import threading
from typing import cast

import av
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from edge.sources.frames import Converter, Frame
from edge.sources.packets import TICK, Encoding, Packet

SNAPSHOT_PIXELS = 1920 * 1080
QUANTISER = 4
"""From 2, the finest, to 31. This is about JPEG quality 85."""


class JpegEncoder:
    def __init__(self, width: int, height: int) -> None:
        self.encoding = Encoding("mjpeg", width, height)
        self._codec = cast(VideoCodecContext, av.CodecContext.create("mjpeg", "w"))
        self._codec.width, self._codec.height, self._codec.pix_fmt = width, height, "yuvj420p"
        self._codec.time_base, self._codec.thread_count = TICK, 1
        self._codec.qmin = self._codec.qmax = QUANTISER
        self._codec.options = {"huffman": "default"}  # optimal tables save 7% of the bytes, for two thirds more time
        self._reformatter = VideoReformatter()
        self._count = 0

    def encode(self, picture: av.VideoFrame) -> bytes:
        picture = self._reformatter.reformat(
            picture,
            self.encoding.width,
            self.encoding.height,
            "yuvj420p",
            dst_colorspace=Colorspace.ITU601,
            dst_color_range=ColorRange.JPEG,
            threads=1,
        )
        self._count += 1
        picture.pts, picture.time_base, picture.pict_type = self._count, TICK, PictureType.I
        return b"".join(map(bytes, self._codec.encode(picture)))


class JpegPackets:
    """Makes packets out of frames, at the size of the first."""

    def __init__(self) -> None:
        self._encoder: JpegEncoder | None = None

    def packet(self, frame: Frame) -> Packet:
        picture, _ = frame.kept()
        self._encoder = self._encoder or JpegEncoder(picture.width, picture.height)
        return Packet(self._encoder.encode(picture), frame.time_s, frame.time_s, True, self._encoder.encoding)


class Snapshot:
    """A frame that becomes a JPEG when one is asked for, so that the frame loop does not pay for it."""

    def __init__(self, frame: Frame) -> None:
        self._picture, self.turns = frame.kept()
        self._jpeg = b""
        self._lock = threading.Lock()

    def jpeg(self) -> bytes:
        with self._lock:
            if not self._jpeg:
                upright = Converter(self._picture, SNAPSHOT_PIXELS, self.turns).picture(self._picture)
                self._jpeg = JpegEncoder(upright.width, upright.height).encode(upright)
            return self._jpeg
