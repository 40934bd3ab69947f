"""Home Assistant's MQTT discovery: one device, whose entities follow the settings."""

import threading
import zlib
from importlib.metadata import version
from typing import Any

import msgspec
from paho.mqtt.client import MQTTMessage

from edge.mqtt.link import Link
from edge.mqtt.state import zone_topic
from edge.settings import Settings

Components = dict[str, dict[str, Any]]

EVENT_TYPES = [
    "start",
    "end",
    "clip",
    "verdict",
    "zone_enter",
    "zone_exit",
    "line_cross",
    "stationary",
    "tamper",
    "camera_lost",
    "camera_back",
]
"""All but `update`, which would fill the logbook."""
EVENT_TEMPLATE = (
    "{% if value_json.type != 'update' %}{{ dict(value_json, event_type=value_json.type) | to_json }}{% endif %}"
)
READINGS = {
    "fps": ("Frame rate", "fps", None),
    "dropped_frames": ("Dropped frames", None, None),
    "cpu_percent": ("CPU", "%", None),
    "temperature_c": ("Temperature", "°C", "temperature"),
    "disk_free_mb": ("Free disk space", "MB", "data_size"),
    "memory_mb": ("Memory", "MB", "data_size"),
    "refine_queue": ("Clips awaiting a verdict", None, None),
    "outbox": ("Waiting messages", None, None),
}
"""Fields of the status that become diagnostic sensors, each with its name, unit and device class."""


class _Announced(msgspec.Struct):
    components: Components


def _key(kind: str, name: str) -> str:
    """An id that Home Assistant accepts, whatever the name holds."""
    return f"{kind}_{zlib.crc32(name.encode(errors='replace')):08x}"


class Discovery:
    """Create it before the link starts. Any thread may call it."""

    def __init__(self, link: Link, settings: Settings) -> None:
        self._link = link
        self._enabled = settings.home_assistant.enabled
        self._id = _key("stillwatch", link.topic(""))
        self._topic = f"{settings.home_assistant.prefix}/device/{self._id}/config"
        self._lock = threading.Lock()
        self._settings = settings
        self._platforms: dict[str, str] = {}
        self._version = version("stillwatch")
        link.subscribe(self._topic, self._recall)
        if self._enabled:
            link.subscribe(f"{settings.home_assistant.prefix}/status", self._greet)
        self.show_settings(settings)

    def show_settings(self, settings: Settings) -> None:
        with self._lock:
            self._settings = settings
            self._announce()

    def _greet(self, message: MQTTMessage) -> None:
        if message.payload == b"online" and not message.retain:
            self._link.resend()

    def _recall(self, message: MQTTMessage) -> None:
        """What an earlier run announced, which may include zones that have been deleted since."""
        if not (message.retain and message.payload):
            return
        if not self._enabled:
            self._link.retain(self._topic, "")
            return
        try:
            earlier = msgspec.json.decode(message.payload, type=_Announced).components
        except msgspec.DecodeError:
            return
        with self._lock:
            self._platforms |= {key: c["platform"] for key, c in earlier.items() if {"platform", "unique_id"} <= set(c)}
            self._announce()

    def _announce(self) -> None:
        if not self._enabled:
            return
        present = self._controls() | self._places() | self._diagnostics()
        self._platforms |= {key: component["platform"] for key, component in present.items()}
        # Leaving an entity out does not remove it; naming only its platform does.
        removed = {key: {"platform": platform} for key, platform in self._platforms.items() if key not in present}
        config = {
            "device": {
                "identifiers": [self._id],
                "name": self._settings.camera.name,
                "model": "Stillwatch",
                "sw_version": self._version,
            },
            "origin": {"name": "Stillwatch", "sw_version": self._version},
            "availability_topic": self._link.topic("availability"),
            "qos": 1,
            "components": removed | {key: c | {"unique_id": f"{self._id}_{key}"} for key, c in present.items()},
        }
        self._link.retain(self._topic, msgspec.json.encode(config))

    def _controls(self) -> Components:
        topic = self._link.topic
        return {
            "motion": _entity("binary_sensor", "Motion", topic("motion"), device_class="motion"),
            "event": _entity("event", "Event", topic("events"), event_types=EVENT_TYPES, value_template=EVENT_TEMPLATE),
            "snapshot": _entity("image", "Snapshot", None, image_topic=topic("snapshot"), content_type="image/jpeg"),
            "armed": _entity("switch", "Armed", topic("armed"), command_topic=topic("armed/set"), icon="mdi:cctv"),
            "sensitivity": _entity(
                "number",
                "Sensitivity",
                topic("sensitivity"),
                command_topic=topic("sensitivity/set"),
                entity_category="config",
                min=0,
                max=1,
                step=0.01,
                mode="slider",
            ),
        }

    def _places(self) -> Components:
        components = {
            _key("zone", zone.name): _entity(
                "binary_sensor", zone.name, zone_topic(self._link, zone.name), device_class="occupancy"
            )
            for zone in self._settings.zones
        }
        for line in self._settings.lines:
            for direction in ("left", "right") if line.direction == "both" else (line.direction,):
                components[_key(f"line_{direction}", line.name)] = self._from_status(
                    "sensor",
                    f"{line.name} {direction}",
                    f"value_json.lines.get({_literal(line.name)}, {{}}).get('{direction}', 0)",
                    state_class="total_increasing",
                    icon=f"mdi:arrow-{direction}",
                )
        return components

    def _diagnostics(self) -> Components:
        components = {
            "tamper": self._from_status(
                "binary_sensor", "Tamper", "'ON' if value_json.tampered else 'OFF'", device_class="tamper"
            ),
            "camera_problem": self._from_status(
                "binary_sensor",
                "Camera problem",
                "'ON' if value_json.camera_state == 'lost' else 'OFF'",
                device_class="problem",
            ),
        }
        for field, (name, unit, device_class) in READINGS.items():
            components[field] = self._from_status(
                "sensor",
                name,
                f"value_json.{field}",
                entity_category="diagnostic",
                unit_of_measurement=unit,
                device_class=device_class,
                state_class="total_increasing" if field == "dropped_frames" else "measurement",
            )
        return components

    def _from_status(self, platform: str, name: str, expression: str, **options: Any) -> dict[str, Any]:
        template = f"{{{{ {expression} }}}}"
        return _entity(platform, name, self._link.topic("status"), value_template=template, **options)


def _literal(name: str) -> str:
    """A name as a string in a template, from which none of its characters can break out."""
    return "'" + "".join(c if c.isalnum() else f"\\U{ord(c):08x}" for c in name) + "'"


def _entity(platform: str, name: str, state_topic: str | None, **options: Any) -> dict[str, Any]:
    given = {"platform": platform, "name": name, "state_topic": state_topic, **options}
    return {key: value for key, value in given.items() if value is not None}
