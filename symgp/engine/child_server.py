"""The child's side of a `ChildProcess`: it makes calls, and reports how each one goes.

A fresh interpreter runs this file by its path. That interpreter may belong to another environment,
so the file needs only the standard library, and its replies hold none of symgp's classes.
"""

from __future__ import annotations

import faulthandler
import functools
import gc
import importlib
import os
import pickle
import runpy
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NoReturn

try:
    from cloudpickle import dumps
except ImportError:
    dumps = pickle.dumps

# A reply is a tuple: one of these kinds, its content, and the call's wall and CPU seconds so far.
LOADED, VALUE, RETURNED, RAISED = "loaded", "value", "returned", "raised"

# A loader imports what a call needs, and returns it ready to be made.
Loader = Callable[[], Callable[[], Any]]

# The child ends itself this many seconds after the limit, in case its parent was killed outright.
_ORPHAN_GRACE = 1.0


@functools.cache
def resolve(name: str) -> Any:
    """The object that "module:name" or "file.py:name" stands for. That code is run."""
    source, attribute = name.rsplit(":", 1)
    if source.endswith(".py"):
        return runpy.run_path(source)[attribute]
    return getattr(importlib.import_module(source), attribute)


def loaded_call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[], Any]:
    """A function, or the one that a name or a pickle stands for, bound to its arguments."""
    if isinstance(function, str):
        function = resolve(function)
    elif isinstance(function, bytes):
        function = pickle.loads(function)
    return functools.partial(function, *args, **kwargs)


def serve_forked(load: Loader, limit: float, descriptor: int) -> NoReturn:
    """Make one call in a forked child, reply to the file `descriptor`, and exit."""
    try:
        # In a group of its own, any processes that the call starts are killed with it.
        os.setpgid(0, 0)
        gc.freeze()  # A collection would copy every page that is shared with the parent.
        with open(descriptor, "wb") as replies:
            _serve(load, limit, replies)
    finally:
        os._exit(0)


def _serve_requests() -> None:
    """Make each call that arrives on the standard input, until the parent closes it."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever the called code reads or prints must not touch the pipes.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError):
        while True:
            request, limit = pickle.load(requests)
            _serve(functools.partial(_unpickled_call, request), limit, replies)


def _unpickled_call(request: bytes) -> Callable[[], Any]:
    return loaded_call(*pickle.loads(request))


def _serve(load: Loader, limit: float, replies: IO[bytes]) -> None:
    """Load a call, and then make it within the limit."""
    try:
        call = load()
    except Exception as error:
        _send(replies, RAISED, _described(error))
        return
    _send(replies, LOADED)
    with _dying_after(limit + _ORPHAN_GRACE):
        _report(call, replies)


@contextmanager
def _dying_after(seconds: float) -> Iterator[None]:
    """End this process if the block takes so long, whatever the interpreter is doing."""
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
        signal.setitimer(signal.ITIMER_REAL, 0)
    else:  # This watchdog is a thread, for which a forked process would wait for ever.
        with open(os.devnull, "w") as nowhere:
            faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
            yield
            faulthandler.cancel_dump_traceback_later()


def _report(call: Callable[[], Any], replies: IO[bytes]) -> None:
    """Send the call's value, or each value of the iterator that it returns, and then its end."""
    start, cpu_start = time.perf_counter(), time.process_time()
    try:
        result = call()
        values = result if isinstance(result, Iterator) else [result]
        for value in values:
            _send(replies, VALUE, dumps(value))
        kind, content = RETURNED, None
    except Exception as error:
        kind, content = RAISED, _described(error)
    _send(replies, kind, content, time.perf_counter() - start, time.process_time() - cpu_start)


def _described(error: Exception) -> tuple[str, str, bytes]:
    """An exception's message, its traceback, and its pickle, which is empty if it has none."""
    try:
        pickled = dumps(error)
    except Exception:
        pickled = b""
    trace = "".join(traceback.format_tb(error.__traceback__))
    return f"{type(error).__name__}: {error}", trace, pickled


def _send(
    replies: IO[bytes], kind: str, content: Any = None, seconds: float = 0, cpu_seconds: float = 0
) -> None:
    flush_output()  # The parent may kill the child as soon as it has the reply.
    replies.write(pickle.dumps((kind, content, seconds, cpu_seconds)))
    replies.flush()


def flush_output() -> None:
    """Flush the process's own output. A notebook's streams are left: they wait for a thread."""
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None:
            with suppress(OSError, ValueError):
                stream.flush()


if __name__ == "__main__":
    _serve_requests()
