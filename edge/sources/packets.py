"""Encoded video on its way to a clip."""

import io
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple, cast

import av
from av.container import OutputContainer
from av.stream import Stream
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream
from msgspec import Struct

TICKS_PER_S = 90_000
TICK = Fraction(1, TICKS_PER_S)
REMUXABLE = ("h264", "hevc")


class Encoding(Struct, frozen=True):
    """What it takes to decode or remux a stream's packets, even after the stream has closed."""

    codec: str
    width: int
    height: int
    extradata: bytes | None = None
    timed: bool = True
    """False if frames are reordered and the packets do not say how."""
    template: Any = None
    """An idle container with a copy of the stream's parameters: PyAV cannot copy them from a closed one."""
    pixel_format: str | None = None

    @classmethod
    def of(cls, stream: VideoStream, *, timed: bool) -> "Encoding":
        context = stream.codec_context
        template = None
        if timed and context.name in REMUXABLE:
            template = av.open(io.BytesIO(), "w", format="mp4")
            template.add_stream_from_template(stream, opaque=True)
        return cls(context.name, context.width, context.height, context.extradata, timed, template, context.pix_fmt)

    @property
    def remuxable(self) -> bool:
        """Whether the packets can go into an MP4 as they are."""
        return self.timed and self.codec in REMUXABLE

    @property
    def raw(self) -> bool:
        """Whether the packets are too large to buffer."""
        return self.codec == "rawvideo"

    def continues(self, other: "Encoding") -> bool:
        """Whether packets of both can share a clip."""
        fields = ("codec", "width", "height", "extradata")
        return self is other or all(getattr(self, field) == getattr(other, field) for field in fields)

    def add_stream(self, output: OutputContainer) -> Stream:
        if self.template is None:
            return output.add_mux_stream(self.codec, width=self.width, height=self.height, time_base=TICK)
        stream: VideoStream = output.add_stream_from_template(self.template.streams[0], opaque=True, time_base=TICK)
        if self.codec == "hevc":
            stream.codec_context.codec_tag = "hvc1"  # Apple's players refuse the default, hev1
        return stream

    def decoder(self) -> VideoCodecContext:
        decoder = cast(VideoCodecContext, av.CodecContext.create(self.codec, "r"))
        decoder.width, decoder.height, decoder.thread_count = self.width, self.height, 1
        decoder.extradata = self.extradata
        if self.pixel_format:
            decoder.pix_fmt = self.pixel_format
        return decoder


class Packet(NamedTuple):
    """One encoded frame. Its times are on the same clock as the analysed frames'."""

    data: bytes
    decode_s: float
    show_s: float
    keyframe: bool
    encoding: Encoding

    def shifted(self, by_s: float) -> "Packet":
        return self._replace(decode_s=self.decode_s + by_s, show_s=self.show_s + by_s)

    def for_av(self, origin_s: float) -> av.Packet:
        packet = av.Packet(len(self.data))  # allocated by FFmpeg, with the padding that its decoders read into
        packet.update(self.data)
        packet.dts = round((self.decode_s - origin_s) * TICKS_PER_S)
        packet.pts = round((self.show_s - origin_s) * TICKS_PER_S)
        packet.time_base = TICK
        packet.is_keyframe = self.keyframe
        return packet


PacketSink = Callable[[Packet], None]
