"""What is announced, and when. `tools/rigs/home_assistant.sh` checks what Home Assistant makes of it."""

import json
import re
import subprocess
import sys
from typing import get_args

import pytest

from edge.messages import AnyMessage
from edge.mqtt.home_assistant import EVENT_TYPES
from tests.front.pages import serving
from tests.support.brokers import Subscriber
from tests.support.running import ROOT, Run, wait_for

TRIANGLE = [[0, 0], [1, 0], [1, 1]]


def test_every_message_but_update_is_an_event_type():
    assert {*EVENT_TYPES, "update"} == {kind.__struct_config__.tag for kind in get_args(AnyMessage)}


@pytest.mark.system
def test_discovery_follows_zones_births_and_restarts(tmp_path, busy_video, mosquitto):
    def components():
        return json.loads(wire.last("config") or "{}").get("components", {})

    def key_of(name):
        return wait_for(lambda: [key for key, entity in components().items() if entity.get("name") == name])[0]

    arguments = (tmp_path, busy_video, "--mqtt", mosquitto.url, "--name", "a/# +é")
    with Subscriber(mosquitto.port, "#") as wire:
        with serving(*arguments) as page:
            page.change({"zones": [{"name": name, "points": TRIANGLE} for name in ("../#", "..+#")]}).json()
            first, second = key_of("../#"), key_of("..+#")
            wait_for(lambda: components()[first]["state_topic"] in {message.topic for message in wire.received})
            assert components()[first]["state_topic"].count("/") == 3
            [topic] = {message.topic for message in wire.received if message.topic.endswith("config")}
            assert re.fullmatch(r"homeassistant/device/\w+/config", topic, re.ASCII)

            page.change({"zones": [{"name": "..+#", "points": TRIANGLE}]}).json()
            wait_for(lambda: components()[first] == {"platform": "binary_sensor"})
            announcements = len(wire.payloads("config"))
            wire.publish("homeassistant/status", "online")
            wait_for(lambda: len(wire.payloads("config")) > announcements)
        with Run(*arguments, "--set", "zones=[]"):
            wait_for(lambda: components().get(second) == {"platform": "binary_sensor"})
        with Run(*arguments, home_assistant__enabled=False):
            wait_for(lambda: wire.last("config") == b"")


@pytest.mark.system
def test_the_manual_s_subscriber_prints_events(tmp_path, busy_video, mosquitto):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/home-assistant.md").read_text(), re.DOTALL)
    code = code.replace("1883", str(mosquitto.port)).replace("localhost", "127.0.0.1")
    printed = tmp_path / "printed"
    with printed.open("w") as file, subprocess.Popen([sys.executable, "-c", code], stdout=file) as subscriber:
        try:
            with Run(tmp_path, busy_video, "--mqtt", mosquitto.url) as run:
                run.wait_until(lambda: " cam " in printed.read_text())
        finally:
            subscriber.kill()
