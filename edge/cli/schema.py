"""`stillwatch schema`: the JSON Schema of the messages on the `events` topic."""

import json
from argparse import Namespace

import msgspec

from edge.messages import AnyMessage
from edge.settings import Settings


def main(arguments: Namespace, settings: Settings) -> int:
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Stillwatch message"}
    print(json.dumps(header | msgspec.json.schema(AnyMessage), indent=2))
    return 0
