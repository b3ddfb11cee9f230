"""Writing a saved model so that no crash can damage it, and reading one that may be damaged."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from symgp.saving.migrations import migrate
from symgp.saving.values import from_json, to_json

VERSION = 2
MAX_BYTES = 256 << 20

PathLike = str | os.PathLike[str]

_OPENING = re.compile(rb'\s*\{\s*"format"\s*:\s*"symgp"')


@dataclass(frozen=True)
class Saved:
    """The name of an estimator's class, its parameters, and what it learnt."""

    estimator: str
    parameters: dict[str, Any]
    attributes: dict[str, Any]


def check_writable(path: PathLike) -> None:
    """Fail now, and not after a long search. Only an earlier save may be replaced."""
    target = Path(path).resolve()
    if target.is_dir() or not os.access(target.parent, os.W_OK):
        raise ValueError(
            f"cannot save to {path}: it must be a file in a folder that can be written"
        )
    if target.exists() and not (target.is_file() and _opens_like_ours(target, or_is_empty=True)):
        raise ValueError(f"{path} exists and is not a saved symgp model, so it is left as it is")


def write(path: PathLike, saved: Saved) -> None:
    """At every moment the path holds either the whole earlier file or the whole new one."""
    check_writable(path)
    body = {"estimator": saved.estimator, **to_json((saved.parameters, saved.attributes))}
    document = {"format": "symgp", "version": VERSION, "sha256": _digest(body), **body}
    _replace(path, json.dumps(document, separators=(",", ":"), allow_nan=False).encode("ascii"))


def undoing(path: PathLike) -> Callable[[], None]:
    """A function that puts the path back as it is now."""
    target = Path(path).resolve()
    if target.exists():
        return partial(_replace, target, target.read_bytes())
    return partial(target.unlink, missing_ok=True)


def keep_copy(path: PathLike) -> Path | None:
    """Copy a file to the first free name of `run.1.json`, `run.2.json`, ..., if it is there."""
    source = Path(path)
    if not source.exists() or not source.stat().st_size:
        return None
    names = (source.with_name(f"{source.stem}.{number}{source.suffix}") for number in count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    return Path(shutil.copy2(source, copy))


def _replace(path: PathLike, content: bytes) -> None:
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read(path: PathLike) -> Saved:
    source = Path(path)
    if source.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES >> 20} MB for a saved model")
    try:
        body = json.loads(source.read_bytes())
    except (ValueError, RecursionError):
        fault = "is cut short or damaged" if _opens_like_ours(source) else "is not a symgp model"
        raise ValueError(f"{path} {fault}: it is not whole JSON") from None
    if not isinstance(body, dict) or body.pop("format", None) != "symgp":
        raise ValueError(f"{path} is not a saved symgp model; `symgp fit --save` writes one")
    version, digest = body.pop("version", None), body.pop("sha256", None)
    if version not in range(1, VERSION + 1):
        raise ValueError(
            f"{path} has format version {version!r:.20}, and this symgp reads up to {VERSION}; "
            "upgrade symgp"
        )
    try:
        if digest != _digest(body):
            raise ValueError("its checksum does not match")
        migrate(body, version)
        parameters, attributes = from_json(body)
        return Saved(str(body["estimator"]), dict(parameters), dict(attributes))
    except Exception as error:  # Whatever a file holds, the user gets one kind of refusal.
        raise ValueError(f"{path} is damaged: {error}") from None


def _opens_like_ours(path: Path, or_is_empty: bool = False) -> bool:
    with open(path, "rb") as file:
        opening = file.read(100)
    return bool(_OPENING.match(opening)) or (or_is_empty and not opening)


def _digest(body: dict[str, Any]) -> str:
    """A digest of the content, so that spacing and the order of keys may change."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
