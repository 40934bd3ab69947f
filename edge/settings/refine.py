"""What users can tune in the second look that every clip gets."""

from typing import Annotated

from msgspec import Meta

from core.settings import Section


class Refine(Section, frozen=True, kw_only=True):
    enabled: Annotated[
        bool, Meta(description="Re-examine each clip when the device is idle and publish a verdict.")
    ] = True
    max_temperature_c: Annotated[
        float, Meta(ge=30, le=120, description="The refiner pauses while the processor is hotter than this.")
    ] = 75.0
    min_free_memory_mb: Annotated[
        int, Meta(ge=0, le=65536, description="The refiner waits while it would leave less memory than this available.")
    ] = 40
    max_backlog: Annotated[
        int, Meta(ge=1, le=10000, description="When more clips than this are waiting, the oldest are skipped.")
    ] = 20
    max_clip_s: Annotated[float, Meta(ge=5, le=3600, description="At most this much of each clip is examined.")] = 60.0
