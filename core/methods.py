"""Switches for measuring what each part of the detector is worth. They are not settings."""

from typing import NamedTuple


class Methods(NamedTuple):
    adaptive_rate: bool = True
    shadows: bool = True
    shadow_adaptation: bool = True
    light: bool = True
    noise: bool = True
    shake: bool = True
    outlines: bool = True
    sway: bool = True
    clutter: bool = True
    holding: bool = True
    filling: bool = True
