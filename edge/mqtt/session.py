"""One connection to the broker. Paho's thread only leaves notes, which the link's thread then reads."""

import queue
import time
from contextlib import suppress
from typing import Any, NamedTuple

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from edge.mqtt.broker import CONNECT_S, Broker

GOODBYE_S = 2.0


class Accepted(NamedTuple):
    reason: ReasonCode


class Receipt(NamedTuple):
    mid: int
    reason: ReasonCode


class Closed(NamedTuple):
    reason: ReasonCode


Note = Accepted | Receipt | Closed | MQTTMessage | None
"""None only wakes the reader."""


class Session:
    def __init__(self, broker: Broker, client_id: str, availability_topic: str) -> None:
        self.notes: queue.SimpleQueue[Note] = queue.SimpleQueue()
        self._broker = broker
        self._availability_topic = availability_topic
        self._accepted = False
        put = self.notes.put
        client: Any = broker.client(client_id)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: put(Accepted(reason))
        client.on_publish = lambda _client, _data, mid, reason, _properties: put(Receipt(mid, reason))
        client.on_disconnect = lambda _client, _data, _flags, reason, _properties: put(Closed(reason))
        client.on_message = lambda _client, _data, message: put(message)
        client.will_set(availability_topic, "offline", qos=1, retain=True)
        self._client = client

    def open(self) -> None:
        """Raises `OSError` unless the broker accepts the login."""
        self._broker.connect(self._client)
        self._client.loop_start()
        deadline_s = time.monotonic() + CONNECT_S
        while (left_s := deadline_s - time.monotonic()) > 0:
            match self.next_note(left_s):
                case Accepted(reason) if reason == "Unsupported protocol version":
                    raise ConnectionError("it speaks another MQTT version; change mqtt.protocol")
                case Accepted(reason) if reason.is_failure:
                    raise ConnectionError(f"it refused the login: {reason}")
                case Accepted():
                    self._accepted = True
                    return
        raise TimeoutError("it does not answer")

    def next_note(self, timeout_s: float) -> Note:
        """Raises `ConnectionError` once the connection has ended."""
        try:
            note = self.notes.get(timeout=max(0.0, timeout_s))
        except queue.Empty:
            return None
        if isinstance(note, Closed):
            self._accepted = False
            raise ConnectionError("the connection was closed")
        return note

    def publish(self, topic: str, payload: bytes | str, *, retain: bool = False) -> int:
        """Returns the number that its `Receipt` will carry."""
        return int(self._client.publish(topic, payload, qos=1, retain=retain).mid)

    def subscribe(self, topic: str) -> None:
        self._client.subscribe(topic, qos=1)

    def close(self) -> None:
        if self._accepted:  # a clean disconnection suppresses the will
            with suppress(RuntimeError, ValueError):
                goodbye = self._client.publish(self._availability_topic, "offline", qos=1, retain=True)
                goodbye.wait_for_publish(GOODBYE_S)
        self._client.disconnect()
        self._client.loop_stop()
