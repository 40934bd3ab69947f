"""What users can tune in the web page and in Home Assistant discovery."""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta

from core.settings import Section

FIRST_WEB_PORT = 8765


class Web(Section, frozen=True, kw_only=True):
    enabled: Annotated[bool, Meta(description="Serve the web page.")] = True
    listen: Annotated[
        str,
        Meta(
            description="HOST[:PORT] of the page; 0.0.0.0 opens it to the network, behind a token. "
            f"Without a port, the first free one from {FIRST_WEB_PORT} is taken and kept."
        ),
    ] = "127.0.0.1"
    hosts: Annotated[
        tuple[str, ...],
        Meta(max_length=16, description="Further host names that lead to the page, such as a reverse proxy's."),
    ] = ()

    @property
    def address(self) -> tuple[str, int | None]:
        try:
            parts = urlsplit(f"//{self.listen}")
            if parts.hostname and parts.netloc == self.listen and "@" not in self.listen:
                return parts.hostname, parts.port
        except ValueError:
            pass
        raise ValueError(f"listen must be HOST:PORT, such as 127.0.0.1:{FIRST_WEB_PORT}")

    def __post_init__(self) -> None:
        _ = self.address


class HomeAssistant(Section, frozen=True, kw_only=True):
    enabled: Annotated[bool, Meta(description="Announce the camera and its entities to Home Assistant.")] = True
    prefix: Annotated[
        str, Meta(pattern=r"^[\w-]+(/[\w-]+)*\Z", max_length=128, description="Home Assistant's discovery prefix.")
    ] = "homeassistant"
