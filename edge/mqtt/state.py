"""The retained topics that say what is so now, and the commands that change it."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from paho.mqtt.client import MQTTMessage

from edge.errors import Failure
from edge.mqtt.link import Link
from edge.names import escaped
from edge.settings import Settings

log = logging.getLogger(__name__)

SWITCH = {b"ON": True, b"OFF": False}


def zone_topic(link: Link, name: str) -> str:
    return link.topic(f"zone/{escaped(name)}")


def _switch(on: object) -> str:
    return "ON" if on else "OFF"


class StateTopics:
    def __init__(self, link: Link, change: Callable[[dict[str, Any]], object]) -> None:
        self._link = link
        self._change = change
        self._zone_topics: set[str] = set()
        link.subscribe(link.topic("armed/set"), self._set_armed)
        link.subscribe(link.topic("sensitivity/set"), self._set_sensitivity)
        link.subscribe(link.topic("zone/+"), self._remove_if_deleted)

    def show(self, settings: Settings, motion: bool, occupancy: Mapping[str, int]) -> None:
        self._link.retain(self._link.topic("armed"), _switch(settings.camera.armed))
        self._link.retain(self._link.topic("sensitivity"), f"{settings.detection.sensitivity:g}")
        self._link.retain(self._link.topic("motion"), _switch(motion))
        zones = {zone_topic(self._link, name): _switch(count) for name, count in occupancy.items()}
        deleted, self._zone_topics = self._zone_topics - zones.keys(), set(zones)
        for topic, payload in (zones | dict.fromkeys(deleted, "")).items():
            self._link.retain(topic, payload)

    def _remove_if_deleted(self, message: MQTTMessage) -> None:
        """A zone may have been deleted from the settings while the daemon was stopped."""
        if message.retain and message.payload and message.topic not in self._zone_topics:
            self._link.retain(message.topic, "")

    def _set_armed(self, message: MQTTMessage) -> None:
        self._obey(message, "ON or OFF", lambda text: {"camera": {"armed": SWITCH[text.upper()]}})

    def _set_sensitivity(self, message: MQTTMessage) -> None:
        self._obey(message, "a number from 0 to 1", lambda text: {"detection": {"sensitivity": float(text)}})

    def _obey(self, message: MQTTMessage, expected: str, parse: Callable[[bytes], dict[str, Any]]) -> None:
        if message.retain:  # an old command, replayed because we subscribed
            return
        try:
            self._change(parse(bytes(message.payload).strip()))
        except (KeyError, ValueError, Failure):
            log.warning("a command on %s was ignored; send %s", message.topic, expected)
