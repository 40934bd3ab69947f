"""Every message on the `events` topic, and how detections become messages."""

import secrets
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from core.results import Box, Ellipse, Event, Track

DECIMALS = 4
REMEMBERED_EVENTS = 1000


class Object(Struct, frozen=True, gc=False):
    """Something that moves. Positions are fractions of the frame, from its top left corner."""

    id: Annotated[int, Meta(description="Stays the same while the object is followed.")]
    box: Annotated[Box, Meta(description="Left, top, width and height.")]
    ellipse: Annotated[
        Ellipse,
        Meta(description="Centre x and y, both semi-axes as fractions of the width, and degrees clockwise."),
    ]
    velocity: Annotated[tuple[float, float], Meta(description="Fractions of the frame a second.")]


class Message(Struct, frozen=True, kw_only=True, tag_field="type"):
    schema: Literal[1] = 1
    camera: str
    id: Annotated[str, Meta(description="Shared by all messages of one event.")]
    seq: Annotated[int, Meta(description="Rises with every message, with gaps. A repeat is a duplicate.")]
    time: Annotated[str, Meta(description="When it happened.", extra_json_schema={"format": "date-time"})]
    delay_s: Annotated[float, Meta(description="How long the message waited to be sent.")] = 0.0
    offset_s: Annotated[float, Meta(description="From a file: the video time of the frame.")] | UnsetType = UNSET

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class Activity(Message, frozen=True, kw_only=True):
    objects: tuple[Object, ...] = ()
    reason: Annotated[str, Meta(description="Why the message was raised.")] = ""


class Start(Activity, frozen=True, tag="start"):
    """A spell of activity began."""


class Update(Activity, frozen=True, tag="update"):
    """The activity goes on."""


class End(Activity, frozen=True, kw_only=True, tag="end"):
    """The activity is over."""

    duration_s: Annotated[float, Meta(description="Time since the start message.")] = 0.0


class Stationary(Activity, frozen=True, tag="stationary"):
    """An object came to rest."""


class ZoneChange(Activity, frozen=True, kw_only=True):
    zone: str
    count: Annotated[int, Meta(description="Objects now in the zone.")]


class ZoneEnter(ZoneChange, frozen=True, tag="zone_enter"):
    """An object entered a zone."""


class ZoneExit(ZoneChange, frozen=True, tag="zone_exit"):
    """An object left a zone."""


class LineCross(Activity, frozen=True, kw_only=True, tag="line_cross"):
    """An object crossed a line."""

    line: str
    direction: Annotated[Literal["left", "right"], Meta(description="As seen from the line's start, facing its end.")]
    count: Annotated[int, Meta(description="Crossings in this direction since detection started.")]


class Tamper(Message, frozen=True, kw_only=True, tag="tamper"):
    """The camera was interfered with, or is clear again."""

    state: Literal["covered", "turned", "defocused", "clear"]
    reason: str = ""


class Clip(Message, frozen=True, kw_only=True, tag="clip"):
    """The event's recording is complete."""

    path: Annotated[str, Meta(description="The MP4 file on the device.")]
    snapshot: Annotated[str | None, Meta(description="The JPEG of the best moment on the device.")] = None
    duration_s: float
    pre_roll_s: Annotated[
        float | None, Meta(description="Time into the clip of the first sighting; null after a crash.")
    ] = None
    recovered: Annotated[bool, Meta(description="A crash or a failing disk cut the clip short.")] = False


class RefinedBox(Struct, frozen=True, gc=False):
    time_s: Annotated[float, Meta(description="Time into the clip.")]
    box: Annotated[Box, Meta(description="Left, top, width and height, as fractions of the frame.")]


class Verdict(Message, frozen=True, kw_only=True, tag="verdict"):
    """A second opinion on the event's clip."""

    verdict: Literal["confirmed", "rejected", "unsure"]
    reason: str
    boxes: tuple[RefinedBox, ...] = ()
    cutout: Annotated[str | None, Meta(description="The picture of the subject, cut out, on the device.")] = None


class CameraLost(Message, frozen=True, kw_only=True, tag="camera_lost"):
    """The camera gives no usable picture."""

    reason: str


class CameraBack(Message, frozen=True, tag="camera_back"):
    """The camera works again."""


AnyMessage = (
    Start
    | Update
    | End
    | Stationary
    | ZoneEnter
    | ZoneExit
    | LineCross
    | Tamper
    | Clip
    | Verdict
    | CameraLost
    | CameraBack
)
Kind = TypeVar("Kind", bound=Message)

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(AnyMessage).decode


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new_event_id() -> str:
    return secrets.token_hex(8)


def _object(track: Track) -> Object:
    shapes: list[Any] = [
        tuple(round(float(value), DECIMALS) for value in values)
        for values in (track.box, track.ellipse, track.velocity)
    ]
    return Object(int(track.id), *shapes)


class Composer:
    """Gives one camera's messages their ids, numbers and times."""

    def __init__(self, camera: str, *, first_seq: int = 1, from_file: bool = True) -> None:
        self.from_file = from_file
        self._camera = camera
        self._seq = count(first_seq)
        self._spell_id = new_event_id()
        self._started_s = 0.0
        self._offsets: dict[str, float] = {}
        self._tamper_id = new_event_id()

    def compose(
        self, kind: type[Kind], event_id: str, time_s: float | None = None, *, age_s: float = 0.0, **fields: Any
    ) -> Kind:
        """A message about what happened `age_s` ago. Without a frame's `time_s`, it takes its event's last."""
        if self.from_file:
            time_s = self._offsets.get(event_id) if time_s is None else time_s
            if time_s is not None:
                fields["offset_s"] = self._offsets[event_id] = round(float(time_s), 3)
            if len(self._offsets) > REMEMBERED_EVENTS:
                del self._offsets[next(iter(self._offsets))]
        time = rfc3339(datetime.now(UTC) - timedelta(seconds=age_s))
        return kind(camera=self._camera, id=event_id, seq=next(self._seq), time=time, **fields)

    def from_event(self, event: Event) -> Message:
        if event.type == "tamper":
            tamper = self.compose(Tamper, self._tamper_id, event.time_s, state=event.state, reason=event.reason)
            if event.state == "clear":
                self._tamper_id = new_event_id()
            return tamper
        kind: type[Activity]
        fields: dict[str, Any] = {}
        match event.type:
            case "start":
                kind, self._spell_id, self._started_s = Start, new_event_id(), event.time_s
            case "end":
                kind, fields = End, {"duration_s": round(float(event.time_s - self._started_s), 3)}
            case "zone_enter" | "zone_exit":
                kind = ZoneEnter if event.type == "zone_enter" else ZoneExit
                fields = {"zone": event.name, "count": event.count}
            case "line_cross":
                kind, fields = LineCross, {"line": event.name, "direction": event.direction, "count": event.count}
            case "stationary":
                kind = Stationary
            case "update":
                kind = Update
        objects = tuple(map(_object, event.objects))
        return self.compose(kind, self._spell_id, event.time_s, objects=objects, reason=event.reason, **fields)
