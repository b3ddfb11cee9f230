"""Where an operator cut its first parent, told from the parents and the child alone."""

from __future__ import annotations

from collections.abc import Sequence

import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.sites import Path, replace, walk


def possible_cuts(parents: Sequence[Interned], child: Interned, builder: Builder) -> list[Path]:
    """The sites at which one replacement could have made the child; none if that is not known.

    >>> x, y, z = sympy.symbols("x y z")
    >>> builder = Builder()
    >>> *parents, child = map(builder.intern, [x * sympy.sin(y), z, x * sympy.sin(z)])
    >>> possible_cuts(parents, child, builder)
    [(1, 0)]
    """
    recipient, *mates = parents
    paths = [path for path, _ in walk(recipient)]
    donors = dict.fromkeys(node for mate in mates for _, node in walk(mate))
    exact = [p for p in paths if any(replace(builder, recipient, p, d) is child for d in donors)]
    if exact:
        return [] if () in exact else exact
    # An unknown donor may share its top with what it replaced, or merge with what is above it.
    change = _only_change(recipient, child)
    return [p for p in paths if p and change and p[: len(change)] == change[: len(p)]]


def _only_change(old: Interned, new: Interned) -> Path:
    """The path to the smallest part that holds every difference."""
    if old.head is not new.head or not old.args:
        return ()
    if old.head in (sympy.Add, sympy.Mul):
        gone = [i for i, arg in enumerate(old.args) if arg not in new.args]
        come = [arg for arg in new.args if arg not in old.args]
        if len(gone) != 1 or not come or any(_could_merge(old.args[gone[0]], a) for a in come):
            return ()
    else:
        if len(old.args) != len(new.args):
            return ()
        gone = [i for i, arg in enumerate(old.args) if arg is not new.args[i]]
        come = [new.args[i] for i in gone]
        if len(gone) != 1:
            return ()
    return (gone[0], *(_only_change(old.args[gone[0]], come[0]) if len(come) == 1 else ()))


def _could_merge(old: Interned, new: Interned) -> bool:
    """Whether a donor put beside a term or a factor could have turned it into this one."""
    old_core, new_core = (node.expr.as_coeff_Mul()[1].as_base_exp()[0] for node in (old, new))
    return old.value is not None or old_core == new_core
