"""Reads settings from their layers: defaults, the file, changes made while running, and the command line."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from edge.errors import UsageError
from edge.settings import Settings
from edge.settings.declared import check_keys, declaration, declarations

Table = dict[str, Any]

MAX_FILE_BYTES = 4_000_000
PLAIN_WORDS = {
    "`float`": "a number",
    "`int`": "a whole number",
    "`str`": "text",
    "`str | null`": "text",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
    "Object missing required field": "missing",
    "Invalid enum value": "cannot be",
    "Expected": "expected",
}


class Layer(NamedTuple):
    origin: str
    values: Table

    def dotted_keys(self) -> set[str]:
        """The dotted keys that it gives values to."""

        def walk(table: Table, prefix: str) -> Iterator[str]:
            for name, value in table.items():
                yield from walk(value, f"{prefix}{name}.") if isinstance(value, dict) else [prefix + name]

        return set(walk(self.values, ""))


def merged(lower: Table, upper: Table) -> Table:
    """Tables are joined key by key. Anything else, a list of zones included, is replaced whole."""
    return lower | {
        key: merged(lower[key], value) if isinstance(value, dict) and isinstance(lower.get(key), dict) else value
        for key, value in upper.items()
    }


def origin(key: str, layers: Sequence[Layer]) -> str | None:
    """Which layer has the last word on a dotted key, or on anything under it."""
    setting = (
        layer for layer in reversed(layers) if any(f"{given}.".startswith(f"{key}.") for given in layer.dotted_keys())
    )
    return next((layer.origin for layer in setting), None)


def combine(layers: Sequence[Layer]) -> Settings:
    """The validated settings, with later layers overriding earlier ones."""
    for layer in layers:
        try:
            check_keys(layer.values)
        except UsageError as error:
            raise UsageError(f"{layer.origin}: {error}") from None
    values: Table = reduce(merged, (layer.values for layer in layers), {})
    try:
        return msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        raise UsageError(_explain(str(error), layers)) from None


def _explain(message: str, layers: Sequence[Layer]) -> str:
    problem, _, place = message.partition(" - at `$.")
    key = place.rstrip("`")
    for jargon, words in PLAIN_WORDS.items():
        problem = problem.replace(jargon, words)
    declared = declarations().get(re.sub(r"\[\d+\]", "", key))
    if declared and isinstance(declared.kind, inspect.LiteralType):
        problem += f"; choose from {', '.join(map(repr, declared.kind.values))}"
    elif declared and "regex" in problem:
        problem = f"not allowed. {declared.description}"
    return ": ".join(filter(None, (origin(key.partition("[")[0], layers), key, problem)))


def file_layer(path: Path) -> Layer:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    if len(text) > MAX_FILE_BYTES:
        raise UsageError(f"{path} is larger than {MAX_FILE_BYTES // 10**6} MB, so it is no settings file")
    try:
        return Layer(str(path), tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: {_key_at_fault(text, str(error))}not valid TOML: {error}") from None


def _key_at_fault(text: str, complaint: str) -> str:
    """The last key that begins on or before the line complained of. Never its value, which may be a password."""
    line = re.search(r"at line (\d+)", complaint)
    table = key = ""
    for row in text.split("\n")[: int(line[1]) if line else None]:
        if found := re.match(r"\s*\[+([a-zA-Z_][\w.]*)", row):
            table, key = found[1], ""
        elif found := re.match(r"\s*([\w.-]+)\s*[=:]", row):
            key = found[1]
    return f"{table}.{key}".strip(".") + ": " if table or key else ""


def command_line_layer(assignments: Iterable[str]) -> Layer:
    """From `SECTION.KEY=VALUE` texts. Text needs no quotes; anything else is written as in TOML."""
    values: Table = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError("--set takes SECTION.KEY=VALUE, such as detection.sensitivity=0.7")
        key = key.strip()
        value = _parse(key, text)
        for name in reversed(key.split(".")):
            value = {name: value}
        values = merged(values, value)
    return Layer("command line", values)


def _parse(key: str, text: str) -> Any:
    kind = declaration(key).kind
    if isinstance(kind, inspect.StrType) or (isinstance(kind, inspect.LiteralType) and text in kind.values):
        return text
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text  # validation then says what this key takes
