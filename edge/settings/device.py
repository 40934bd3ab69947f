"""Settings of the camera, the broker and the disk."""

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from core.settings import Section
from edge.names import escaped

SECRET = {"secret": True}
"""Marks a value that is never shown."""
ADDRESS = {"address": True}
"""Marks a value that is shown only through `edge.names.without_secrets`."""


class Camera(Section, frozen=True, kw_only=True):
    name: Annotated[
        str,
        Meta(min_length=1, max_length=64, description="Names this camera in topics, messages and its state folder."),
    ] = "camera"
    source: Annotated[
        str,
        Meta(min_length=1, extra=ADDRESS, description="picamera[:ID], a V4L2 device, an RTSP or HTTP URL, or a file."),
    ] = "picamera"
    record_source: Annotated[
        str,
        Meta(extra=ADDRESS, description="A network camera's main stream, recorded undecoded while source is analysed."),
    ] = ""
    armed: Annotated[bool, Meta(description="When false there are no clips, snapshots or activity messages.")] = True
    width: Annotated[int, Meta(ge=64, le=4096, multiple_of=2, description="Asked of a Pi or V4L2 camera.")] = 1280
    height: Annotated[int, Meta(ge=64, le=4096, multiple_of=2, description="Asked of a Pi or V4L2 camera.")] = 720
    fps: Annotated[float, Meta(ge=1, le=120, description="Frames a second asked of a Pi or V4L2 camera.")] = 15.0
    bitrate_mbps: Annotated[float, Meta(ge=0.1, le=25, description="Megabits a second in a Pi camera's clips.")] = 2.5
    hflip: Annotated[bool, Meta(description="Mirror a Pi camera left to right.")] = False
    vflip: Annotated[bool, Meta(description="Mirror a Pi camera top to bottom.")] = False
    timeout_s: Annotated[
        float, Meta(ge=0.5, le=30, description="A camera that sends no picture for this long is lost.")
    ] = 5.0
    frozen_s: Annotated[
        float, Meta(ge=0, le=86400, description="A camera that repeats one picture this long is lost; 0 allows it.")
    ] = 60.0


class Mqtt(Section, frozen=True, kw_only=True):
    url: Annotated[
        str,
        Meta(extra=ADDRESS, description="mqtt://HOST[:PORT], or mqtts:// for TLS. Without it, events are printed."),
    ] = ""
    username: Annotated[str, Meta(description="The broker account, unless the URL names one.")] = ""
    password: Annotated[str, Meta(extra=SECRET, description="The account's password.")] = ""
    password_file: Annotated[
        str, Meta(description="A file holding the password. Under systemd, the mqtt-password credential.")
    ] = ""
    ca_file: Annotated[str, Meta(description="Certificates to trust for mqtts://, in place of the system's.")] = ""
    cert_file: Annotated[str, Meta(description="A client certificate, in PEM.")] = ""
    key_file: Annotated[str, Meta(description="The client certificate's key, unless cert_file holds it.")] = ""
    protocol: Annotated[
        Literal["5", "3.1.1"], Meta(description="The MQTT version. With 3.1.1 a refused publish goes unnoticed.")
    ] = "5"
    prefix: Annotated[
        str,
        Meta(
            pattern=r"^[^$/+#\x00-\x1f]([^+#\x00-\x1f]*[^/+#\x00-\x1f])?$",
            max_length=200,
            description="Topics are PREFIX/CAMERA/...",
        ),
    ] = "stillwatch"
    status_s: Annotated[float, Meta(ge=0.1, le=3600, description="Time between status messages.")] = 30.0
    outbox_mb: Annotated[
        float, Meta(ge=0.001, le=256, description="Megabytes of messages that may wait for the broker.")
    ] = 8.0


class Clips(Section, frozen=True, kw_only=True):
    enabled: Annotated[bool, Meta(description="Keep a clip and a snapshot of every event.")] = True
    pre_roll_s: Annotated[
        float, Meta(ge=0, le=120, description="A clip begins at least this long before the first sighting.")
    ] = 5.0
    buffer_mb: Annotated[
        float, Meta(ge=1, le=1024, description="Megabytes of memory for pre-roll, and as many for a slow disk.")
    ] = 32.0


class Storage(Section, frozen=True, kw_only=True):
    state_dir: Annotated[
        str, Meta(description="Holds the database and clips. By default ~/.local/state/stillwatch/CAMERA.")
    ] = ""
    quota_mb: Annotated[
        float, Meta(gt=0, le=1e9, description="Megabytes that clips and pictures may take. The oldest go first.")
    ] = 4000.0
    min_free_mb: Annotated[
        float, Meta(ge=0, le=1e9, description="The oldest clips are removed to keep this many megabytes free.")
    ] = 250.0
    keep_days: Annotated[
        float, Meta(gt=0, le=36500, description="Clips and pictures are removed after this many days.")
    ] = 14.0
    history_days: Annotated[
        float, Meta(gt=0, le=36500, description="Events whose clips are gone stay listed until this many days old.")
    ] = 60.0


def state_folder(camera: Camera, storage: Storage) -> Path:
    """Where a camera keeps its database, clips and stored settings."""
    if chosen := storage.state_dir or os.environ.get("STATE_DIRECTORY"):
        return Path(chosen).expanduser().absolute()
    base = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    return Path(base, "stillwatch", escaped(camera.name)).absolute()
