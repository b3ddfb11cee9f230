"""How finely data was recorded, read from the values alone."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from symgp.semantics.dataset import Dataset

# A recording is read from so many values, and from the few smallest and largest.
_SAMPLE = 48
_EXTREMES = 8
_DOUBLE_DIGITS = 15
_DOUBLE_STEP = 2e-15  # Relative steps below this are the rounding of doubles themselves.
# The shortest decimal of a float32 has up to 9 digits, and in a sample some have 8 or more.
_SINGLE_DIGITS = (8, 9)
_TELLING_ZEROS = 3  # Fewer trailing zeros may be chance.
_ROWS_FOR_LEVELS = 4096
_EVEN_GAPS = 1e-9  # The gaps of a grid differ by no more than this share.
_WIDER_THAN_STEP = 1.5  # Gaps are whole steps, so this tells one from two.
# A column with fewer possible values than this in its range holds settings, not readings.
_FEWEST_LEVELS = 60


@dataclass(frozen=True)
class Recording:
    """The rounding that a column shows: to significant digits, to decimals, to float32, or none.

    >>> Recording.of(np.array([0.25, 3.17, 120.04]))
    Recording(digits=None, decimals=2, single=False)
    """

    digits: int | None = None
    decimals: int | None = None
    single: bool = False

    @classmethod
    def of(cls, values: np.ndarray) -> Recording:
        sample = _sample(values)
        if not len(sample):
            return cls()
        with np.errstate(over="ignore"):
            narrow = sample.astype(np.float32)
        if np.all(narrow == sample):
            is_widened = _longest(_decimals(sample)) > min(_SINGLE_DIGITS)
            written = _decimals(narrow if is_widened else sample)
            single = written != _decimals(sample)
        else:
            written = _decimals(sample)
            single = _longest(written) in _SINGLE_DIGITS and written == _decimals(narrow)
        digits = _longest(written)
        places = [-int(number.as_tuple().exponent) for number in written]
        decimals = max(0, *places)
        if digits > _DOUBLE_DIGITS:
            coarse = 10.0**-decimals > _DOUBLE_STEP * np.quantile(sample, 0.25)
            return cls(decimals=decimals) if coarse else cls()
        # Zeros that rounding to digits would explain, and rounding to decimals would not.
        zeros = sum(max(0, decimals + number.adjusted() + 1 - digits) for number in written)
        if digits > 1 and zeros >= _TELLING_ZEROS:
            return cls(digits=digits, single=single)
        return cls(decimals=decimals, single=single)

    @property
    def is_rounded(self) -> bool:
        return self != Recording()

    def step(self, values: np.ndarray) -> np.ndarray:
        """The distance between recordable numbers at each value; the error is at most half."""
        sizes = np.abs(values)
        step = np.full(len(values), 0.0 if self.decimals is None else 10.0**-self.decimals)
        if self.digits is not None:
            with np.errstate(divide="ignore"):
                step = 10.0 ** (np.floor(np.log10(sizes)) + 1 - self.digits)
        if self.single:
            step = np.maximum(step, np.spacing(sizes.astype(np.float32)))
        return step


def _sample(values: np.ndarray) -> np.ndarray:
    """Some distinct magnitudes, with the extreme ones, which tell digits from decimals."""
    sizes = np.abs(values[values != 0])
    if len(sizes) > _SAMPLE + 2 * _EXTREMES:
        ends = np.partition(sizes, (_EXTREMES, -_EXTREMES))
        spaced = sizes[:: len(sizes) // _SAMPLE]
        sizes = np.concatenate([spaced, ends[:_EXTREMES], ends[-_EXTREMES:]])
    return np.unique(sizes)


def _decimals(sample: np.ndarray) -> list[Decimal]:
    """The shortest decimal that reads back as each value, in the array's own type."""
    return [Decimal(str(value)).normalize() for value in sample]


def _longest(numbers: list[Decimal]) -> int:
    return max(len(number.as_tuple().digits) for number in numbers)


def _input_recording(values: np.ndarray) -> Recording:
    """An input's recording. Counts, grids and a few levels were chosen, so they are exact."""
    recording = Recording.of(values)
    if not recording.is_rounded or (recording.decimals == 0 and not recording.single):
        return Recording()
    levels = np.unique(values[:_ROWS_FOR_LEVELS])
    gaps = np.diff(levels)
    step = float(np.median(recording.step(levels)))
    # Many rounded readings fill their range too, but then the gap is the step itself.
    evenly = len(levels) > 2 and np.ptp(gaps) <= _EVEN_GAPS * gaps[0]
    is_grid = evenly and (gaps[0] > _WIDER_THAN_STEP * step or len(levels) == len(values))
    return Recording() if is_grid or np.ptp(levels) < _FEWEST_LEVELS * step else recording


@dataclass(frozen=True)
class Precision:
    """How the target and each column were recorded.

    A step is an upper bound: a number with few digits may also be exact. Columns of whole numbers,
    even grids and columns with only a few possible levels are taken as exact.

    >>> data = Dataset.of(["x"], np.array([[1.0, 2.0, 3.0]]), np.array([1.0, 1.414, 1.732]))
    >>> precision = Precision.of(data)
    >>> precision.target_step(data), precision.column_steps(data)
    (array([0.001, 0.001, 0.001]), array([[0., 0., 0.]]))
    """

    target: Recording
    columns: tuple[Recording, ...]

    @classmethod
    def of(cls, data: Dataset) -> Precision:
        return cls(Recording.of(data.target), tuple(map(_input_recording, data.columns)))

    @property
    def is_rounded(self) -> bool:
        """Whether anything is coarser than doubles."""
        return any(recording.is_rounded for recording in (self.target, *self.columns))

    def target_step(self, data: Dataset) -> np.ndarray:
        """The target's rounding step on each row; zero for full doubles."""
        return self.target.step(data.target)

    def column_steps(self, data: Dataset) -> np.ndarray:
        """The rounding steps of the inputs, shaped like `data.columns`."""
        pairs = zip(self.columns, data.columns, strict=True)
        return np.array([r.step(column) for r, column in pairs]).reshape(data.columns.shape)
