"""A site is a place in an expression. Its path lists the index into `args` at each step."""

from __future__ import annotations

from collections.abc import Iterator

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned

Path = tuple[int, ...]


def walk(node: Interned, path: Path = ()) -> Iterator[tuple[Path, Interned]]:
    """Every site with its subexpression, in preorder."""
    yield path, node
    for index, arg in enumerate(node.args):
        yield from walk(arg, (*path, index))


def pick_site(node: Interned, fraction: float, inner: bool) -> tuple[Path, Interned]:
    """The inner node, or the leaf, that lies a fraction of the way through those in preorder."""
    path = []
    inner = inner and node.inner > 0
    rank = int(fraction * (node.inner if inner else node.size - node.inner))
    while (rank > 0) if inner else node.args:
        if inner:  # The node itself comes before its arguments.
            rank -= 1
        for index, arg in enumerate(node.args):
            count = arg.inner if inner else arg.size - arg.inner
            if rank < count:
                path.append(index)
                node = arg
                break
            rank -= count
    return tuple(path), node


def replace(builder: Builder, root: Interned, path: Path, donor: Interned) -> Interned:
    """The canonical form of the expression with the donor at the site."""
    spine = []
    for index in path:
        spine.append((root, index))
        root = root.args[index]
    for node, index in reversed(spine):
        args = list(node.args)
        args[index] = donor
        donor = builder.build(node.head, args)
    return donor
