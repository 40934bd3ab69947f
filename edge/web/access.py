"""Who may use the page. On loopback, anyone on the device; otherwise only whoever holds the token."""

import hashlib
import hmac
import secrets
import socket
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from edge.clips.files import draft_of, promote_draft
from edge.settings.front_ends import Web
from edge.web.address import local_name

TOKEN_FILE = "web-token"
TOKEN_BYTES = 24


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def needs_token(web: Web) -> bool:
    """A reverse proxy opens a loopback page to others just as a public address does."""
    return bool(web.hosts) or not is_loopback(web.address[0])


def read_token(folder: Path) -> str:
    try:
        return (folder / TOKEN_FILE).read_text("utf-8-sig", "replace").strip()
    except FileNotFoundError:
        return ""


def _make_token(folder: Path) -> str:
    path, token = folder / TOKEN_FILE, secrets.token_urlsafe(TOKEN_BYTES)
    draft_of(path).touch(0o600)
    draft_of(path).write_text(f"{token}\n")
    promote_draft(path)
    return token


class Access:
    def __init__(self, web: Web, folder: Path) -> None:
        self.token = (read_token(folder) or _make_token(folder)) if needs_token(web) else None
        # Browsers share cookies between ports, so two cameras on one device need different names.
        self.cookie = f"stillwatch-{hashlib.sha256(str(self.token).encode()).hexdigest()[:8]}"
        self._proxies = {_host_of(host) for host in web.hosts}
        self._names = {web.address[0], socket.gethostname().lower(), local_name(), *self._proxies}

    def knows_host(self, header: str) -> bool:
        """A foreign name means that someone has pointed their own domain at this device."""
        host = _host_of(header)
        if not host or is_loopback(host):
            return bool(host)
        return self.token is not None and (host in self._names or _is_own_address(host))

    def knows_origin(self, origin: str, host_header: str) -> bool:
        scheme, _, authority = origin.partition("://")
        return authority.lower() == host_header.lower() or (scheme == "https" and authority in self._proxies)

    def accepts(self, token: str | None) -> bool:
        return self.token is None or hmac.compare_digest(self.token.encode(), (token or "").encode(errors="replace"))


def _host_of(authority: str) -> str:
    try:
        return "" if "@" in authority else urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _is_own_address(host: str) -> bool:
    try:
        family = socket.AF_INET if ip_address(host).version == 4 else socket.AF_INET6
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.bind((host, 0))  # only an address of this device can be bound
    except (ValueError, OSError):
        return False
    return True
