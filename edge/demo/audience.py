"""An ordinary MQTT subscriber that prints what it receives, between captions that say what the scene shows."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from paho.mqtt.client import MQTTMessage

from edge.demo.broker import PATIENCE_S
from edge.demo.story import CAPTIONS, SCENE
from edge.errors import Failure
from edge.mqtt.broker import Broker
from edge.settings.device import Mqtt

HEADLINE_FIELDS = ("type", "zone", "line", "direction", "state", "verdict", "duration_s", "path", "reason")
GOODBYE_S = 3.0


class Audience:
    def __init__(self, repeats: int) -> None:
        self.alerts = 0
        self._repeats = repeats
        self._playing = False
        self._over = threading.Event()

    @contextmanager
    def listening(self, mqtt: Mqtt) -> Iterator[None]:
        broker, subscribed = Broker(mqtt), threading.Event()
        client = broker.client("audience")
        client.on_connect = lambda *_: client.subscribe(f"{mqtt.prefix}/#", qos=1)  # type: ignore[assignment]
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _client, _data, message: self._show(message)
        broker.connect(client)
        client.loop_start()
        try:
            if not subscribed.wait(PATIENCE_S):
                raise Failure("the demo's broker does not answer; try again")
            yield
            self._over.wait(GOODBYE_S)
        finally:
            self._over.set()
            client.disconnect()
            client.loop_stop()

    def _show(self, message: MQTTMessage) -> None:
        match message.topic.rpartition("/")[2]:
            case "status":
                if not self._playing and msgspec.json.decode(message.payload)["camera_state"] == "ok":
                    self._playing = True
                    threading.Thread(target=self._narrate, daemon=True).start()
                return
            case "snapshot":
                text = f"(a JPEG of {len(message.payload) // 1000} kB)"
            case "events":
                event = msgspec.json.decode(message.payload)
                self.alerts += event["type"] == "start"
                headline = {field: event[field] for field in HEADLINE_FIELDS if event.get(field)}
                text = msgspec.json.format(msgspec.json.encode(headline), indent=0).decode()[:-1] + ", ...}"
            case _:
                text = message.payload.decode()
        _print(f"    {message.topic:31} {text}")
        if text == "offline":
            self._over.set()

    def _narrate(self) -> None:
        began_s = time.monotonic()
        for repeat in range(self._repeats):
            for time_s, caption in CAPTIONS:
                if self._over.wait(began_s + repeat * SCENE.duration_s + time_s - time.monotonic()):
                    return
                _print(caption)


def _print(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()
