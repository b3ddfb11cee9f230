"""Exact fits, closed forms for callables, antiderivatives, initial-value problems and relations.

    python papers/exact/equations.py [--slowness 4] [--only ivp]

A case passes if the result equals the known answer at 40 digits (and, for an equation, is proved),
or if nothing is confirmed where there is no closed form. The first case of each group, except for
antiderivatives and relations, is an example from the documentation. The rest were model-written
after the methods were. The proof by squaring and the test for noise were then changed because of
sqrt(1 + sin(x)) and sin(x*y) - x + 1, so those two are not held out. The one noisy case passes at
1%. `--slowness` multiplies the time limits, for a busy machine.
"""

import argparse
import math
import os
import random
import time
from fractions import Fraction
from functools import partial
from pathlib import Path

import mpmath as mp
import numpy as np
import sympy

import symgp
from symgp.exact.equations.problems import formula
from symgp.exact.regression.fit import fit_exact
from symgp.exact.regression.rows import exact_rows
from symgp.fitting.fitter import load_kernels
from symgp.methods.settings import Settings

LIMIT, LIMIT_WITHOUT_ANSWER = 10, 4
NOISY = "x^2 + y^2 - 4"
RESULTS = Path(__file__).with_name("results") / "equations.md"


def fitted(columns, law, max_time):
    with mp.workdps(50):
        target = [law(*row) for row in zip(*columns.values(), strict=True)]
    return fit_exact(exact_rows(columns, target), Settings(max_time=max_time), seed=0)


def fits():
    rng = random.Random(5)
    n, scattered = {"n": range(61)}, {"n": rng.sample(range(1, 700), 50)}
    ab = {name: [rng.randint(1, 35) for _ in range(80)] for name in "ab"}
    abc = {name: [Fraction(rng.randint(1, 99), 13) for _ in range(150)] for name in "abc"}
    with mp.workdps(50):
        x = {"x": [mp.mpf(rng.randint(300, 3000)) / 999 for _ in range(50)]}
        xz = {**x, "z": x["x"][::-1]}
    big = 98765432109876543210987
    cases = [
        ("3^n + 1", n, lambda n: 3**n + 1),
        ("n*5^n - 4^n", n, lambda n: n * 5**n - 4**n),
        ("11^n + n^2", scattered, lambda n: 11**n + n * n),
        ("2^(n^2) - n", {"n": range(40)}, lambda n: 2 ** (n * n) - n),
        (f"(n^9 + {big})/(n^2 + 1)", n, lambda n: Fraction(n**9 + big, n * n + 1)),
        ("6^a - 7*b^3", ab, lambda a, b: 6**a - 7 * b**3),
        ("(3/2)^a/b", ab, lambda a, b: Fraction(3, 2) ** a / b),
        (f"a*b^2*c/{big} + c^3", abc, lambda a, b, c: a * b * b * c / big + c**3),
        ("sqrt(5)*log(x)/pi + 1/7", x, lambda x: mp.sqrt(5) * mp.log(x) / mp.pi + mp.mpf(1) / 7),
        ("exp(-log(3)^2*x)/z", xz, lambda x, z: mp.exp(-(mp.log(3) ** 2) * x) / z),
        ("cos(E*x) + z/10^25", xz, lambda x, z: mp.cos(mp.e * x) + z / 10**25),
        (None, n, lambda n: 5**n + n % 2 * (n == 47)),
        (None, ab, lambda a, b: math.gcd(a, b)),
    ]
    for answer, columns, law in cases:
        yield answer or f"no law in {', '.join(columns)}", answer, partial(fitted, columns, law)


