"""What the daemon and its refiner process tell each other."""

from typing import Literal

from msgspec import Struct

from core.settings import Area
from edge.messages import RefinedBox


class Order(Struct, frozen=True):
    clip: str
    max_clip_s: float
    ignore: tuple[Area, ...]


class Opinion(Struct, frozen=True):
    verdict: Literal["confirmed", "rejected", "unsure"]
    reason: str
    boxes: tuple[RefinedBox, ...] = ()
    cutout_png: bytes | None = None
