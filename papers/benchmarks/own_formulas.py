"""How often `fit_formula` reaches the best fit with no starting values, beside SciPy's `curve_fit`.

    python papers/benchmarks/own_formulas.py [--seed 2027] [--curves 200] [--families other]

A curve is a baseline plus one to three peaks, tones, decays or steps, each in one of several
spellings, with noise. Units span many decades, origins may be distant, and rows may be uneven. A
fit is the best if its sum of squares is at most 0.1% above that which `curve_fit` reaches from the
true constants. Rough guesses are each off by about 30%: of the value, of a wave's frequency by 3%,
or of the width for a place. The `other` families were kept out of all tuning. Times are CPU times.

A run adds to its file of results, so it can be stopped and resumed.
"""

# ruff: noqa: C408
import argparse
import json
import math
import time
import warnings
from pathlib import Path

import numpy as np
import sympy
from scipy.optimize import curve_fit
from tables import RESULTS, publish

from symgp import fit_formula
from symgp.experiments.tables import ResultsTable

TOLERANCE = 1e-3
TURN = 2 * math.pi

# Each spelling gives its constants from a height h, a centre c and a width w, which for a wave is
# a period over 2*pi. `#` stands for the term's number.
SPELLINGS = {
    "peak": [
        ("a#*exp(-(x - m#)^2/(2*s#^2))", lambda h, c, w: dict(a=h, m=c, s=w)),
        ("a#*exp(-4*log(2)*((x - m#)/w#)^2)", lambda h, c, w: dict(a=h, m=c, w=2.355 * w)),
        (
            "a#/(s#*sqrt(2*pi))*exp(-((x - m#)/s#)^2/2)",
            lambda h, c, w: dict(a=2.5 * h * w, m=c, s=w),
        ),
        ("a#/(1 + ((x - m#)/w#)^2)", lambda h, c, w: dict(a=h, m=c, w=w)),
        ("a#*g#/((x - m#)^2 + g#^2)", lambda h, c, w: dict(a=h * w, m=c, g=w)),
    ],
    "tone": [
        ("a#*cos(2*pi*f#*x + p#)", lambda h, c, w: dict(a=h, f=1 / (TURN * w), p=-c / w % TURN)),
        ("a#*sin(2*pi*x/T# + p#)", lambda h, c, w: dict(a=h, T=TURN * w, p=-c / w % TURN)),
        ("a#*sin(k#*(x - m#))", lambda h, c, w: dict(a=h, k=1 / w, m=c)),
        ("a#*sin(k#*x) + b#*cos(k#*x)", lambda h, c, w: dict(a=0.6 * h, b=0.8 * h, k=1 / w)),
    ],
    "decay": [
        ("a#*exp(-k#*(x - START))", lambda h, c, w: dict(a=h, k=1 / w)),
        ("a#*exp(-(x - START)/t#)", lambda h, c, w: dict(a=h, t=w)),
        ("a#*2^(-(x - START)/t#)", lambda h, c, w: dict(a=h, t=0.693 * w)),
    ],
    "step": [
        ("a#/(1 + exp(-k#*(x - m#)))", lambda h, c, w: dict(a=h, k=2 / w, m=c)),
        ("a#/(1 + exp(-(c# + d#*x)))", lambda h, c, w: dict(a=h, c=-2 * c / w, d=2 / w)),
        ("a#*tanh((x - m#)/w#)", lambda h, c, w: dict(a=h / 2, m=c, w=w)),
        ("a#*(1 + erf((x - m#)/(sqrt(2)*s#)))/2", lambda h, c, w: dict(a=h, m=c, s=w)),
        ("a#*Heaviside(x - m#)", lambda h, c, w: dict(a=h, m=c)),
    ],
}
OTHER_SPELLINGS = {
    "peak": [
        ("a#/cosh((x - m#)/w#)^2", lambda h, c, w: dict(a=h, m=c, w=w)),
        ("a#*exp(-abs(x - m#)/w#)", lambda h, c, w: dict(a=h, m=c, w=w)),
        ("a#*(1 + ((x - m#)/w#)^2)^(-n#)", lambda h, c, w: dict(a=h, m=c, w=1.5 * w, n=1.7)),
        ("a#*exp(1 - (x - m#)/w# - exp(-(x - m#)/w#))", lambda h, c, w: dict(a=h, m=c, w=w)),
        (
            "a#*(r#/(1 + ((x - m#)/w#)^2) + (1 - r#)*exp(-log(2)*((x - m#)/w#)^2))",
            lambda h, c, w: dict(a=h, m=c, w=w, r=0.4),
        ),
    ],
    "tone": [
        ("a#*sin(pi*(x - m#)/T#)^2", lambda h, c, w: dict(a=2 * h, m=c, T=TURN * w)),
        (
            "a#*exp(-(x - START)/t#)*cos(k#*(x - START) + p#)",
            lambda h, c, w: dict(a=2 * h, t=20 * w, k=1 / w, p=c / w % TURN),
        ),
    ],
    "decay": [
        ("a#*exp(-((x - START)/t#)^n#)", lambda h, c, w: dict(a=h, t=w, n=0.7)),
        ("a#/(1 + k#*(x - START))", lambda h, c, w: dict(a=h, k=2 / w)),
    ],
    "step": [
        ("a#*atan(k#*(x - m#))", lambda h, c, w: dict(a=h / 3, k=1 / w, m=c)),
        ("a#*exp(-exp(-k#*(x - m#)))", lambda h, c, w: dict(a=h, k=1 / w, m=c)),
        ("a#/(1 + 10^((m# - x)*n#))", lambda h, c, w: dict(a=h, m=c, n=1 / w)),
        ("a#*(x - m#)/sqrt(w#^2 + (x - m#)^2)", lambda h, c, w: dict(a=h / 2, m=c, w=w)),
    ],
}


