"""The units of a table's columns: those that were stated, and those that came with the data."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from symgp.algebra.parsing import spell
from symgp.inputs.unit import Unit
from symgp.inputs.unit_reading import AmbiguousUnitError, read_unit

# "T (°C)", "v[m/s]", "t / s" and "Time(s)" may have a unit, and "x(t)" is a function.
_IN_A_NAME = re.compile(
    r".+?(?:\s\((.+)\)|\[(.+)\]|\s/\s(\S+)|(?<=\w{3})\((.+)\)|\((\W.*|[^()]{2,})\))"
)


@dataclass(frozen=True)
class ColumnUnits:
    """These are the units of the `inputs` and named constants, and of the `target`, where known.

    `unread` has a sentence for each that could not be read, and `remarks` those on a formula.
    `overruled` has the texts of a file that could not be read, where a unit was stated instead.
    """

    inputs: Mapping[str, Unit] = field(default_factory=dict)
    target: Unit | None = None
    unread: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    overruled: Mapping[str, str] = field(default_factory=dict)

    @property
    def has_offsets(self) -> bool:
        """Whether there is a temperature on a scale whose zero is not the absolute one."""
        return any(unit and unit.zero for unit in (*self.inputs.values(), self.target))

    def as_texts(self, target: str) -> dict[str, str]:
        """Each known unit as it was read, by name."""
        return {name: str(unit) for name, unit in self.by_name(target).items()}

    def by_name(self, target: str) -> dict[str, Unit]:
        return {**self.inputs, **({} if self.target is None else {target: self.target})}

    def sentences(self, target: str) -> list[str]:
        """How each unit was read, and then the remarks."""
        readings = [
            f"{spell(name)} in {unit} ({unit.in_words()})"
            if unit.factors
            else f"{spell(name)} a pure number"
            for name, unit in self.by_name(target).items()
        ]
        return [*([f"{'; '.join(readings)}."] if readings else []), *self.unread, *self.remarks]


def column_units(
    inputs: Sequence[str],
    target: str,
    attached: Mapping[str, Unit | str],
    stated: Mapping[str, str],
) -> ColumnUnits:
    """Each column's unit: the `stated` one, or else that `attached` to it, or that in its name.

    What is attached is a quantity's unit or a file's text, and a stated unit must equal it. Text
    that came with the data and cannot be read is only remarked on.

    >>> units = column_units(["T (°C)", "x(t)"], "p", {}, {"p": "kPa"})
    >>> units.sentences("p")
    ['`T (°C)` in °C (degree Celsius); p in kPa (kilopascal).']
    """
    found = {name: read_unit(text) for name, text in stated.items()}
    names, unread, overruled = [*inputs, target], [], {}
    for name in names:
        own, is_in_name = attached.get(name) or unit_in_name(name, names), name not in attached
        try:
            unit = read_unit(own, not is_in_name) if own and isinstance(own, str) else own
        except ValueError as error:
            if name in found:
                overruled[name] = str(own)
            # Most words in brackets, as in "Length (dorsal)", are not meant as units.
            elif not is_in_name or isinstance(error, AmbiguousUnitError):
                unread.append(f"{spell(name)} has no unit here: {error}.")
            continue
        if isinstance(unit, Unit) and not found.setdefault(name, unit).equals(unit):
            if not is_in_name:
                raise ValueError(f"{name!r} came in {unit}, but is stated to be in {found[name]}")
            unread.append(f"The stated unit of {spell(name)} is not the one in its name.")
    ordered = {name: found[name] for name in (*inputs, *found) if name in found and name != target}
    return ColumnUnits(ordered, found.get(target), tuple(unread), overruled=overruled)


def unit_in_name(name: str, names: Collection[str]) -> str:
    """What may be a unit in a column's name."""
    match = _IN_A_NAME.fullmatch(name.strip().rstrip("'"))
    text = match[match.lastindex or 0].strip() if match else ""
    # In "x[1]" it is an index, and in "a / m" it may be another column.
    return "" if text.isdigit() or (text in names and f" ({text})" not in name) else text