def callables():
    def over(low, high, integrand):
        return lambda *p: mp.quad(partial(integrand, *p), [low, high])

    def summed(term):
        return lambda *p: mp.nsum(partial(term, *p), [1, mp.inf])

    a, small, two = {"a": (0.5, 4)}, {"a": (0.1, 0.8)}, {"a": (1, 3), "b": (0.5, 2)}
    ray, unit = partial(over, 0, mp.inf), partial(over, 0, 1)
    cases = [
        ("atan(1/a)", a, ray(lambda a, t: mp.exp(-a * t) * mp.sin(t) / t)),
        ("sqrt(pi/a)/2", a, ray(lambda a, t: mp.exp(-a * t * t))),
        ("log(a + 1)", a, unit(lambda a, t: (t**a - 1) / mp.log(t) if t < 1 else a)),
        ("sqrt(pi)*exp(-a^2/4)/2", a, ray(lambda a, t: mp.exp(-t * t) * mp.cos(a * t))),
        ("pi*log(a)/(2*a)", a, ray(lambda a, t: mp.log(t) / (t * t + a * a))),
        ("pi/sqrt(1 - a^2)", small, over(0, mp.pi, lambda a, t: 1 / (1 + a * mp.cos(t)))),
        ("gamma(a + 1)", a, ray(lambda a, t: t**a * mp.exp(-t))),
        ("b/(a^2 + b^2)", two, ray(lambda a, b, t: mp.exp(-a * t) * mp.sin(b * t))),
        ("log(b/a)", two, ray(lambda a, b, t: (mp.expm1(-a * t) - mp.expm1(-b * t)) / t)),
        ("a*(1 + a)/(1 - a)^3", small, summed(lambda a, k: k * k * a**k)),
        ("pi/(2*a*tanh(pi*a)) - 1/(2*a^2)", a, summed(lambda a, k: 1 / (k * k + a * a))),
        (None, a, unit(lambda a, t: mp.exp(mp.sin(a * t)))),
        (None, small, lambda a: mp.ellipk(a)),
    ]
    for answer, ranges, function in cases:
        yield answer or "no closed form", answer, partial(symgp.closed_form, function, ranges)


def antiderivatives():
    integrands = "x^2*cos(3*x); atan(x); exp(x)*sin(x)^2; x/sqrt(x^2 + 4); 1/(x*log(x)); tan(x)^3"
    integrands += "; x^x*(1 + log(x)); exp(sqrt(x)); 1/(1 + exp(x)); sqrt(1 + sin(x)); asin(x)^2"
    for f in integrands.split("; "):
        yield f, "proved", partial(symgp.antiderivative, f, "x")
    for f in ("sin(sin(x))", "1/sqrt(1 + x^5)"):
        yield f, None, partial(symgp.antiderivative, f, "x")


def initial_value_problems():
    cases = [
        ("y' = 1 - y^2, y(0) = 0", "tanh(x)"),
        ("y' = y*cos(x), y(0) = 3", "3*exp(sin(x))"),
        ("y' = -2*x*y^2, y(1) = 1/2", "1/(1 + x^2)"),
        ("y' = y*log(y), y(0) = 2", "2^exp(x)"),
        ("y' = cos(y), y(0) = 0", "asin(tanh(x))"),
        ("y' = (x + y)^2, y(0) = 0", "tan(x) - x"),
        ("y' + y/x = sin(x), y(pi) = 1", "sin(x)/x - cos(x)"),
        ("y'' + 2*y' + 5*y = 0, y(0) = 1, y'(0) = -1", "exp(-x)*cos(2*x)"),
        ("y'' = 1 + y'^2, y(0) = 0, y'(0) = 0", "-log(cos(x))"),
        ("y'' = y - 2*y^3, y(0) = 1, y'(0) = 0", "1/cosh(x)"),
        ("y''' = y' + x, y(0) = 1, y'(0) = 0, y''(0) = 0", "cosh(x) - x^2/2"),
        ("y' = x^2 + y^2, y(0) = 0", None),
        ("y'' = -sin(y), y(0) = 1, y'(0) = 0", None),
    ]
    for problem, answer in cases:
        yield problem, answer, partial(symgp.solve_ivp, problem)


