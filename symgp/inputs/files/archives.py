"""A file's bytes, unpacked if they are compressed, and the kind of table that they hold."""

from __future__ import annotations

import io
import os
import re
from enum import Enum, auto
from importlib import import_module
from typing import BinaryIO

from symgp.inputs.validation import listed

MAX_BYTES = 500_000_000
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](?:1AY&SY|\x17rE8)",
    "lzma": rb"\xfd7zXZ\0",
}
_OTHER_FORMATS = {
    "a tar archive; unpack it first": rb"(?s).{257}ustar[\0 ]",
    "compressed by Zstandard or 7-Zip; unpack it first": rb"\x28\xb5\x2f\xfd|7z\xbc\xaf",
    "a pickle, which could run code; save the table as CSV or Parquet": rb"\x80[\x02-\x05]",
    "HDF5, MATLAB's or Feather; save the table as CSV or Parquet": (
        rb"\x89HDF|MATLAB \d\.\d MAT-file|ARROW1\0"
    ),
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype", "content.xml", "xl/workbook.xml"}


class FileKind(Enum):
    """The kinds of file that hold a table. They are told by their content, not their names."""

    TEXT = auto()
    WORKBOOK = auto()
    NUMPY = auto()
    PARQUET = auto()


def read_content(source: str | os.PathLike[str] | BinaryIO) -> tuple[bytes, FileKind]:
    """The bytes of a path or a binary file, without one layer of compression, and their kind."""
    content = _bytes_of(source)
    for module, start in _COMPRESSIONS.items():
        if re.match(start, content):
            content = _decompressed(content, module)
            break
    else:
        if content.startswith(_ZIP_STARTS) and _zip_kind(content) is None:
            content = _only_member(content)
    return content, _kind(content)


def check_unpacked(size: int) -> None:
    """Refuse a file that would take so many bytes once it is unpacked."""
    if size > MAX_BYTES:
        raise ValueError(
            f"the file unpacks past the limit of {MAX_BYTES:,} bytes; fit a sample of it"
        )


def _bytes_of(source: str | os.PathLike[str] | BinaryIO) -> bytes:
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            return _bytes_of(file)
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise TypeError(f"a table is read from a path or a binary file, not {source!r:.60}")
    too_large = source.seekable() and _bytes_left(source) > MAX_BYTES
    if too_large or len(content := source.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise ValueError(f"the file is past the limit of {MAX_BYTES:,} bytes; fit a sample of it")
    return content


def _bytes_left(file: BinaryIO) -> int:
    position = file.tell()
    return file.seek(0, io.SEEK_END) - file.seek(position)


def _kind(content: bytes) -> FileKind:
    if content.startswith(b"\x93NUMPY"):
        return FileKind.NUMPY
    if re.match(rb"PAR1[\0\x15]", content):  # A header of text may start with PAR1 too.
        return FileKind.PARQUET
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        return FileKind.WORKBOOK
    if content.startswith(_ZIP_STARTS) and (kind := _zip_kind(content)):
        return kind
    if content.startswith(_ZIP_STARTS) or any(re.match(s, content) for s in _COMPRESSIONS.values()):
        raise ValueError("the file is compressed twice; unpack it first")
    for fault, start in _OTHER_FORMATS.items():
        if re.match(start, content):
            raise ValueError(f"the file is {fault}")
    return FileKind.TEXT


def _decompressed(content: bytes, module: str) -> bytes:
    try:
        with import_module(module).open(io.BytesIO(content)) as file:
            plain: bytes = file.read(MAX_BYTES + 1)
    except Exception as error:  # Each module has errors of its own.
        raise ValueError(f"the file is compressed, but cannot be unpacked: {error}") from None
    check_unpacked(len(plain))
    return plain


def _zip_kind(content: bytes) -> FileKind | None:
    """The kind of file that is stored as this archive, or None if it is a plain archive."""
    import zipfile

    try:
        names = zipfile.ZipFile(io.BytesIO(content)).namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise ValueError(
            f"the file is not a workbook that can be read, nor any other zip archive: {error}"
        ) from None
    if _WORKBOOK_PARTS.intersection(names):
        return FileKind.WORKBOOK
    return FileKind.NUMPY if names and all(name.endswith(".npy") for name in names) else None


def _only_member(content: bytes) -> bytes:
    import zipfile

    archive = zipfile.ZipFile(io.BytesIO(content))
    # macOS adds files of its own to each archive.
    members = [
        member
        for member in archive.infolist()
        if not (member.is_dir() or re.search(r"^__MACOSX/|\.DS_Store$", member.filename))
    ]
    if len(members) != 1:
        names = listed(member.filename for member in members) or "no file"
        raise ValueError(f"the archive holds {names}; it must hold just the table")
    check_unpacked(members[0].file_size)
    try:
        with archive.open(members[0]) as file:
            return file.read(members[0].file_size)
    except Exception as error:  # Each method of compression has errors of its own.
        raise ValueError(f"the archive cannot be unpacked: {error}") from None
