"""Pure computation: frames in; masks, tracks and events out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from core.pipeline import Pipeline

__all__ = ["Pipeline"]


def __getattr__(name: str) -> Any:
    # Importing Numba takes half a second, which commands that only read settings should not pay.
    if name == "Pipeline":
        return import_module("core.pipeline").Pipeline
    raise AttributeError(f"module 'core' has no attribute {name!r}")
