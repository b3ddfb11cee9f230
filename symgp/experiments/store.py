"""Runs kept on disk, one JSON line each, so that an interruption loses no finished one."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def digest(*parts: object) -> str:
    """A short name for the text of `parts`, the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def read_lines(path: Path) -> list[Record]:
    """The records of a JSON Lines file, less a last line that an interruption cut short."""
    try:
        *lines, rest = (path.read_text(encoding="utf-8") if path.exists() else "").split("\n")
        records = [json.loads(line) for line in lines if line.strip()]
    except ValueError as error:
        raise ValueError(f"{path} is not a file of stored runs: {error}") from error
    if rest[:1] not in ("", "{") or not all(isinstance(record, dict) for record in records):
        raise ValueError(f"{path} is not a file of stored runs")
    return records


def append_line(path: Path, record: Record) -> None:
    """Add a record, in place of a last line that was cut short."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        if file.read() not in (b"", b"\n"):
            file.seek(0)
            text = file.read()
            start = text.rfind(b"\n") + 1
            try:
                json.loads(text[start:])
                file.write(b"\n")  # It is whole, and lacks only its line break.
            except ValueError:
                file.truncate(start)
        file.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
