"""Where the broker is and how to log in to it."""

import os
import socket
import ssl
from pathlib import Path
from urllib.parse import unquote, urlsplit

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from edge.errors import UsageError
from edge.names import without_secrets
from edge.settings.device import Mqtt

PORTS = {"mqtt": 1883, "mqtts": 8883}
CREDENTIAL = "mqtt-password"
CONNECT_S = 5.0
KEEPALIVE_S = 30


class Broker:
    """Raises `UsageError` for settings that can never work."""

    def __init__(self, settings: Mqtt) -> None:
        try:
            url = urlsplit(settings.url)
            self.host, self.port = url.hostname or "", url.port or PORTS[url.scheme]
            usable = (
                self.host.encode("idna")
                and url.scheme in PORTS
                and not (url.path.strip("/") or url.query or url.fragment)
            )
        except (ValueError, KeyError):
            usable = False
        if not usable:
            raise UsageError(
                f"{without_secrets(settings.url)} is not a broker's URL; write mqtt://HOST[:PORT] or "
                "mqtts://HOST[:PORT], and percent-encode any / ? or # in a password"
            )
        self.name = f"{self.host}:{self.port}"
        self._protocol = paho.MQTTv5 if settings.protocol == "5" else paho.MQTTv311
        self._username = unquote(url.username or "") or settings.username
        self._password = unquote(url.password or "") or settings.password or _stored_password(settings)
        if self._password and not self._username:
            raise UsageError("the broker has a password but no user; set mqtt.username")
        if url.scheme == "mqtt" and (settings.ca_file or settings.cert_file or settings.key_file):
            raise UsageError("certificates are set, but mqtt:// is not encrypted; write mqtts://")
        self._tls = _tls(settings) if url.scheme == "mqtts" else None

    def client(self, client_id: str) -> paho.Client:
        """A client for one connection. It never reconnects: paho would replay stale state after fresh."""
        client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=self._protocol, reconnect_on_failure=False
        )
        client.connect_timeout = CONNECT_S
        if self._username:
            client.username_pw_set(self._username, self._password or None)
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    def connect(self, client: paho.Client) -> None:
        """Raises `OSError`. Whether the broker accepts the login is reported to `on_connect`."""
        client.connect(self.host, self.port, KEEPALIVE_S)
        if isinstance(connection := client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


def _stored_password(settings: Mqtt) -> str:
    if settings.password_file:
        path = Path(settings.password_file).expanduser()
    elif not (folder := os.environ.get("CREDENTIALS_DIRECTORY")) or not (path := Path(folder, CREDENTIAL)).exists():
        return ""
    try:
        return path.read_text("utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}); check mqtt.password_file") from None
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text; save the password again") from None


def _tls(settings: Mqtt) -> ssl.SSLContext:
    key = "mqtt.ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file or None)
        if settings.cert_file or settings.key_file:
            key = "mqtt.cert_file or mqtt.key_file"
            context.load_cert_chain(settings.cert_file, settings.key_file or None, password="")
    except OSError as error:
        raise UsageError(f"{key} cannot be used ({error.strerror}); give a readable, unencrypted PEM file") from None
    return context
