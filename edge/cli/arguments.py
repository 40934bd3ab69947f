"""Every command's arguments. Nothing heavy is imported here, so that `--help` is instant."""

import argparse
import math
import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NoReturn

from edge.errors import UsageError

SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}

OUTPUTS = {
    "masks": ("DIR", "write bin000001.png onwards: 255 for an object, 0 otherwise"),
    "tracks": ("FILE", "write MOTChallenge rows: frame,id,x,y,w,h,1,-1,-1,-1"),
    "events": ("FILE", "write one JSON message per line, as on MQTT"),
    "report": ("FILE", "write the verdict and its reason as JSON"),
    "render": ("OUT.mp4", "write a video that shows the result"),
}

SHORTCUTS = {
    "source": "camera.source",
    "name": "camera.name",
    "mqtt": "mqtt.url",
    "state_dir": "storage.state_dir",
    "web": "web.listen",
}
"""Arguments that stand for a setting."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # so that `--box -5,0,20,20` is not an option

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("stillwatch", version("stillwatch"))
        parser.exit()


def _box(text: str) -> tuple[float, float, float, float]:
    try:
        x, y, w, h = map(float, text.split(","))
        if w > 0 and h > 0 and math.isfinite(x + y + w + h):
            return x, y, w, h
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not X,Y,W,H in pixels with a positive width and height")


def _moment(text: str) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", text):
            return datetime.now().astimezone() - timedelta(seconds=float(ago[1]) * SECONDS_PER_UNIT[ago[2]])
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"{text!r} is not an age such as 2h or a date such as 2027-01-31") from None


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 10**9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to a billion")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="stillwatch", description="A motion sensor whose alerts can be believed.")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        common = sub.add_argument_group("settings")
        common.add_argument("--config", type=Path, metavar="FILE", help="the TOML settings file")
        common.add_argument(
            "--set", action="append", default=[], metavar="SECTION.KEY=VALUE", help="override a setting; repeatable"
        )
        common.add_argument("-v", "--verbose", action="store_true", help="log in detail")
        return sub

    def on_video(name: str, summary: str, *outputs: str) -> argparse.ArgumentParser:
        sub = command(name, summary)
        sub.add_argument("video", type=Path, metavar="VIDEO", help="a video file, or a folder of numbered images")
        for output in outputs:
            metavar, purpose = OUTPUTS[output]
            sub.add_argument(f"--{output}", type=Path, metavar=metavar, help=purpose)
        return sub

    def for_camera(sub: argparse.ArgumentParser) -> argparse.ArgumentParser:
        sub.add_argument("--name", metavar="CAMERA", help="the camera's name")
        sub.add_argument("--state-dir", metavar="DIR", help="where the camera's events, clips and changes are kept")
        return sub

    def with_connections(sub: argparse.ArgumentParser) -> argparse.ArgumentParser:
        sub.add_argument("source", nargs="?", metavar="SOURCE", help="picamera[:ID], a V4L2 device, a URL or a file")
        sub.add_argument("--mqtt", metavar="URL", help="the broker, as mqtt://HOST[:PORT] or mqtts://HOST[:PORT]")
        sub.add_argument("--web", metavar="HOST:PORT", help="where the web page listens")
        return for_camera(sub)

    demo = command("demo", "watch a built-in scene and print what an MQTT subscriber receives")
    demo.add_argument(
        "--repeat", type=int, choices=range(1, 101), default=1, metavar="N", help="play it N times, up to 100"
    )
    demo.add_argument("--web", metavar="HOST:PORT", help="where the web page listens")

    run = with_connections(command("run", "watch a camera: record clips, publish events and serve the web page"))
    run.add_argument("--fast", action="store_true", help="play a file as fast as possible, dropping no frame")

    for_camera(on_video("detect", "run the live detector on a recording", "masks", "tracks", "events", "render"))
    track = on_video("track", "follow one object from a box on the first frame", "tracks", "render")
    track.add_argument("--box", type=_box, required=True, metavar="X,Y,W,H", help="left, top, width, height in pixels")
    on_video("refine", "take a slower, closer look at a clip and give a verdict", "masks", "report", "render")
    on_video("segment", "cut moving subjects out whole, by colour and locality", "masks", "render")

    events = for_camera(command("events", "list stored events, newest first"))
    events.add_argument("--since", type=_moment, metavar="WHEN", help="an age (30m, 2h, 7d) or a local date and time")
    events.add_argument("--until", type=_moment, metavar="WHEN", help="as --since")
    events.add_argument("--zone", metavar="NAME", help="only events that touched this zone or line")
    events.add_argument("--verdict", choices=["confirmed", "rejected", "unsure"], help="only events with this verdict")
    events.add_argument("--limit", type=_count, default=50, metavar="N", help="at most this many (default: 50)")
    events.add_argument("--json", action="store_true", help="print one JSON object per line")

    with_connections(command("doctor", "check the camera, broker and device, and name the fix for each fault"))
    for_camera(command("config", "print the effective settings and where each came from"))
    command("schema", "print the JSON Schema of the messages")
    return parser
