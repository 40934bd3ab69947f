"""`stillwatch demo`: the whole daemon on a drawn scene, with a broker and a subscriber of its own."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from edge.cli.run import watch
from edge.demo.audience import Audience
from edge.demo.broker import HOST, embedded_broker
from edge.demo.story import RULES, record
from edge.settings import Settings
from edge.settings.device import Mqtt
from edge.settings.layers import Layer, combine


def main(arguments: Namespace, settings: Settings) -> int:
    with TemporaryDirectory(prefix="stillwatch-demo-") as folder, embedded_broker() as port:
        print("Drawing the scene. The first run also compiles the detector, which takes a while.", flush=True)
        video = record(Path(folder), arguments.repeat)
        # Whatever settings file is given, the demo touches no real camera, broker or state folder.
        own = {
            "camera": {"name": "garden", "source": str(video), "record_source": ""},
            "mqtt": msgspec.to_builtins(Mqtt(url=f"mqtt://{HOST}:{port}", protocol="3.1.1")),
            "storage": {"state_dir": f"{folder}/state"},
        }
        settings = combine([Layer("demo", RULES), *arguments.layers, Layer("demo", own)])
        audience = Audience(arguments.repeat)
        with audience.listening(settings.mqtt):
            watch(settings, fast=False, on_message=lambda _: None)
    print(f"Alerts raised: {audience.alerts}. To explore the web page at leisure, add --repeat 20.")
    return 0