def curve(seed, number, spellings):
    """The kinds of its terms, its formula, true constants, rough guesses, column and noise."""
    rng = np.random.default_rng([seed, number])

    def log_uniform(low, high):
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    rows, span, height = int(log_uniform(80, 1000)), log_uniform(1e-6, 1e6), log_uniform(1e-6, 1e6)
    start = 0.0 if rng.random() < 0.6 else float(f"{span * log_uniform(3, 1e4):.3g}")
    shares = np.linspace(0, 1, rows) if rng.random() < 0.6 else np.sort(rng.random(rows))
    count, names = number % 3 + 1, list(spellings)
    is_mixed = rng.random() < 0.4
    kinds = [names[i] for i in (rng.integers(4, size=count) if is_mixed else [number % 4] * count)]
    terms, truth, rough = ["y0"], {"y0": height * rng.uniform(-2, 2)}, {}
    rough["y0"], choice, rate = truth["y0"] + 0.3 * height * rng.normal(), rng.random(), 1.0
    for index, kind in enumerate(kinds, 1):
        choice = rng.random() if is_mixed else choice
        form, constants = spellings[kind][int(choice * len(spellings[kind]))]
        h = height * rng.uniform(0.3, 1) * (1 if rng.random() < 0.75 else -1)
        c, w = start + span * rng.uniform(0.1, 0.9), span * log_uniform(max(2 / rows, 0.005), 0.1)
        if kind == "tone":
            w = span / (TURN * log_uniform(1.5, 0.48 * rows))
        if kind == "decay":
            rate *= log_uniform(2.5, 6)
            w = span / rate
        off = 0.3 * rng.normal(size=3)
        guess = (
            h * math.exp(off[0]),
            c + w * off[1],
            w * math.exp(off[2] / (10 if kind == "tone" else 1)),
        )
        truth |= {f"{name}{index}": value for name, value in constants(h, c, w).items()}
        rough |= {f"{name}{index}": value for name, value in constants(*guess).items()}
        origin = f"(x - {start!r})" if start else "x"
        terms.append(form.replace("#", str(index)).replace("(x - START)", origin))
    noise = height * log_uniform(0.002, 0.1) * rng.normal(size=rows)
    return kinds, " + ".join(terms), truth, rough, start + span * shares, noise


def measure(seed, number, spellings):
    kinds, formula, truth, rough, x, noise = curve(seed, number, spellings)
    # The formulas are this script's own.
    function = sympy.lambdify(sympy.symbols(["x", *truth]), sympy.sympify(formula), "scipy")
    y = function(x, *truth.values()) + noise

    def loss(constants):
        return float(np.nan_to_num(np.sum((function(x, *constants) - y) ** 2), nan=math.inf))

    def from_start(start):
        return curve_fit(function, x, y, list(start), maxfev=5000)[0]

    def from_nothing():
        found = fit_formula(formula, {"x": x}, y).parameters_
        return [found[name].value for name in truth]

    def tried(fit):
        began = time.process_time()
        try:
            reached = loss(fit())
        except (RuntimeError, ValueError):
            reached = math.inf
        return reached, round(time.process_time() - began, 4)

    best = min(loss(truth.values()), tried(lambda: from_start(truth.values()))[0])
    record = {"number": number, "kinds": kinds, "rows": len(x), "formula": formula}
    for label, fit in (
        ("fit_formula", from_nothing),
        ("curve_fit from ones", lambda: from_start([1.0] * len(truth))),
        ("curve_fit from rough guesses", lambda: from_start(rough[name] for name in truth)),
    ):
        reached, seconds = tried(fit)
        record[label] = {"best": reached <= best * (1 + TOLERANCE), "seconds": seconds}
        record[label]["ratio"] = float(f"{reached / best:.5g}") if reached < math.inf else None
    return record


def summary(path):
    """The table of one file of results."""
    records = [json.loads(line) for line in path.read_text().splitlines()]
    rows = []
    for label in ("fit_formula", "curve_fit from ones", "curve_fit from rough guesses"):
        seconds = [record[label]["seconds"] for record in records]
        groups = [records, *([r for r in records if len(r["kinds"]) == n] for n in (1, 2, 3))]
        best = [f"{sum(r[label]['best'] for r in group)}/{len(group)}" for group in groups]
        rows.append([label, *best, f"{np.median(seconds):.3f}", f"{max(seconds):.2f}"])
    header = ["Method", "Best fit", "1 term", "2 terms", "3 terms", "Median (s)", "Longest (s)"]
    return ResultsTable(f"Generated curves: {path.stem}", header, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--curves", type=int, default=200)
    parser.add_argument("--families", choices=("usual", "other"), default="usual")
    parser.add_argument("--results", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    folder = arguments.results / "own-formulas"
    path = folder / f"{arguments.families}-{arguments.seed}.jsonl"
    folder.mkdir(parents=True, exist_ok=True)
    path.touch()
    spellings = SPELLINGS if arguments.families == "usual" else OTHER_SPELLINGS
    for number in range(len(path.read_text().splitlines()), arguments.curves):
        record = measure(arguments.seed, number, spellings)
        with path.open("a") as file:
            file.write(json.dumps(record) + "\n")
    publish(folder, [summary(each) for each in sorted(folder.glob("*.jsonl"))])
