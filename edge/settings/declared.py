"""Looks settings up in their declarations."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple

from msgspec import inspect

from edge.errors import UsageError
from edge.settings import Settings


class Declaration(NamedTuple):
    kind: inspect.Type
    """Without its annotations, and without `None` where that is allowed too."""
    description: str
    marks: dict[str, Any]
    """`SECRET`, `ADDRESS` or neither."""


def _declaration(kind: inspect.Type, description: str = "", marks: dict[str, Any] | None = None) -> Declaration:
    match kind:
        case inspect.Metadata(type=inner, extra_json_schema=schema, extra=extra):
            described = description or (schema or {}).get("description", "")
            return _declaration(inner, described, marks or extra)
        case inspect.UnionType(types=(inner, inspect.NoneType())):
            return _declaration(inner, description, marks)
    return Declaration(kind, description, marks or {})


def members(kind: inspect.Type) -> dict[str, Declaration]:
    """The keys of a table, or of each table in a list of them. Anything else has none."""
    match kind:
        case inspect.StructType(fields=fields):
            return {field.encode_name: _declaration(field.type) for field in fields}
        case inspect.VarTupleType(item_type=item):
            return members(_declaration(item).kind)
    return {}


@cache
def declarations() -> dict[str, Declaration]:
    """Every table and setting by its dotted key, in the order declared."""

    def walk(kind: inspect.Type, prefix: str) -> Iterator[tuple[str, Declaration]]:
        for name, member in members(kind).items():
            yield prefix + name, member
            yield from walk(member.kind, f"{prefix}{name}.")

    return dict(walk(inspect.type_info(Settings), ""))


def declaration(key: str) -> Declaration:
    """The declaration of a dotted key, or an error that names the nearest one."""
    known = declarations()
    if key in known:
        return known[key]
    wanted = key.lower()
    table, _, name = wanted.rpartition(".")
    misplaced = [other for other in known if other.rpartition(".")[2] == name]
    siblings = [other.rpartition(".")[2] for other in known if other.rpartition(".")[0] == table]
    misspelt = [f"{table}.{other}".lstrip(".") for other in get_close_matches(name, siblings, cutoff=0.7)]
    nearest = misspelt or get_close_matches(wanted, misplaced or known, cutoff=0)
    raise UsageError(f"unknown setting {key!r}; did you mean {nearest[0]!r}?")


def check_keys(table: Any, prefix: str = "") -> None:
    """Refuse a table, as read from a file, that holds a key which is not declared."""
    for entry in table if isinstance(table, list) else [table]:
        for name, value in entry.items() if isinstance(entry, dict) else ():
            if members(declaration(prefix + name).kind):
                check_keys(value, f"{prefix}{name}.")
