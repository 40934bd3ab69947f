"""The thread that keeps the broker up to date: present state first, then the outbox in order."""

import logging
import math
import socket
import threading
import time
import zlib
from collections.abc import Callable

from paho.mqtt.client import MQTTMessage, topic_matches_sub

from edge.backoff import Backoff
from edge.mqtt.broker import CONNECT_S, Broker
from edge.mqtt.session import Receipt, Session
from edge.names import escaped
from edge.settings.device import Mqtt
from edge.store.outbox import DISK_PATIENCE_S, Outbox

log = logging.getLogger(__name__)

RECEIPT_S = 30.0
"""A broker that does not acknowledge a message in this time is reconnected."""
CLOSING_S = 5.0
"""At the end, delivery goes on until it has made no progress for this long."""
HOPELESS = ("Packet too large", "Payload format invalid")
"""Refusals of one message, which would otherwise hold up all later ones for ever."""

Listener = Callable[[MQTTMessage], None]


class Link:
    """Any thread may call it, and none waits for the broker. Topics are whole: see `topic`."""

    def __init__(self, broker: Broker, outbox: Outbox, settings: Mqtt, camera: str) -> None:
        self.connected = False
        self.problem: str | None = None
        self.status: Callable[[], bytes] = lambda: b""
        self._broker = broker
        self._outbox = outbox
        self._status_s = settings.status_s
        self._base = f"{settings.prefix}/{escaped(camera)}"
        # The same id after a restart makes the broker drop the old connection, and send its will, first.
        self._client_id = f"stillwatch{zlib.crc32(f'{socket.gethostname()}/{self._base}'.encode()):08x}"
        self._lock = threading.Lock()
        self._state: dict[str, bytes | str] = {}
        self._unsent: dict[str, bytes | str] = {}
        self._snapshot: Callable[[], bytes] | None = None
        self._listeners: list[tuple[str, Listener]] = []
        self._session: Session | None = None
        self._status_due_s = 0.0
        self._progress_s = 0.0
        self._tried = threading.Event()
        self._closing = threading.Event()
        self._hurry = False
        self.thread = threading.Thread(target=self._serve, name="mqtt", daemon=True)
        outbox.on_ready = self._wake

    def topic(self, suffix: str) -> str:
        return f"{self._base}/{suffix}"

    def subscribe(self, topic: str, listener: Listener) -> None:
        """Call before `start`. The listener runs on the link's thread."""
        self._listeners.append((topic, listener))

    def retain(self, topic: str, payload: bytes | str) -> None:
        """Keep this as the topic's retained message, on every connection. An empty payload removes it."""
        with self._lock:
            if payload and self._state.get(topic) == payload:
                return
            self._unsent[topic] = self._state[topic] = payload
            if not payload:
                del self._state[topic]
        self._wake()

    def resend(self) -> None:
        """Publish all retained state again."""
        with self._lock:
            self._unsent = self._state | self._unsent
        self.refresh_status()

    def refresh_status(self) -> None:
        self._status_due_s = 0.0
        self._wake()

    def show(self, jpeg: Callable[[], bytes]) -> None:
        """Publish a snapshot ahead of any message raised after this call. While offline, only the last is kept."""
        with self._lock:
            self._snapshot = jpeg
        self._wake()

    def start(self, *, wait: bool) -> None:
        """With `wait`, give the first attempt to connect its time."""
        self.thread.start()
        if wait:
            self._tried.wait(CONNECT_S)

    def close(self, *, hurry: bool) -> None:
        """Deliver what the broker will take; in a hurry, only for a few seconds."""
        self._progress_s, self._hurry = time.monotonic(), hurry
        self._closing.set()
        self.refresh_status()
        while self.thread.is_alive() and time.monotonic() < self._progress_s + 2 * CLOSING_S:
            self.thread.join(0.5)

    def _wake(self) -> None:
        if session := self._session:
            session.notes.put(None)

    def _serve(self) -> None:
        backoff = Backoff()
        while True:
            last_attempt = self._closing.is_set()
            session = Session(self._broker, self._client_id, self.topic("availability"))
            try:
                session.open()
                self._converse(session)
                return
            except OSError as error:
                self._report(f"the broker at {self._broker.name} is unavailable ({error.strerror or error})")
            finally:
                self.connected, self._session = False, None
                self._tried.set()
                session.close()
            if last_attempt:
                return
            self._closing.wait(backoff.next_s())

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s; messages wait in the outbox; check the broker and the mqtt settings", problem)
        self.problem = problem

    def _converse(self, session: Session) -> None:
        """Returns when closing, and raises `OSError` when the connection fails."""
        log.info("connected to the broker at %s", self._broker.name)
        self._session, self.connected, self.problem = session, True, None
        for topic, _ in self._listeners:
            session.subscribe(topic)
        self.resend()
        self._send_state(session)
        session.publish(self.topic("availability"), "online", retain=True)
        self._tried.set()
        refusals = Backoff()
        # One message at a time, so that a refused one cannot be overtaken.
        awaited: tuple[int, int] | None = None
        sent_s, retry_s = 0.0, -math.inf
        while True:
            closing, now_s = self._closing.is_set(), time.monotonic()
            due = self._outbox.next() if awaited is None and now_s >= retry_s else None
            self._send_state(session)
            if due:
                awaited, sent_s = (session.publish(self.topic("events"), due[1]), due[0]), now_s
            elif awaited and now_s > sent_s + RECEIPT_S:
                raise TimeoutError("it does not acknowledge messages")
            if closing and (not self._outbox or now_s < retry_s or now_s > self._progress_s + CLOSING_S):
                return
            note = session.next_note(DISK_PATIENCE_S / 2 if self._outbox else self._status_due_s - now_s)
            if isinstance(note, MQTTMessage):
                self._dispatch(note)
            elif isinstance(note, Receipt) and awaited and note.mid == awaited[0]:
                if not self._settle(awaited[1], note):
                    retry_s = time.monotonic() + refusals.next_s()
                awaited = None
            elif isinstance(note, Receipt) and note.reason.is_failure and not self.problem:
                log.warning("the broker refused a snapshot or state (%s); check its access rules", note.reason)

    def _settle(self, seq: int, receipt: Receipt) -> bool:
        """Whether the message is done with."""
        if str(receipt.reason) in HOPELESS:
            log.error("the broker refused a message (%s), which was dropped; raise its size limit", receipt.reason)
        elif receipt.reason.is_failure:
            self._report(f"the broker refuses {self.topic('events')} ({receipt.reason})")
            return False
        self.problem = None
        self._outbox.delivered(seq)
        if not self._hurry:
            self._progress_s = time.monotonic()
        return True

    def _send_state(self, session: Session) -> None:
        with self._lock:
            unsent, self._unsent = self._unsent, {}
            snapshot, self._snapshot = self._snapshot, None
        if snapshot:
            session.publish(self.topic("snapshot"), snapshot())
        for topic, payload in unsent.items():
            session.publish(topic, payload, retain=True)
        if time.monotonic() >= self._status_due_s:
            self._status_due_s = time.monotonic() + self._status_s
            session.publish(self.topic("status"), self.status(), retain=True)

    def _dispatch(self, message: MQTTMessage) -> None:
        for topic, listener in self._listeners:
            if topic_matches_sub(topic, message.topic):
                listener(message)
