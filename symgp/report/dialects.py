"""How NumPy, JAX, PyTorch and C spell each function.

A library's own function is used where it agrees with `predict`. Where it does not, as when log(0)
is -inf or pow(NaN, 0) is 1, the exported file defines a small helper.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Dialect:
    """The way in which one language or library writes a formula.

    `functions` and `helpers` are keyed by SymPy's name for a function.

    A helper is its parameters and its body, in which @ is the prefix of another helper's name.
    `argument` turns an input into an array, and `constant` does so for a number. `shared` names
    the special functions whose code for NumPy is right here too, and is None for NumPy itself.
    """

    functions: Mapping[str, str]
    helpers: Mapping[str, tuple[str, str]]
    module: str = ""
    imports: Mapping[str, str] = field(default_factory=dict)
    argument: str = "{}"
    constant: str = "{}"
    shared: Collection[str] | None = ()
    has_gradients: bool = False

    @property
    def is_c(self) -> bool:
        return not self.module


_SAME = ("exp", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "floor")
_INVERSES = ("asin", "acos", "atan", "asinh", "acosh")
_ELEMENTARY = "sec csc cot asec acsc sech csch coth atanh asech acsch acoth frac"
_RECIPROCALS = {
    **{"sec": "cos", "csc": "sin", "cot": "tan"},
    **{"sech": "cosh", "csch": "sinh", "coth": "tanh"},
}
_IN_TORCH = f"{_ELEMENTARY} erfinv loggamma"
_IN_JAX = f"{_IN_TORCH} Mod Ei fresnels fresnelc Si Ci lowergamma"


def _array_dialect(
    m: str, functions: Mapping[str, str], helpers: Mapping[str, tuple[str, str]], **rest: Any
) -> Dialect:
    """The dialect of a library like NumPy that is imported as `m`, with its own additions."""
    common = {
        **{name: f"{m}.{name}" for name in (*_SAME, "sign")},
        **{name: f"{m}.arc{name[1:]}" for name in _INVERSES},
        **{"Abs": f"{m}.abs", "ceiling": f"{m}.ceil", "Min": f"{m}.minimum", "Max": f"{m}.maximum"},
    }
    is_real = f"(x > 0) | ((x < 0) & ({m}.floor(y) == y)) | ((x == 0) & (y >= 0))"
    guarded = {
        "nonzero": ("x", f"{m}.where(x != 0, x, {m}.nan)"),
        "log": ("x", f"{m}.log({m}.where(x > 0, x, {m}.nan))"),
        "pow": ("x, y", f"{m}.where(({is_real}) & (y == y), x**y, {m}.nan)"),
        "gamma": ("x", f"{m}.where((x > 0) | ({m}.floor(x) != x), @tgamma(x), {m}.nan)"),
    }
    if rest.get("has_gradients"):
        # A branch that is not taken must be harmless too, or its gradient spoils the other's.
        safe = f"{m}.where(x == 0, 1.0, x)"
        guarded |= {
            "factorial": ("x", "@gamma(x + 1)"),
            "ispole": ("x", "(x <= 0) & (x % 1 == 0)"),
            "gammasign": ("x", f"{m}.where((x < 0) & ({m}.floor(x) % 2 == 1), -1.0, 1.0)"),
            "beta": (
                "a, b",
                f"{m}.where(@ispole(a) | @ispole(b), {m}.nan, @gammasign(a) * @gammasign(b)"
                f" * @gammasign(a + b) * {m}.exp(@lgamma(a) + @lgamma(b) - @lgamma(a + b)))",
            ),
            "parity": ("k", f"{m}.where(k % 1 == 0, 1 - 2 * ({m}.floor(k) % 2), {m}.nan)"),
            "choose": (
                "n, k",
                "@gammasign(n + 1) * @gammasign(k + 1) * @gammasign(n - k + 1)"
                f" * {m}.exp(@lgamma(n + 1) - @lgamma(k + 1) - @lgamma(n - k + 1))",
            ),
            "binomial": (
                "n, k",
                f"{m}.where(@ispole(k + 1), 0.0, {m}.where(@ispole(n + 1), @parity(k), 1.0)"
                f" * @choose({m}.where(@ispole(n + 1), k - n - 1, n), k))",
            ),
            "Min": ("x, y", f"{m}.where((x < y) | (x != x), x, y)"),
            "Max": ("x, y", f"{m}.where((x > y) | (x != x), x, y)"),
            "Heaviside": ("x, h", f"{m}.where(x == 0, h, (@sign(x) + 1) / 2)"),
            "sinc": ("x", f"{m}.where(x == 0, 1.0, {m}.sin(x) / {safe})"),
            "acot": ("x", f"{m}.where(x == 0, {m}.pi / 2 - x, {m}.arctan(1 / {safe}))"),
            "atan2": ("y, x", f"{m}.where((x != 0) | (y != 0), {m}.arctan2(y + 0.0, x), {m}.nan)"),
        }
    return Dialect({**common, **functions}, {**guarded, **helpers}, m, **rest)


_SPECIAL = {"erf": "special.erf", "erfc": "special.erfc", "tgamma": "special.gamma"}
_SPECIAL |= {"lgamma": "special.gammaln"}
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
        shared=None,
    ),
    "jax": _array_dialect(
        "jnp",
        _SPECIAL,
        {},
        imports={"jnp": "import jax.numpy as jnp", "special": "from jax.scipy import special"},
        argument="jnp.asarray({}, dtype=jnp.float64)",
        shared=_IN_JAX.split(),
        has_gradients=True,
    ),
    "torch": _array_dialect(
        "torch",
        {"erf": "torch.erf", "erfc": "torch.erfc", "lgamma": "torch.lgamma"},
        {
            "sign": ("x", "torch.where(x == x, torch.sign(x), x)"),
            "tgamma": ("x", _TORCH_GAMMA),
            "Mod": ("x, y", "torch.remainder(x, y)"),
        },
        imports={"torch": "import torch", "special": "from torch import special"},
        shared=_IN_TORCH.split(),
        has_gradients=True,
        argument=_TENSOR,
        constant=_TENSOR,
    ),
    "c": Dialect(
        {
            **{name: name for name in (*_SAME, *_INVERSES, "erf", "erfc", "tgamma")},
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
            "ispole": ("x", "x <= 0 && floor(x) == x"),
            "gammasign": ("x", "x < 0 && fmod(floor(x), 2) != 0 ? -1 : 1"),
            "beta": (
                "a, b",
                "@ispole(a) || @ispole(b) ? NAN : @gammasign(a) * @gammasign(b)"
                " * @gammasign(a + b) * exp(lgamma(a) + lgamma(b) - lgamma(a + b))",
            ),
            "choose": (
                "n, k",
                "@gammasign(n + 1) * @gammasign(k + 1) * @gammasign(n - k + 1)"
                " * exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1))",
            ),
            "binomial": (
                "n, k",
                "@ispole(k + 1) ? 0 : @ispole(n + 1) ? pow(-1, k) * @choose(k - n - 1, k)"
                " : @choose(n, k)",
            ),
            "loggamma": ("x", "x > 0 ? lgamma(x) : NAN"),
            "Heaviside": ("x, h", "isnan(x) ? x : x == 0 ? h : x > 0"),
            "Mod": ("x, y", "fmod(x, y) + (fmod(x, y) != 0 && (x < 0) != (y < 0) ? y : 0)"),
            "frac": ("x", "x - floor(x)"),
            "sinc": ("x", "x == 0 ? 1 : sin(x) / x"),
            "atan2": ("y, x", "x != 0 || y != 0 ? atan2(y + 0.0, x) : NAN"),
            "atanh": ("x", "fabs(x) < 1 ? atanh(x) : NAN"),
            "acot": ("x", "x == 0 ? acos(0) : atan(1 / x)"),
            **{name: ("x", f"1 / @nonzero({other}(x))") for name, other in _RECIPROCALS.items()},
            **{
                f"a{name}": ("x", f"@a{other}(1 / @nonzero(x))")
                for name, other in _RECIPROCALS.items()
                if name != "cot"
            },
        },
    ),
}
