"""Home Assistant's MQTT integration on a broker that the real daemon publishes to. See home_assistant.sh."""

import asyncio
import logging
import os
import re
import time
from contextlib import ExitStack

import pytest
from homeassistant.components import image
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import parse_yaml
from pytest_homeassistant_custom_component.common import MockConfigEntry, async_capture_events, async_mock_service

from tests.front.pages import serving
from tests.support.brokers import Mosquitto, Subscriber
from tests.support.running import PATIENCE_S, ROOT

PORCH = {"name": "Porch", "points": [[0.62, 0.5], [0.78, 0.5], [0.84, 0.7], [0.615, 0.7]]}
LAWN = {"name": "Lawn/é #+", "points": [[0, 0.5], [0.5, 0.5], [0.5, 0.7]]}
GATE = {"name": "Gate '}}{{ 🚪", "start": [0.3, 0.93], "end": [0.34, 0.66]}
ENTITIES = {
    "binary_sensor": ["motion", "tamper", "camera_problem", "porch"],
    "event": ["event"],
    "image": ["snapshot"],
    "switch": ["armed"],
    "number": ["sensitivity"],
    "sensor": [
        *("frame_rate", "dropped_frames", "cpu", "temperature", "free_disk_space", "memory"),
        *("clips_awaiting_a_verdict", "waiting_messages", "gate_left", "gate_right"),
    ],
}
MOTION, ARMED, ON_PORCH = "binary_sensor.garden_motion", "switch.garden_armed", "binary_sensor.garden_porch"
ON_LAWN, SENSITIVITY = "binary_sensor.garden_lawn_e", "number.garden_sensitivity"


@pytest.fixture
def expected_lingering_timers():
    return True


async def until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s, "timed out"
        await asyncio.sleep(0.05)


def documented_automations():
    page = (ROOT / "docs/home-assistant.md").read_text()
    return [parse_yaml(block) for block in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)]


async def test_home_assistant_follows_the_daemon(hass, socket_enabled, tmp_path, caplog):
    def state(entity):
        return getattr(hass.states.get(entity), "state", None)

    def daemon(*arguments):
        video = os.environ["VIDEO"]
        options = {"command": ["stillwatch"], "refine__enabled": True}
        return serving(tmp_path, video, "--name", "garden", "--mqtt", broker.url, *arguments, **options)

    async def call(service, **data):
        await hass.services.async_call(*service.split("."), data, blocking=True)

    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(tmp_path))
        wire = stack.enter_context(Subscriber(broker.port, "#"))
        hass.config.config_dir = str(tmp_path)
        (tmp_path / "configuration.yaml").touch()
        data = {"broker": "127.0.0.1", "port": broker.port, "protocol": "5"}
        entry = MockConfigEntry(domain="mqtt", data=data, version=2, minor_version=1)
        entry.add_to_hass(hass)
        assert await hass.config_entries.async_setup(entry.entry_id)
        changes = async_capture_events(hass, "state_changed")
        notifications = async_mock_service(hass, "notify", "mobile_app_my_phone")
        assert await async_setup_component(hass, "automation", {"automation": documented_automations()})
        page = stack.enter_context(daemon())
        page.change({"zones": [PORCH], "lines": [GATE]}).json()

        expected = {f"{domain}.garden_{name}" for domain, names in ENTITIES.items() for name in names}
        await until(lambda: state(MOTION) == state(ON_PORCH) == "off" and state("sensor.garden_gate_right") == "0")
        assert set(entity_registry.async_get(hass).entities) == expected
        devices = device_registry.async_entries_for_config_entry(device_registry.async_get(hass), entry.entry_id)
        assert [device.name for device in devices] == ["garden"]
        assert state("binary_sensor.garden_tamper") == state("binary_sensor.garden_camera_problem") == "off"

        # An event, from its start to its verdict, and the manual's two notifications.
        await until(lambda: state(MOTION) == "on")
        await until(lambda: state(ON_PORCH) == "on")
        assert state("sensor.garden_gate_right") == "1"
        assert (await image.async_get_image(hass, "image.garden_snapshot")).content.startswith(b"\xff\xd8")
        assert 10 < float(state("sensor.garden_frame_rate")) < 20
        await until(lambda: state(MOTION) == state(ON_PORCH) == "off")
        await until(lambda: any("(confirmed)" in notification.data["message"] for notification in notifications))
        fired = [c.data["new_state"].attributes for c in changes if c.data["entity_id"] == "event.garden_event"]
        types = {attributes.get("event_type") for attributes in fired}
        assert types >= {"start", "line_cross", "zone_enter", "zone_exit", "end", "clip", "verdict"}
        assert notifications[0].data["data"]["image"] == "/api/image_proxy/image.garden_snapshot"

        # The switch and the slider reach the daemon.
        await call("switch.turn_off", entity_id=ARMED)
        await call("number.set_value", entity_id=SENSITIVITY, value=0.7)
        await until(lambda: (state(ARMED), state(SENSITIVITY)) == ("off", "0.7"))
        assert (page.settings()["armed"], page.settings()["sensitivity"]) == (False, 0.7)

        # One zone is deleted and another drawn.
        page.change({"zones": [LAWN]}).json()
        await until(lambda: state(ON_PORCH) is None and state(ON_LAWN) == "off")

        # Home Assistant's connection starts afresh, and its birth message brings discovery again.
        announcements = len(wire.payloads("config"))
        assert await hass.config_entries.async_reload(entry.entry_id)
        await until(lambda: len(wire.payloads("config")) > announcements and state(ARMED) == "off")

        # The daemon dies, and comes back without a zone that was deleted meanwhile.
        page.run.kill()
        await until(lambda: state(MOTION) == state(ON_LAWN) == state(ARMED) == "unavailable")
        stack.enter_context(daemon("--set", "zones=[]"))
        await until(lambda: state(ARMED) == "off" and state(ON_LAWN) is None)
        assert set(entity_registry.async_get(hass).entities) == expected - {ON_PORCH}

        assert await hass.config_entries.async_unload(entry.entry_id)
    complaints = [record for record in caplog.records if record.levelno >= logging.WARNING]
    heeded = ("homeassistant.components", "homeassistant.helpers.template", "homeassistant.helpers.entity")
    assert [record.getMessage() for record in complaints if record.name.startswith(heeded)] == []
