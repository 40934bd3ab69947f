"""Changes made on the web page or over MQTT, which are kept in the camera's state folder."""

from pathlib import Path

import msgspec

from edge.clips.files import write_durably
from edge.errors import UsageError
from edge.settings import Settings
from edge.settings.layers import Layer, Table, combine, merged

FILE_NAME = "changes.json"
FORMAT_VERSION = 1


class _Stored(msgspec.Struct):
    version: int
    changes: Table


def changed(settings: Settings, changes: Table) -> Settings:
    """`settings` with changes such as `{"detection": {"sensitivity": 0.7}}`, or a `UsageError` naming the bad key."""
    return combine([Layer("", msgspec.to_builtins(settings)), Layer("change", changes)])


def stored_layer(folder: Path) -> Layer:
    path = folder / FILE_NAME
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
    except (FileNotFoundError, NotADirectoryError):
        return Layer(str(path), {})
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged ({error}); repair it, or delete it to drop the changes") from None
    if stored.version > FORMAT_VERSION:
        raise UsageError(f"{path} was written by a newer Stillwatch; upgrade, or delete it to drop the changes")
    return Layer(str(path), stored.changes)


def store(folder: Path, changes: Table) -> None:
    """Add to the stored changes. A power cut leaves either the old file or the new."""
    stored = _Stored(FORMAT_VERSION, merged(stored_layer(folder).values, changes))
    write_durably(folder / FILE_NAME, msgspec.json.format(msgspec.json.encode(stored)))
