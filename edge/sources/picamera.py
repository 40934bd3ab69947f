"""A Raspberry Pi camera: the small stream is analysed in place while the large one is encoded for clips."""

import math
import time
from contextlib import ExitStack
from typing import Any

from core.results import Exposure, Image, Planes
from edge.errors import Failure
from edge.settings.device import Camera
from edge.sources.frames import Frame, Size
from edge.sources.packets import Encoding, Packet, PacketSink
from edge.sources.source import CameraFault, Frames

ANALYSIS_SIDE = 640
"""The small stream's longer side. It is a multiple of 128, so that no Pi pads its rows."""
BUFFERS = 6
MAX_UNENCODED = 100
"""Frames in a row without a packet. An encoder whose thread has died says nothing."""
GAINS = ("ExposureTime", "AnalogueGain", "DigitalGain")


def lores_size(width: int, height: int) -> Size:
    scale = min(1.0, ANALYSIS_SIDE / max(width, height))
    return round(width * scale) & ~1, round(height * scale) & ~1


def yuv_planes(buffer: Image, width: int, height: int) -> Planes:
    """Views of picamera2's array, whose rows are a whole stride long. Two rows of chroma share one of them."""
    chroma = buffer.reshape(-1, buffer.shape[1] // 2)[2 * height :, : width // 2]
    return Planes(buffer[:height, :width], chroma[: height // 2], chroma[height // 2 : height])


def exposure_of(metadata: dict[str, Any]) -> Exposure | None:
    if not metadata.get("ExposureTime"):
        return None
    return Exposure(math.prod(float(metadata.get(key) or 1) for key in GAINS), *metadata.get("ColourGains") or ())


class PiCamera:
    live = True

    def __init__(self, choice: str, settings: Camera) -> None:
        """`choice` is a camera's number, part of its ID or model, or empty for the first."""
        try:
            import libcamera
            import picamera2
            import picamera2.encoders
            import picamera2.outputs
        except (ImportError, ValueError) as error:  # ValueError: built for another numpy
            raise Failure(
                f"picamera2 cannot be loaded ({error}); on a Pi, install with systemd/install.sh, "
                "and elsewhere name a source such as /dev/video0, a URL or a file"
            ) from None
        self.dropped = 0
        self._unencoded = 0
        self._libcamera, self._picamera2 = libcamera, picamera2
        self._choice, self._settings = choice, settings

    def frames(self, record: PacketSink | None) -> Frames:
        try:
            with ExitStack() as cleanup:
                camera = self._picamera2.Picamera2(self._number())
                cleanup.callback(camera.close)
                streams = self._configure(camera)
                if record:
                    self._start_encoder(camera, streams["main"]["size"], record)
                    cleanup.callback(camera.stop_encoder)
                camera.start()
                cleanup.callback(camera.stop)
                yield from self._capture(camera, streams["lores"]["size"], encoding=record is not None)
        except (RuntimeError, OSError, IndexError, BufferError) as error:
            raise CameraFault(f"the Pi camera cannot be used ({error})") from None

    def _number(self) -> int:
        cameras = self._picamera2.Picamera2.global_camera_info()
        for number, info in enumerate(cameras):
            named = self._choice in info["Id"] or self._choice == info.get("Model")
            if int(self._choice) == number if self._choice.isdecimal() else named:
                return number
        found = ", ".join(info["Id"] for info in cameras) or "none"
        raise CameraFault(f"the Pi camera {self._choice or 0} is not connected (found: {found})")

    def _configure(self, camera: Any) -> Any:
        settings = self._settings
        camera.configure(
            camera.create_video_configuration(
                main={"size": (settings.width, settings.height), "format": "YUV420"},
                lores={"size": lores_size(settings.width, settings.height), "format": "YUV420"},
                transform=self._libcamera.Transform(hflip=settings.hflip, vflip=settings.vflip),
                controls={"FrameRate": settings.fps} if "FrameDurationLimits" in camera.camera_controls else {},
                buffer_count=BUFFERS,
            )
        )
        return camera.camera_configuration()  # libcamera may have adjusted it

    def _start_encoder(self, camera: Any, size: Size, record: PacketSink) -> None:
        settings, rate = self._settings, round(self._settings.fps)  # the software encoder takes no float
        encoder = self._picamera2.encoders.H264Encoder(
            bitrate=round(settings.bitrate_mbps * 1e6), repeat=True, iperiod=rate, framerate=rate
        )
        encoding = Encoding("h264", *size)

        def outputframe(frame: bytes, keyframe: bool = True, timestamp: int = 0, *_: object, **__: object) -> None:
            self._unencoded = 0
            time_s = (encoder.firsttimestamp + timestamp) / 1e6
            record(Packet(bytes(frame), time_s, time_s, bool(keyframe), encoding))

        output = self._picamera2.outputs.Output()
        output.outputframe = outputframe
        camera.start_encoder(encoder, output, name="main")

    def _capture(self, camera: Any, size: Size, *, encoding: bool) -> Frames:
        last_s, self._unencoded = None, 0
        while True:
            self._unencoded += encoding
            if self._unencoded > MAX_UNENCODED:
                raise CameraFault("the Pi camera's encoder has stopped")
            try:
                request = camera.capture_request(wait=self._settings.timeout_s)
            except TimeoutError:
                camera.cancel_all_and_flush()  # or the abandoned job would swallow a buffer
                raise CameraFault("the Pi camera sends no picture") from None
            try:
                metadata = request.get_metadata()
                time_s = metadata.get("SensorTimestamp", time.monotonic_ns()) / 1e9
                if last_s is not None:  # picamera2 keeps only the newest frame
                    period_s = metadata.get("FrameDuration", 1e6 / self._settings.fps) / 1e6
                    self.dropped += max(0, round((time_s - last_s) / period_s) - 1)
                last_s = time_s
                with self._picamera2.MappedArray(request, "lores", write=False) as mapped:
                    frame = Frame(yuv_planes(mapped.array, *size), time_s, exposure_of(metadata))
                    try:
                        yield frame
                    finally:
                        del frame.planes  # the buffer cannot be unmapped while a view of it lives
            finally:
                request.release()
