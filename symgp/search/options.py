"""The switches of the default search."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class AutoOptions:
    """These options switch off stages of "auto", mainly to measure what each adds.

    Without `stop_at_noise`, only a fit to the data's precision ends a search before its budget.
    Without `shapes`, the table of standard shapes is neither searched nor favoured. Without
    `parts`, no large formula is put together from parts, products of columns or fast waves,
    and none is grown.
    """

    linear_algebra: bool = True
    symmetries: bool = True
    evolution: bool = True
    stop_at_noise: bool = True
    shapes: bool = True
    parts: bool = True