def relations():
    rng = np.random.default_rng(5)
    t, (u, v) = rng.uniform(0, 2 * np.pi, 100), rng.uniform(0.3, 1.7, (2, 100))
    q = np.array([Fraction(k, 11) for k in range(1, 60)])
    cardioid = 1 - np.cos(t)
    cases = [
        ("x^2 - 4*y^2 - 4", 2 * np.cosh(u), np.sinh(u)),
        ("(x^2 + y^2 + x)^2 - x^2 - y^2", cardioid * np.cos(t), cardioid * np.sin(t)),
        ("y^2 - x^3 + x - 1", u, np.sqrt(u**3 - u + 1)),
        ("x^2 + pi*y^2 - 2", np.sqrt(2) * np.cos(t), np.sqrt(2 / np.pi) * np.sin(t)),
        ("y^2 - x^3 - x^2", q * q - 1, q**3 - q),
        ("10^30*x*y - y - 10^30", q, 10**30 / (10**30 * q - 1)),
        ("x*y*z - x - y - z", u, v + 4, (u + v + 4) / (u * (v + 4) - 1)),
        ("exp(x) + exp(y) - 7", u, np.log(7 - np.exp(u))),
        (
            "y*log(y) - x*sin(x)",
            u,
            np.array([float(mp.exp(mp.lambertw(a))) for a in u * np.sin(u)]),
        ),
        ("sin(x*y) - x + 1", np.sin(t) + 1, t / (np.sin(t) + 1)),
        (NOISY, *(2 * np.array([np.cos(t), np.sin(t)]) + rng.normal(0, 0.01, (2, 100)))),
        (None, *rng.normal(size=(3, 100))),
        (None, 3 * u, np.array([float(mp.airyai(-3 * a)) for a in u])),
    ]
    for answer, *columns in cases:
        data = dict(zip("xyz", columns, strict=False))
        yield answer or "no relation", answer, partial(symgp.implicit, data)


def is_same(found, answer, up_to_a_factor, tolerance):
    expected = formula(answer, "the answer")
    symbols = sorted(expected.free_symbols | found.free_symbols, key=str)
    points = [{s: sympy.Rational(k + i, 11) for i, s in enumerate(symbols)} for k in (3, 5, 7)]
    ratios = [(found / expected).evalf(50, subs=point) for point in points]
    return all(abs(r / (ratios[0] if up_to_a_factor else 1) - 1) < tolerance for r in ratios)


def row(group, label, answer, solve, slowness):
    began, cpu = time.perf_counter(), sum(os.times()[:4])
    result = solve(max_time=slowness * (LIMIT if answer else LIMIT_WITHOUT_ANSWER))
    seconds, cpu = time.perf_counter() - began, sum(os.times()[:4]) - cpu
    level = "nothing" if result is None else str(result.evidence.level)
    found = result and getattr(result, "best", result).expression
    if answer is None:
        passes = result is None or (group == "fit" and level != "exact")
    else:
        needed = {
            "ivp": "proved",
            "antiderivative": "proved",
        }.get(group, "exact")
        passes = level == ("approximate" if answer == NOISY else needed)
        passes = passes and (
            answer == "proved"
            or is_same(found, answer, group == "implicit", 1e-2 if answer == NOISY else 1e-40)
        )
    shown = "" if result is None else f"`{symgp.text(found):.90}`"
    detail = "" if result is None else f"{getattr(result, 'source', '')} {result.evidence.domain}"
    cells = [f"`{label}`", shown, level, detail.strip(), "yes" if passes else "NO"]
    return passes, "| " + " | ".join([*cells, f"{seconds:.1f}", f"{cpu:.1f}"]) + " |"


def main():
    groups = {
        "fit": fits,
        "closed-form": callables,
        "antiderivative": antiderivatives,
        "ivp": initial_value_problems,
        "implicit": relations,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slowness", type=float, default=1)
    parser.add_argument("--only", choices=groups, help="print one group, and write nothing")
    arguments = parser.parse_args()
    load_kernels()
    limits = (arguments.slowness * seconds for seconds in (LIMIT, LIMIT_WITHOUT_ANSWER))
    lines = ["# Exact fits and equations", ""]
    lines += ["Limits: {:g} s, and {:g} s where there is nothing to find.".format(*limits)]
    for group in [arguments.only] if arguments.only else groups:
        rows = []
        for case in groups[group]():
            rows.append(row(group, *case, arguments.slowness))
            print(rows[-1][1], flush=True)
        lines += ["", f"## {group}: {sum(passes for passes, _ in rows)} of {len(rows)}", ""]
        lines += ["| case | result | evidence | source and domain | passes | s | CPU s |"]
        lines += ["|---" * 7 + "|", *(line for _, line in rows)]
    if not arguments.only:
        RESULTS.parent.mkdir(exist_ok=True)
        RESULTS.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
