"""`stillwatch events`: the stored history."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from itertools import chain

import msgspec

from edge.settings import Settings
from edge.store.history import History, StoredEvent

BATCH = 1000
ROW = "{:19}  {:>8}  {:11}  {:9}  {:20}  {}"


def main(arguments: Namespace, settings: Settings) -> int:
    events = _matching(History(settings.state_folder), arguments)
    if (first := next(events, None)) is None:
        print(f"No such events in {settings.state_folder}", file=sys.stderr)
    elif arguments.json:
        sys.stdout.buffer.writelines(msgspec.json.encode(event) + b"\n" for event in chain([first], events))
    else:
        print(ROW.format("TIME", "LENGTH", "KIND", "VERDICT", "ZONES AND LINES", "CLIP OR REASON"))
        sys.stdout.writelines(_row(event) + "\n" for event in chain([first], events))
    return 0


def _matching(history: History, arguments: Namespace) -> Iterator[StoredEvent]:
    """With whole paths in place of file names."""
    filters = {name: getattr(arguments, name) for name in ("since", "until", "zone", "verdict")}
    left, before = arguments.limit, None
    while left and (batch := history.events(**filters, before=before, limit=min(left, BATCH))):
        for event in batch:
            files = {field: getattr(event, field) for field in ("clip", "snapshot", "cutout")}
            paths = {field: f"{history.clips}/{name}" for field, name in files.items() if name}
            yield msgspec.structs.replace(event, **paths)
        left, before = left - len(batch) if len(batch) == BATCH else 0, batch[-1].number


def _row(event: StoredEvent) -> str:
    row = ROW.format(
        f"{datetime.fromisoformat(event.time).astimezone():%Y-%m-%d %H:%M:%S}",
        "ongoing" if event.open else f"{event.duration_s:.1f} s",
        event.kind,
        event.verdict or "-",
        ", ".join(event.places) or "-",
        event.clip or event.reason,
    )
    return row if row.isprintable() else "".join(c if c.isprintable() else " " for c in row)  # names are only text
