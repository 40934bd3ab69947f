"""From the source setting to a source."""

import re
from pathlib import Path

from edge.errors import UsageError
from edge.settings.device import Camera
from edge.sources.connection import checked_url
from edge.sources.playback import Playback
from edge.sources.source import Source
from edge.sources.stream import Stream
from edge.sources.video import Video

V4L2_DEVICE = re.compile(r"/dev/(video\d+|v4l/.+)")


def choose_source(camera: Camera, *, fast: bool = False) -> Source:
    """Raises `Failure` for a source that can never work. A camera that is merely absent is not one."""
    address = camera.source
    if "://" in address:
        if camera.record_source:
            checked_url(camera.record_source)
        return Stream(checked_url(address), camera, fast=fast)
    if camera.record_source:
        raise UsageError("camera.record_source is only for network cameras; remove it, or make the source a URL")
    if address == "picamera" or address.startswith("picamera:"):
        from edge.sources.picamera import PiCamera

        return PiCamera(address.partition(":")[2], camera)
    if V4L2_DEVICE.fullmatch(address) or (address.startswith("/dev/") and Path(address).is_char_device()):
        return Stream(address, camera)
    return Playback(lambda sink: Video(Path(address).expanduser(), on_packet=sink), fast=fast)
