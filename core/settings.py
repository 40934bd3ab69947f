"""What users can tune in detection, in seconds and fractions of the frame."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

MAX_SHAPES = 64
MAX_CORNERS = 256

Fraction = Annotated[float, Meta(ge=0, le=1)]
Point = tuple[Fraction, Fraction]
Name = Annotated[str, Meta(min_length=1, max_length=64, description="Shown in messages and on the web page.")]
Outline = Annotated[
    tuple[Point, ...],
    Meta(
        min_length=3, max_length=MAX_CORNERS, description="Corners as [x, y]; [0, 0] is top left, [1, 1] bottom right."
    ),
]


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A table of the settings file."""


class Detection(Section, frozen=True, kw_only=True):
    sensitivity: Annotated[
        float, Meta(ge=0, le=1, description="Higher alerts on fainter, smaller and briefer movement.")
    ] = 0.5
    min_size: Annotated[
        float, Meta(ge=0, le=1, description="Objects whose box covers less of the frame's area raise no alert.")
    ] = 0.0
    max_size: Annotated[
        float, Meta(gt=0, le=1, description="Objects whose box covers more of the frame's area raise no alert.")
    ] = 1.0
    stationary_s: Annotated[
        float, Meta(ge=1, le=3600, description="An object that rests this long is reported as stationary.")
    ] = 10.0
    absorb_s: Annotated[
        float, Meta(ge=1, le=86400, description="An object that rests this long becomes part of the background.")
    ] = 300.0
    quiet_s: Annotated[float, Meta(ge=0.5, le=600, description="An event ends after this long without activity.")] = 3.0
    max_event_s: Annotated[
        float, Meta(ge=5, le=3600, description="Longer activity is cut into events of this length.")
    ] = 120.0
    update_s: Annotated[float, Meta(ge=0.1, le=3600, description="Time between update messages during an event.")] = 2.0
    tamper: Annotated[bool, Meta(description="Report a camera that is covered, turned or defocused.")] = True

    def __post_init__(self) -> None:
        if self.min_size >= self.max_size:
            raise ValueError("min_size must be less than max_size")


class Area(Section, frozen=True, kw_only=True):
    """A polygon. An object is inside when the middle of its lower edge is."""

    name: Name
    points: Outline


class Line(Section, frozen=True, kw_only=True):
    name: Name
    start: Annotated[Point, Meta(description="One end, as [x, y].")]
    end: Annotated[Point, Meta(description="The other end, as [x, y].")]
    direction: Annotated[
        Literal["both", "left", "right"],
        Meta(description="Which crossings count: towards the left or right of someone who walks from start to end."),
    ] = "both"

    def __post_init__(self) -> None:
        if self.start == self.end:
            raise ValueError("start and end must differ")


class PipelineSettings(Section, frozen=True, kw_only=True):
    detection: Detection = field(default_factory=Detection)
    zones: Annotated[
        tuple[Area, ...], Meta(max_length=MAX_SHAPES, description="Areas that report entries, exits and occupancy.")
    ] = ()
    lines: Annotated[tuple[Line, ...], Meta(max_length=MAX_SHAPES, description="Lines that count crossings.")] = ()
    ignore: Annotated[
        tuple[Area, ...], Meta(max_length=MAX_SHAPES, description="Areas in which nothing raises an alert.")
    ] = ()

    def __post_init__(self) -> None:
        for kind in ("zones", "lines", "ignore"):
            names = [shape.name for shape in getattr(self, kind)]
            if repeated := {name for name in names if names.count(name) > 1}:
                raise ValueError(f"{kind}: the name {min(repeated)!r} is used twice")
