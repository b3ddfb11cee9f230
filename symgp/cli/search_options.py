"""The options of `symgp fit` are turned here into the settings of a search."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

from symgp.algebra.language import Limits
from symgp.algebra.parsing import parse
from symgp.inputs.names import find_column, find_columns
from symgp.methods.options import GPOptions
from symgp.methods.registry import METHODS
from symgp.methods.settings import Settings
from symgp.search.prior.declaration import Prior

_METHOD_OPTIONS = {
    "population": "population_size",
    "generations": "generations",
    "crossover": "crossover",
    "mutation": "mutation",
    "selection": "selection",
    "population_step": "population_step",
}


def settings_from(
    arguments: argparse.Namespace, inputs: Sequence[str], targets: Sequence[str]
) -> Settings:
    """The settings that the options ask for, in a table with these columns."""
    declared = {}
    for kind in ("positive", "integer", "odd", "even", "increasing", "decreasing"):
        declared[kind] = find_columns(getattr(arguments, kind), [*inputs, *targets])
        if misplaced := [name for name in declared[kind] if name in targets]:
            raise ValueError(f"--{kind} describes inputs, but {misplaced[0]!r} is the target")
    given = {key: getattr(arguments, flag) for flag, key in _METHOD_OPTIONS.items()}
    given = {key: value for key, value in given.items() if value is not None}
    method = arguments.method or ("gp" if given or arguments.preset else "auto")
    primitives = arguments.primitives
    return Settings(
        method=method,
        primitives=None if primitives is None else primitives.replace(",", " ").split(),
        max_time=arguments.max_time,
        max_evaluations=arguments.max_evaluations,
        n_jobs=arguments.jobs,
        limits=_limits(arguments),
        positive=declared["positive"],
        integer=declared["integer"],
        options=_method_options(method, arguments.preset, given),
        loss=arguments.loss,
        prior=_prior(arguments, inputs, targets, declared),
    )


def _method_options(method: str, preset: str | None, given: dict[str, Any]) -> Any:
    """The method's own options, or None for its defaults."""
    if method not in METHODS or not (preset or given):
        return None
    kind = METHODS[method].options_class
    known = {field.name for field in fields(kind)}
    for flag, key in _METHOD_OPTIONS.items():
        if key in given and key not in known:
            raise ValueError(f"--{flag.replace('_', '-')} does not apply to the method {method!r}")
    if preset and kind is not GPOptions:
        raise ValueError(f"--preset does not apply to the method {method!r}")
    return GPOptions.preset(preset, **given) if preset else kind(**given)


def _limits(arguments: argparse.Namespace) -> Limits | None:
    given = {key: getattr(arguments, key) for key in ("max_size", "max_depth")}
    given = {key: value for key, value in given.items() if value is not None}
    for pair, most in _pairs(arguments.nesting, "--nesting", "exp:exp=0"):
        outer, colon, inner = pair.partition(":")
        if not colon or not most.isdecimal():
            raise ValueError(
                f"--nesting takes OUTER:INNER=DEPTH, as in exp:exp=0, not {pair}={most}"
            )
        given.setdefault("nesting", {}).setdefault(outer, {})[inner] = int(most)
    return Limits(**given) if given else None


def _prior(
    arguments: argparse.Namespace,
    inputs: Sequence[str],
    targets: Sequence[str],
    declared: dict[str, list[str]],
) -> Prior | None:
    """The prior knowledge that the options state, or None if they state none."""

    def by_column(one: str, opposite: str) -> dict[str, str]:
        """Which of two opposite properties each column was declared to have."""
        if both := [name for name in declared[one] if name in declared[opposite]]:
            raise ValueError(f"column {both[0]!r} cannot be both {one} and {opposite}")
        return {name: word for word in (one, opposite) for name in declared[word]}

    constants = {n: _number(v) for n, v in _pairs(arguments.constant, "--constant", "g=9.81")}
    names = [*inputs, *targets, *constants]
    units = {find_column(n, names): unit for n, unit in _pairs(arguments.unit, "--unit", "v=m/s")}
    target_units = {units.pop(name, None) for name in targets}
    if len(target_units) > 1:
        raise ValueError("--unit must give one unit for all targets; or put each in its name")
    ranges = _pairs(arguments.range, "--range", "x=0:10")
    prior = Prior(
        guesses=arguments.guess,
        template=arguments.template,
        start={n: _number(v) for n, v in _pairs(arguments.start, "--start", "a=1.5")},
        within={n: _ends(v) for n, v in _pairs(arguments.within, "--within", "k=0:")},
        fixed={n: _number(v) for n, v in _pairs(arguments.fixed, "--fixed", "c=2")},
        units=units,
        target_unit=target_units.pop(),
        constants=constants,
        parity=by_column("odd", "even"),
        monotonic=by_column("increasing", "decreasing"),
        bounds=_ends(arguments.bounds or ":"),
        ranges={find_column(name, inputs): _ends(ends) for name, ends in ranges},
    )
    return None if prior == Prior() else prior


def _pairs(options: Sequence[str], flag: str, example: str) -> Iterator[tuple[str, str]]:
    """The names and values in options, each being NAME=VALUE or several with commas between."""
    for option in options:
        # A name may hold commas, so only one that ends a value and has a pair after it separates.
        for part in re.findall(r"(.+?=[^,=]*(?=,.*=)|.+),?", option) or [option]:
            name, equals, value = part.rpartition("=")
            if not equals:
                raise ValueError(f"{flag} takes NAME=VALUE, as in {example}, not {option!r}")
            yield name.strip(), value.strip()


def _number(text: str) -> float:
    try:
        return float(parse(text, []))
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None


def _ends(text: str) -> tuple[Any, Any]:
    """The ends of a range LOW:HIGH, with None for one that is left open."""
    low, colon, high = text.partition(":")
    if not colon:
        raise ValueError(f"a range is written LOW:HIGH, as in 0:1 or 0:, not {text!r}")
    return _number(low) if low.strip() else None, _number(high) if high.strip() else None
