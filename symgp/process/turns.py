"""Threads take turns inside symgp, and process-wide settings are changed only during a turn.

mpmath and FLINT each have one precision for the whole process. A private context is no remedy,
since SymPy changes mpmath's whenever it evaluates a function or asks for a number's sign. So one
thread at a time has the turn, which costs little where the interpreter runs one at a time anyway.

A thread that waits for anything else, or has searched for a while, stands aside. Its changes are
undone until it has the turn again, so no other thread's work in symgp sees them.
"""

from __future__ import annotations

import decimal
import inspect
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property, wraps
from typing import Any, TypeVar

import flint
import mpmath
import numpy as np

Guarded = TypeVar("Guarded", bound=Callable[..., Any])
Change = Callable[[], AbstractContextManager[Any]]
"""A change makes a context manager, which sets something and afterwards puts it back."""

# A search keeps others waiting for about so many seconds, which a person does not notice.
_TURN_SECONDS = 0.05
# The libraries' own defaults: the bits of a number, and the length of FLINT's series.
_BITS, _SERIES_LENGTH = 53, 10
_DECIMALS = decimal.Context(prec=28, rounding=decimal.ROUND_HALF_EVEN)
_SPECIAL_METHODS = ("__init__", "__call__", "__repr__", "__str__", "_repr_latex_")


class _Hold:
    """A hold is a change that a thread has asked for, whether or not it is now in force."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._in_force: AbstractContextManager[Any] | None = None

    def apply(self) -> None:
        if self._in_force is None:
            manager = self._change()
            manager.__enter__()
            self._in_force = manager

    def undo(self) -> None:
        manager, self._in_force = self._in_force, None
        if manager is not None:
            manager.__exit__(None, None, None)


class _TurnLock:
    """A lock that goes to a waiting thread, where a plain one would go back to its last owner."""

    def __init__(self) -> None:
        self._lock, self._next_in_line = threading.RLock(), threading.Lock()
        self._since = 0.0
        self.holds: list[_Hold] = []

    def acquire(self, holds: list[_Hold]) -> None:
        with self._next_in_line:
            self._lock.acquire()
        self._since, self.holds = time.monotonic(), holds

    def release(self) -> None:
        # After Ctrl-C in `acquire`, this thread may own the lock twice or not at all.
        with suppress(RuntimeError):
            while True:
                self._lock.release()

    def is_overdue(self) -> bool:
        return self._next_in_line.locked() and time.monotonic() - self._since >= _TURN_SECONDS


class _ThreadHolds(threading.local):
    """A thread has the turn exactly when it has holds. The first of them sets the defaults."""

    def __init__(self) -> None:
        self.holds: list[_Hold] = []


_lock, _thread = _TurnLock(), _ThreadHolds()


@contextmanager
def turn(change: Change = nullcontext) -> Iterator[None]:
    """Have the turn for a block, with one more change in force.

    A turn starts from the default precisions, whatever the user has set.

    >>> with mpmath.workdps(5), turn():
    ...     mpmath.mp.dps
    15
    """
    holds = _thread.holds
    added = [_Hold(change)] if holds else [_Hold(_default_precisions), _Hold(change)]
    try:
        if not holds:
            _lock.acquire(holds)
        for hold in added:
            holds.append(hold)
            hold.apply()
        yield
    finally:
        try:
            # A generator that was left in its block may be closed after the turn has ended.
            while added[0] in holds:
                holds.pop().undo()
        finally:
            if not _thread.holds:
                _lock.release()


@contextmanager
def standing_aside() -> Iterator[None]:
    """Let other threads have the turn, with the user's settings, while this one waits or calls out.

    >>> with mpmath.workdps(5), turn(), standing_aside():
    ...     mpmath.mp.dps
    5
    """
    if not (holds := _thread.holds):
        yield
        return
    try:
        for hold in reversed(holds):
            hold.undo()
        _thread.holds = []
        _lock.release()
        yield
    finally:
        _resume(holds)


def _resume(holds: list[_Hold]) -> None:
    """Take the turn back. Ctrl-C is raised only then, since a search concludes after it."""
    try:
        if not _thread.holds:
            _lock.acquire(holds)
        _thread.holds = holds
        for hold in holds:
            hold.apply()
    except KeyboardInterrupt:
        _resume(holds)
        raise


def give_way() -> None:
    """Let a waiting thread have a turn, if this one has had its share. Long work calls it often."""
    if _lock.is_overdue() and not _is_in_cached_property():
        with standing_aside():
            pass


def _is_in_cached_property() -> bool:
    """In Python 3.11 such a property has one lock for all instances, which others may need.

    One that the user's code reads does not count, since nobody waits for its lock in a turn.
    """
    frame = sys._getframe()
    while (caller := frame.f_back) is not None:
        is_ours = caller.f_globals.get("__name__", "").startswith("symgp.")
        if is_ours and frame.f_code is cached_property.__get__.__code__:
            return True
        frame = caller
    return False


def thread_safe(subject: Guarded) -> Guarded:
    """Make a function, or each public method and property of a class, run in a turn.

    NumPy's settings are the thread's own. Its floating-point errors are ignored meanwhile.
    """
    if isinstance(subject, type):
        for name in dir(subject):
            if not name.startswith("_") or name in _SPECIAL_METHODS:
                _guard_member(subject, name)
        return subject
    if hasattr(subject, "takes_turns"):
        return subject

    @wraps(subject)
    def in_turn(*args: Any, **kwargs: Any) -> Any:
        if _thread.holds:
            return subject(*args, **kwargs)
        with turn(), np.errstate(all="ignore"):
            return subject(*args, **kwargs)

    guarded: Any = in_turn
    guarded.takes_turns = True
    return guarded


def _guard_member(owner: type, name: str) -> None:
    member = inspect.getattr_static(owner, name)
    if inspect.isfunction(member):
        setattr(owner, name, thread_safe(member))
    elif isinstance(member, property) and member.fget is not None:
        setattr(owner, name, member.getter(thread_safe(member.fget)))
    elif isinstance(member, cached_property):
        setattr(owner, name, property(thread_safe(member.__get__), doc=member.__doc__))


@contextmanager
def _default_precisions() -> Iterator[None]:
    mp, ctx = mpmath.mp, flint.ctx
    before = mp.prec, mp.trap_complex, ctx.prec, ctx.cap, decimal.getcontext()
    try:
        mp.prec, mp.trap_complex, ctx.prec, ctx.cap = _BITS, False, _BITS, _SERIES_LENGTH
        decimal.setcontext(_DECIMALS)
        yield
    finally:
        mp.prec, mp.trap_complex, ctx.prec, ctx.cap = before[:4]
        decimal.setcontext(before[4])


def _forget_other_threads() -> None:
    """A forked child has only the thread that forked, so another's turn would never end there."""
    global _lock
    abandoned, _lock = _lock.holds, _TurnLock()
    if _thread.holds:
        _lock.acquire(_thread.holds)
    else:
        for hold in reversed(abandoned):
            hold.undo()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
