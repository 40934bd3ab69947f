"""Mosquitto on a free loopback port, and a subscriber that keeps all it receives."""

import getpass
import json
import os
import shutil
import subprocess
import threading

import paho.mqtt.client as paho

from tests.support.running import free_port, listening, wait_for


class Mosquitto:
    def __init__(self, folder, *lines, anonymous=True):
        """`lines` are added to its configuration, after the listener on `port`."""
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / "mosquitto.conf"
        base = [f"user {getpass.getuser()}", f"allow_anonymous {str(anonymous).lower()}", "set_tcp_nodelay true"]
        self._config.write_text("\n".join([*base, f"listener {self.port} 127.0.0.1", *lines, ""]))
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "Mosquitto is not installed; tools/test --system installs it"
        self.process = subprocess.Popen([program, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port), 30)

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Subscriber:
    """Reconnects by itself. With a `client_id`, the broker keeps its messages while it is away."""

    def __init__(self, port, topic="stillwatch/#", client_id="", login=None):
        self.received = []
        subscribed = threading.Event()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id, clean_session=not client_id)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.received.append(message)
        if login:
            self.client.username_pw_set(*login)
        self.client.reconnect_delay_set(0.1, 0.1)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def payloads(self, suffix):
        return [message.payload for message in list(self.received) if message.topic.endswith(f"/{suffix}")]

    def last(self, suffix):
        return next(reversed(self.payloads(suffix)), None)

    def events(self, kind=None):
        return [event for event in map(json.loads, self.payloads("events")) if kind in (None, event["type"])]

    def status(self):
        return json.loads(self.last("status") or "{}")

    def publish(self, topic, payload, retain=False):
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(30)
