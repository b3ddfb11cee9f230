"""How NumPy, JAX, PyTorch and C spell each function.

A library's own function is used where it agrees with `predict`. Where it does not, as when log(0)
is -inf or pow(NaN, 0) is 1, the exported file defines a small helper.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Dialect:
    """The way in which one language or library writes a formula.

    `functions` and `helpers` are keyed by SymPy's name for a function.

    A helper is its parameters and its body, in which @ is the prefix of another helper's name.
    `argument` turns an input into an array, and `constant` does so for a number.
    """

    functions: Mapping[str, str]
    helpers: Mapping[str, tuple[str, str]]
    module: str = ""
    imports: Mapping[str, str] = field(default_factory=dict)
    argument: str = "{}"
    constant: str = "{}"

    @property
    def is_c(self) -> bool:
        return not self.module


_SAME = ("exp", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "floor")
_INVERSES = ("asin", "acos", "atan", "asinh", "acosh", "atanh")


def _array_dialect(
    m: str, functions: Mapping[str, str], helpers: Mapping[str, tuple[str, str]], **rest: Any
) -> Dialect:
    """The dialect of a library like NumPy that is imported as `m`, with its own additions."""
    common = {
        **{name: f"{m}.{name}" for name in (*_SAME, "sign")},
        **{name: f"{m}.arc{name[1:]}" for name in (*_INVERSES, "atan2")},
        **{"Abs": f"{m}.abs", "ceiling": f"{m}.ceil", "Min": f"{m}.minimum", "Max": f"{m}.maximum"},
    }
    is_real = f"(x > 0) | ((x < 0) & ({m}.floor(y) == y)) | ((x == 0) & (y >= 0))"
    guarded = {
        "nonzero": ("x", f"{m}.where(x != 0, x, {m}.nan)"),
        "log": ("x", f"{m}.log({m}.where(x > 0, x, {m}.nan))"),
        "pow": ("x, y", f"{m}.where(({is_real}) & (y == y), x**y, {m}.nan)"),
        "gamma": ("x", f"{m}.where((x > 0) | ({m}.floor(x) != x), @tgamma(x), {m}.nan)"),
        "factorial": ("x", f"{m}.where((x >= 0) | ({m}.floor(x) != x), @tgamma(x + 1), {m}.nan)"),
        "binomial": ("n, k", "@tgamma(n + 1) / (@tgamma(k + 1) * @tgamma(n - k + 1))"),
    }
    return Dialect({**common, **functions}, {**guarded, **helpers}, m, **rest)


_SPECIAL = {"erf": "special.erf", "erfc": "special.erfc", "tgamma": "special.gamma"}
_TORCH_GAMMA = (
    "torch.where((x < 0) & (torch.floor(x) == x), torch.nan, torch.lgamma(x).exp())"
    " * torch.where((x < 0) & (torch.floor(x) % 2 == 1), -1.0, 1.0)"
)
_TENSOR = "torch.as_tensor({}, dtype=torch.float64)"

DIALECTS = {
    "numpy": _array_dialect(
        "np",
        _SPECIAL,
        {},
        imports={
            "np": "import numpy as np",
            "special": "from scipy import special",
            "scipy": "import scipy.special",
            "numpy": "import numpy",
        },
        argument="np.asarray({}, dtype=np.float64)",
    ),
    "jax": _array_dialect(
        "jnp",
        _SPECIAL,
        {},
        imports={"jnp": "import jax.numpy as jnp", "special": "from jax.scipy import special"},
        argument="jnp.asarray({}, dtype=jnp.float64)",
    ),
    "torch": _array_dialect(
        "torch",
        {"erf": "torch.erf", "erfc": "torch.erfc"},
        {"sign": ("x", "torch.where(x == x, torch.sign(x), x)"), "tgamma": ("x", _TORCH_GAMMA)},
        imports={"torch": "import torch"},
        argument=_TENSOR,
        constant=_TENSOR,
    ),
    "c": Dialect(
        {
            **{name: name for name in (*_SAME, *_INVERSES, "atan2", "erf", "erfc", "tgamma")},
            **{"Abs": "fabs", "ceiling": "ceil"},
        },
        {
            "nonzero": ("x", "x != 0 ? x : NAN"),
            "log": ("x", "x > 0 ? log(x) : NAN"),
            "pow": (
                "x, y",
                "(x > 0 || (x < 0 && floor(y) == y) || (x == 0 && y >= 0)) && !isnan(y)"
                " ? pow(x, y) : NAN",
            ),
            "sign": ("x", "isnan(x) ? x : (x > 0) - (x < 0)"),
            "Min": ("x, y", "x < y || isnan(x) ? x : y"),
            "Max": ("x, y", "x > y || isnan(x) ? x : y"),
            "gamma": ("x", "x > 0 || floor(x) != x ? tgamma(x) : NAN"),
            "factorial": ("x", "x >= 0 || floor(x) != x ? tgamma(x + 1) : NAN"),
            "binomial": ("n, k", "tgamma(n + 1) / (tgamma(k + 1) * tgamma(n - k + 1))"),
        },
    ),
}
