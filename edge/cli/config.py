"""`stillwatch config`: the effective settings, as a commented settings file."""

import json
import textwrap
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import inspect

from edge.names import without_secrets
from edge.settings import Settings
from edge.settings.declared import Declaration, declarations, members
from edge.settings.layers import Layer, origin

HIDDEN = "***"
LINE_WIDTH = 110
BOUND_WORDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def main(arguments: Namespace, settings: Settings) -> int:
    print("\n".join(_lines(settings, arguments.layers)).strip())
    return 0


def _lines(settings: Settings, layers: Sequence[Layer]) -> Iterator[str]:
    for name, values in msgspec.to_builtins(settings).items():
        table = declarations()[name]
        if isinstance(values, dict):
            yield f"\n[{name}]"
            for key, member in members(table.kind).items():
                yield from _comment(member)
                yield f"{key} = {_shown(values[key], member)}  # {origin(f'{name}.{key}', layers) or 'default'}"
            continue
        yield ""
        yield from _comment(table)
        for entry in values:
            yield f"[[{name}]]  # {origin(name, layers)}"
            yield from (f"{key} = {_shown(entry[key], member)}" for key, member in members(table.kind).items())
        if not values:
            yield f"# [[{name}]]"
            yield from (f"#   {key}: {member.description}" for key, member in members(table.kind).items())


def _comment(member: Declaration) -> list[str]:
    if isinstance(member.kind, inspect.LiteralType):
        allowed = " or ".join(json.dumps(value) for value in member.kind.values)
    else:
        bounds = ((words, getattr(member.kind, name, None)) for name, words in BOUND_WORDS.items())
        allowed = ", ".join(f"{words} {bound:.10g}" for words, bound in bounds if bound is not None)
    text = f"{member.description} ({allowed})" if allowed else member.description
    return textwrap.wrap(text, LINE_WIDTH, initial_indent="# ", subsequent_indent="# ")


def _shown(value: Any, member: Declaration) -> str:
    if value and member.marks.get("secret"):
        value = HIDDEN
    elif member.marks.get("address"):
        value = without_secrets(value)
    return json.dumps(value, ensure_ascii=False)  # these values are spelt alike in JSON and TOML
