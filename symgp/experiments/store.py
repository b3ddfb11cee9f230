"""Runs kept on disk, one JSON line each, so that an interruption loses no finished one."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

Record = dict[str, Any]
Key = TypeVar("Key")

_DIGEST_LENGTH = 12  # Stored records are found by their digests, so this cannot change.


@dataclass(frozen=True)
class Store(Generic[Key]):
    """A file of records, in which a later record replaces an earlier one that has the same `key`.

    With no `path`, nothing is kept. Nor is a record that `keeps` is false of.
    """

    path: Path | None
    key: Callable[[Record], Key]
    keeps: Callable[[Record], bool] = lambda record: True

    def latest(self) -> dict[Key, Record]:
        """The last record of each key, in the order in which the keys first appear."""
        records = [] if self.path is None else read_lines(self.path)
        try:
            return {self.key(record): record for record in records}
        except (KeyError, TypeError) as error:
            raise ValueError(f"{self.path} was written by another kind of experiment") from error

    def add(self, record: Record) -> None:
        if self.path is not None and self.keeps(record):
            append_line(self.path, record)


def digest(*parts: object) -> str:
    """A short name for the text of `parts`, the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:_DIGEST_LENGTH]


def read_lines(path: Path) -> list[Record]:
    """The records of a JSON Lines file, less a last line that an interruption cut short."""
    if not path.exists():
        return []
    try:
        *lines, unfinished = path.read_text(encoding="utf-8").split("\n")
        records = [json.loads(line) for line in lines if line.strip()]
    except ValueError as error:
        raise ValueError(f"{path} is not a file of stored runs: {error}") from error
    ends_in_other_text = unfinished != "" and not unfinished.startswith("{")
    if ends_in_other_text or not all(isinstance(record, dict) for record in records):
        raise ValueError(f"{path} is not a file of stored runs")
    return records


def append_line(path: Path, record: Record) -> None:
    """Add a record, in place of a last line that was cut short."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        _end_last_line(file)
        file.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")


def _end_last_line(file: IO[bytes]) -> None:
    """Give a whole last record its missing line break, and remove one that was cut short."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 1, 0))
    if file.read() in (b"", b"\n"):
        return
    file.seek(0)
    text = file.read()
    start = text.rfind(b"\n") + 1
    try:
        json.loads(text[start:])
    except ValueError:
        file.truncate(start)
    else:
        file.write(b"\n")
