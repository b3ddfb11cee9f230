"""Bringing the JSON of an earlier format up to the present one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any


def migrate(body: dict[str, Any], version: int) -> None:
    """Change a file's content, which has this version, in place."""
    if version < 2:
        # These were rows, with no numbers to know them by. A resumed search finds them again.
        for place in _records(body["value"], "AutoPlace"):
            place["missed"] = []


def _records(item: Any, name: str) -> Iterator[dict[str, Any]]:
    """The fields of each record of this name."""
    match item:
        case {"record": [str(kind), dict(fields)]} if kind == name:
            yield fields
        case dict() | list():
            for part in item.values() if isinstance(item, dict) else item:
                if isinstance(part, dict | list):
                    yield from _records(part, name)
