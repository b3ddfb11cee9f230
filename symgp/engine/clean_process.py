"""A clean interpreter makes time-limited calls for a process that cannot safely be forked.

A fork copies only one thread, so the child waits for ever on another's lock or on a library's pool
of threads. A clean interpreter has neither. It is kept between calls, since it is slow to start.
On Linux it forks for each call, so that it outlasts a kill and no call sees what another did.
"""

from __future__ import annotations

import atexit
import io
import os
import pickle
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import mpmath

from symgp.engine.child_process import (
    LOADING_LIMIT,
    CallEnding,
    CallResult,
    ForkedProcess,
    InterpreterProcess,
    can_fork,
)
from symgp.process.settings import pickled_by_value

Work = Callable[[], Iterator[Any]]

# Each idle interpreter holds over 100 MB.
_MOST_IDLE = 4
# The seconds that an interpreter gets to end its own child, before it is killed.
_NOTICE = 1.0
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
# A copy of these would have classes and a precision of its own, even if they run from a checkout.
_NEVER_COPIED = ("symgp", "sympy", "mpmath", "__main__")

# They are listed by process, since a forked child must not use its parent's.
_idle: defaultdict[int, list[InterpreterProcess]] = defaultdict(list)


def call_in_clean_process(work: Work, limit: float, prepare: Callable[[], Any]) -> CallResult:
    """Run `work` for at most `limit` seconds, after `prepare`. Starting up is not counted."""
    pickled, modules = _pickled(partial(_pickled_values, work))
    path, idle = _search_path(), _idle[os.getpid()]
    try:
        process = idle.pop()
    except IndexError:
        process = InterpreterProcess(
            environment={"PYTHONPATH": os.pathsep.join(path)}, notice=_NOTICE
        )
    surroundings = (_working_folder(), path, dict(os.environ), modules, prepare)
    was_running = process.running
    result = process.call(_make_ready, LOADING_LIMIT, *surroundings)
    if was_running and result.ending is CallEnding.DIED:  # It was killed while idle.
        result = process.call(_make_ready, LOADING_LIMIT, *surroundings)
    if result.ending is CallEnding.RETURNED and can_fork():
        result = process.call(_in_fork, LOADING_LIMIT + limit, pickled, limit)
        result = result.value or result
    elif result.ending is CallEnding.RETURNED:
        result = process.call(pickled, limit)
    if process.running and len(idle) < _MOST_IDLE:
        idle.append(process)
    else:
        process.close()
    return replace(result, value=result.value and pickle.loads(result.value))


@atexit.register
def close_idle_processes() -> None:
    """End the interpreters that are waiting for another call."""
    for process in _idle.pop(os.getpid(), ()):
        process.close()


class _ModuleNotingPickler(cloudpickle.Pickler):
    """This pickler notes which of symgp's modules the receiver will have to import.

    It sends mpmath's functions by name. They are bound to its context, a copy of which would not
    have the precision that the receiver sets.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()
        self._mpmath_names = {id(value): name for name, value in vars(mpmath).items()}

    def reducer_override(self, obj: Any) -> Any:
        if obj is mpmath:  # From 1.4 it has a class of its own, which cloudpickle does not know.
            return import_module, ("mpmath",)
        if id(obj) in self._mpmath_names:
            return getattr, (mpmath, self._mpmath_names[id(obj)])
        if isinstance(obj, type | FunctionType) and str(obj.__module__).startswith("symgp."):
            self.modules.add(obj.__module__)
        return super().reducer_override(obj)


def _pickled(work: Work) -> tuple[bytes, list[str]]:
    """The work as bytes, and the modules of symgp that it names.

    The user's own modules are copied, since importing them again would lose what the program has
    changed in them. Where they hold something that cannot be copied, they are imported after all.
    """
    for copied in (_users_modules(), []):
        pickler = _ModuleNotingPickler(file := io.BytesIO())
        try:
            with pickled_by_value(copied):
                pickler.dump(work)
        except Exception as error:  # An object's own method for pickling may raise anything.
            failure = error
        else:
            return file.getvalue(), sorted(pickler.modules)
    raise ValueError(
        f"your function cannot be sent to the process that keeps the time limit ({failure}); "
        "create that object inside the function, or in a module that it imports"
    ) from failure


def _users_modules() -> list[ModuleType]:
    """The loaded modules that are neither Python's own nor installed."""
    modules = []
    for name, module in sys.modules.copy().items():
        if type(module) is ModuleType and name.partition(".")[0] not in _NEVER_COPIED:
            file = vars(module).get("__file__") or ""
            is_own = file.endswith(".py") and not _is_installed(file) and not _is_standard(file)
            if is_own and module.__name__ == name:
                modules.append(module)
    return modules


def _is_installed(path: str) -> bool:
    return any(folder in path for folder in _LIBRARY_FOLDERS)


def _is_standard(path: str) -> bool:
    """Whether a file or folder belongs to the standard library."""
    folders = os.path.dirname(os.__file__), os.path.join(sys.base_prefix, "DLLs")
    return path.startswith(folders) and not _is_installed(path)


def _search_path() -> list[str]:
    """`sys.path`, with the standard library first and the working folder last.

    This process may have imported `numbers` before it came to a folder with a `numbers.py`.
    """
    entries = sorted(map(str, sys.path), key=lambda p: (not _is_standard(p), not os.path.isabs(p)))
    return [os.path.join(_working_folder(), entry) for entry in entries]


def _working_folder() -> str:
    with suppress(FileNotFoundError):
        return os.getcwd()
    return os.path.dirname(sys.executable)  # The folder has been deleted.


def _make_ready(
    folder: str,
    path: list[str],
    environment: dict[str, str],
    modules: list[str],
    prepare: Callable[[], Any],
) -> None:
    """Give the clean interpreter its parent's surroundings, and load what the call will need."""
    os.chdir(folder)
    sys.path[:] = path
    os.environ.clear()
    os.environ.update(environment)
    for name in modules:
        import_module(name)
    prepare()


def _pickled_values(work: Work) -> Iterator[bytes]:
    """The work's values as bytes, so that the clean interpreter relays them and imports nothing."""
    return map(cloudpickle.dumps, work())


def _in_fork(work: bytes, limit: float) -> CallResult:
    """Make the call in a copy of the clean interpreter, which is ended if this one is."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return ForkedProcess().call(work, limit)
    except KeyboardInterrupt:
        os._exit(0)
    finally:
        signal.signal(signal.SIGTERM, before)
