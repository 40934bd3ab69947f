"""Opening an RTSP or HTTP stream or a V4L2 device, and saying why that failed."""

from urllib.parse import urlsplit

import av

from edge.errors import UsageError
from edge.names import without_secrets
from edge.settings.device import Camera
from edge.sources.media import Media

SCHEMES = ("rtsp", "rtsps", "http", "https")
OPEN_S = 15.0
"""Opening includes waiting for a keyframe."""


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in SCHEMES and parts.hostname and parts.port != 0 and url.isprintable():
            return parts.scheme + url[len(parts.scheme) :]
    except ValueError:
        pass
    raise UsageError(
        f"{without_secrets(url)} is not a camera's URL; write rtsp://HOST[:PORT]/PATH or http://HOST[:PORT]/PATH, "
        "and percent-encode any / ? or # in a password"
    )


def connect(address: str, camera: Camera) -> Media:
    """Raises `Failure`, `OSError` or `av.FFmpegError`."""
    name, timeout = without_secrets(address), (OPEN_S, camera.timeout_s)
    options = {"fpsprobesize": "0"}
    if "://" in address:
        options |= {
            "rtsp_transport": "tcp",
            "allowed_media_types": "video",
            "timeout": str(round(camera.timeout_s * 1e6)),
        }
        return Media(address, name, options, timeout=timeout)
    options |= {"video_size": f"{camera.width}x{camera.height}", "framerate": f"{camera.fps:g}"}
    try:  # over USB 2, only MJPEG reaches the full rate at HD sizes
        return Media(address, name, options | {"input_format": "mjpeg"}, format="v4l2", timeout=timeout)
    except av.FFmpegError:
        return Media(address, name, options, format="v4l2", timeout=timeout)
