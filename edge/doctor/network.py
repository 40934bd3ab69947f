"""The broker and the web page."""

import http.client
import queue
import secrets
import ssl
import time
from contextlib import closing
from typing import Any

import msgspec

from edge.daemon.folder import in_use
from edge.daemon.status import Status
from edge.doctor import Finding
from edge.mqtt.broker import CONNECT_S, Broker
from edge.names import escaped
from edge.settings import Settings
from edge.web.access import TOKEN_FILE, needs_token, read_token
from edge.web.address import last_port, link

UNSPECIFIED = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class _Answer(msgspec.Struct):
    status: Status


def check_broker(settings: Settings) -> Finding:
    """Connects, subscribes, publishes and receives, on a topic that nothing else uses."""
    if not settings.mqtt.url:
        return Finding("skip", "none is set, so events are only stored and printed; set mqtt.url to publish them")
    broker, word = Broker(settings.mqtt), secrets.token_hex(6)
    base = f"{settings.mqtt.prefix}/{escaped(settings.camera.name)}"
    topic, rules = f"{base}/doctor", f"let this user read and write {base}/# in the broker's access rules"
    findings: queue.SimpleQueue[Finding] = queue.SimpleQueue()
    silence = Finding(
        "FAIL", f"{broker.name} does not answer as a broker", "check the port, and mqtt:// against mqtts://"
    )
    began_s = time.monotonic()

    def connected(client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        nonlocal silence
        if reason.is_failure:
            fix = 'set mqtt.protocol = "3.1.1"' if "protocol" in str(reason) else "check mqtt.username and the password"
            findings.put(Finding("FAIL", f"{broker.name} refused the login ({reason})", fix))
        else:
            silence = Finding("FAIL", f"a message sent to {topic} did not come back", rules)
            client.subscribe(topic, qos=1)

    def published(_client: Any, _data: Any, _mid: int, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            findings.put(Finding("FAIL", f"{broker.name} refused a message to {topic} ({reason})", rules))

    def received(_client: Any, _data: Any, message: Any) -> None:
        if message.payload == word.encode():
            took_ms = 1000 * (time.monotonic() - began_s)
            findings.put(Finding("ok", f"connected to {broker.name}, published and received in {took_ms:.0f} ms"))

    client: Any = broker.client(f"stillwatch{word}")
    client.on_connect, client.on_publish, client.on_message = connected, published, received
    client.on_subscribe = lambda *_: client.publish(topic, word, qos=1)
    try:
        broker.connect(client)
        client.loop_start()
        return findings.get(timeout=CONNECT_S)
    except queue.Empty:
        return silence
    except ssl.SSLError as error:
        fix = "check that the port speaks TLS, that mqtt.ca_file signed its certificate, and the host's name in it"
        return Finding("FAIL", f"TLS with {broker.name} failed ({error.reason})", fix)
    except OSError as error:
        fix = "check mqtt.url, and that the broker runs and listens on that address"
        return Finding("FAIL", f"{broker.name} cannot be reached ({error.strerror or error})", fix)
    finally:
        client.disconnect()
        client.loop_stop()


def daemon_status(settings: Settings) -> Status | None:
    """Asks this camera's running daemon, through its page."""
    folder, host = settings.state_folder, settings.web.address[0]
    if not (port := last_port(folder)):
        return None
    try:
        with closing(http.client.HTTPConnection(UNSPECIFIED.get(host, host), port, timeout=CONNECT_S)) as page:
            page.request("GET", "/api/state", headers={"Authorization": f"Bearer {read_token(folder)}"})
            return msgspec.json.decode(page.getresponse().read(), type=_Answer).status
    except (OSError, ValueError, http.client.HTTPException, msgspec.DecodeError):
        return None


def check_page(settings: Settings) -> Finding:
    web, folder = settings.web, settings.state_folder
    if not web.enabled:
        return Finding("skip", "web.enabled is false")
    if not in_use(folder):
        return Finding("skip", "the daemon is not running; `stillwatch run` serves the page")
    port = last_port(folder)
    if port is None or daemon_status(settings) is None:
        return Finding("warn", "it does not answer", f"wait for the start, or read the log and check {TOKEN_FILE}")
    if needs_token(web):
        return Finding("ok", link(web, port, read_token(folder)))
    return Finding("ok", f'{link(web, port)} (for a phone, set web.listen = "0.0.0.0")')
