"""Counted work, so that a guess depends on its input and not on the machine's speed."""

from __future__ import annotations


class Effort:
    """An allowance of work, in seconds by a fixed model of what each step costs.

    >>> effort = Effort(1.0)
    >>> half = effort.portion(0.5)
    >>> half.spend(0.25), half.spend(0.5), effort.left
    (True, False, 0.75)
    """

    def __init__(self, allowance: float, whole: Effort | None = None) -> None:
        self.left, self._whole = allowance, whole

    @classmethod
    def within(cls, max_time: float) -> Effort:
        """Well under the limit, which then cuts a search short only on a slow or busy machine."""
        return cls(min(max_time / 2, 1 + max_time / 10))

    def portion(self, share: float) -> Effort:
        """A share of what is left. Spending it spends this allowance too."""
        return Effort(self.left * share, self)

    def spend(self, cost: float) -> bool:
        """Pay for a step if that is possible, and say whether it was."""
        if cost > self.left or (self._whole is not None and not self._whole.spend(cost)):
            return False
        self.left -= cost
        return True
