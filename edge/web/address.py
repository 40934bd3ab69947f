"""Which port the page takes, and the link that opens it."""

import errno
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import quote

from edge.settings.front_ends import FIRST_WEB_PORT, Web

PORT_FILE = "web-port"
PORTS_TRIED = 100
LAST_PORT = 65535


def last_port(folder: Path) -> int | None:
    """Where this camera's page listens, or listened last."""
    with suppress(OSError, ValueError):
        if 0 < (port := int((folder / PORT_FILE).read_text())) <= LAST_PORT:
            return port
    return None


def listen(web: Web, folder: Path) -> socket.socket:
    """Unless a port is named, a camera returns to its last one, so that bookmarks survive a reboot."""
    host, named = web.address
    first, last = FIRST_WEB_PORT if named is None else named, last_port(folder)
    ports = [*range(first, min(first + PORTS_TRIED, LAST_PORT + 1))]
    if named is None and last in ports:
        ports.insert(0, last)
    for port in ports:
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                continue
            raise
        if (taken := listener.getsockname()[1]) != last:
            with suppress(OSError):
                (folder / PORT_FILE).write_text(f"{taken}\n")
        return listener
    raise OSError(errno.EADDRINUSE, f"ports {first} to {ports[-1]} are all in use")


def local_name() -> str:
    """The name under which multicast DNS, which Raspberry Pi OS runs, announces this device."""
    return socket.gethostname().lower().partition(".")[0] + ".local"


def link(web: Web, port: int, token: str | None = None) -> str:
    host = web.address[0]
    with suppress(ValueError):
        if ip_address(host).is_unspecified:
            host = local_name()
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/{f'?token={quote(token)}' if token else ''}"
