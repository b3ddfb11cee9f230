"""The benchmarks of guess_sequence, guess_series and identify. Each resumes from its results."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sympy
from held_out import CONSTANTS, SEQUENCES
from peers import mpmath_answers, sympy_answers, within
from random_inputs import random_number, random_sequence

from symgp import guess_sequence, guess_series, identify
from symgp.experiments.grid import repeat
from symgp.experiments.tables import ResultsTable

RESULTS = Path(__file__).resolve().parent / "results"
DEFAULT_TIME, SHORT_TIME = 10.0, 0.4
FURTHER_TERMS, FURTHER_DIGITS = 6, 30
n = sympy.Symbol("n")


def _terms(formula: sympy.Expr, count: int) -> list[sympy.Expr]:
    return [formula.subs(n, i) for i in range(count)]


def _digits(number: sympy.Expr, count: int = 50) -> str:
    return str(number.evalf(count))


EXAMPLES = {
    "Catalan": (guess_sequence, _terms(sympy.catalan(n), 10)),
    "Lucas": (guess_sequence, _terms(sympy.lucas(n), 10)),
    "Motzkin": (guess_sequence, "1 1 2 4 9 21 51 127 323 835 2188 5798"),
    "derangements": (guess_sequence, _terms(sympy.subfactorial(n), 12)),
    "1, 2, 4, 8, 16, 31, 57, 99": (guess_sequence, "1 2 4 8 16 31 57 99"),
    "n! + 2^n": (guess_sequence, _terms(sympy.factorial(n) + 2**n, 10)),
    "2^(n^2) - n": (guess_sequence, _terms(2 ** (n**2) - n, 10)),
    "30 primes": (guess_sequence, list(sympy.primerange(114))),
    "pi^2/12 - log(2)^2/2": (identify, _digits(sympy.pi**2 / 12 - sympy.log(2) ** 2 / 2)),
    "sqrt(2) + sqrt(3)": (identify, _digits(sympy.sqrt(2) + sympy.sqrt(3))),
    "exp(pi)/3": (identify, _digits(sympy.exp(sympy.pi) / 3)),
    "1, 1, 3/2, ..., 231/16": (guess_series, "1 1 3/2 5/2 35/8 63/8 231/16"),
}


def timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, dict[str, Any]]:
    """The processor time includes that of the process that does the search."""
    wall, processor = time.perf_counter(), sum(os.times()[:4])
    found = call(*arguments, **options)
    seconds = {"seconds": time.perf_counter() - wall, "cpu": sum(os.times()[:4]) - processor}
    answer = None if found is None else str(found).splitlines()[0].split("  ", 1)[1].strip()
    return found, {"answer": answer, **{key: round(s, 3) for key, s in seconds.items()}}


def example(name: str) -> dict[str, Any]:
    return timed(*EXAMPLES[name])[1]


def examples(options: argparse.Namespace) -> list[ResultsTable]:
    records = stored(options, "examples", example, {"name": list(EXAMPLES)})
    rows = [
        [r["name"], r["answer"] or "nothing", f"{r['seconds']:.2f}", f"{r['cpu']:.2f}"]
        for r in records
    ]
    return [ResultsTable("Examples", ["Input", "Answer", "Seconds", "CPU seconds"], rows, 2)]


def lawless(subject: str, seed: int) -> dict[str, Any]:
    """Every tenth input gets the default limit; the offset lets it meet every kind."""
    make, guess = (
        (random_number, identify) if subject == "numbers" else (random_sequence, guess_sequence)
    )
    limit = DEFAULT_TIME if seed % 10 == seed // 10 % 10 else SHORT_TIME
    kind, given = make(seed)
    return {"kind": kind, "limit": limit, **timed(guess, given, max_time=limit)[1]}


def false_answers(options: argparse.Namespace) -> list[ResultsTable]:
    grid = {"seed": range(options.count), "subject": ["numbers", "sequences"]}
    records = stored(options, "false-answers", lawless, grid)
    rows = []
    for subject in grid["subject"]:
        for limit in (DEFAULT_TIME, SHORT_TIME):
            if group := [r for r in records if (r["subject"], r["limit"]) == (subject, limit)]:
                false = sum(r["answer"] is not None for r in group)
                cut = sum(r["seconds"] >= limit for r in group)
                cpu = f"{statistics.median(r['cpu'] for r in group):.2f}"
                rows.append([subject, f"{limit:g}", *map(str, (len(group), false, cut)), cpu])
    header = ["Input", "Limit (s)", "Count", "False answers", "Cut short", "Median CPU seconds"]
    tables = [ResultsTable("Random inputs", header, rows)]
    if cases := [[str(r["seed"]), r["kind"], r["answer"]] for r in records if r["answer"]]:
        tables.append(ResultsTable("False answers", ["Seed", "Kind", "Answer"], cases, 3))
    return tables


def _truth(name: str) -> Any:
    if name in CONSTANTS:
        number, count = CONSTANTS[name]
        return number.evalf(count + FURTHER_DIGITS + 10)
    term, given, start = SEQUENCES[name]
    return [sympy.Rational(term(i)) for i in range(start, start + given + FURTHER_TERMS)]


def ours(name: str) -> dict[str, Any]:
    truth = _truth(name)
    if name in CONSTANTS:
        count = CONSTANTS[name][1]
        found, record = timed(identify, _digits(truth, count))
        error = found and abs(found.expression.evalf(count + FURTHER_DIGITS + 10) / truth - 1)
        is_right = found and error < 10.0 ** (-count - FURTHER_DIGITS)
    else:
        _, given, start = SEQUENCES[name]
        found, record = timed(guess_sequence, truth[:given], start)
        is_right = found and found.terms(len(truth)) == truth
    return {"verdict": "found" if is_right else "wrong" if found else "missed", **record}


def peer(name: str, seconds: float) -> dict[str, Any]:
    truth = _truth(name)
    if name in CONSTANTS:
        count = CONSTANTS[name][1]
        return {"verdict": within(seconds, mpmath_answers(_digits(truth, count), count, truth))}
    return {"verdict": within(seconds, sympy_answers(truth, SEQUENCES[name].given))}


def held_out(options: argparse.Namespace) -> list[ResultsTable]:
    grid = {"name": [*SEQUENCES, *CONSTANTS]}
    own = stored(options, "held-out", ours, grid)
    others = stored(options, "held-out-peers", peer, {**grid, "seconds": [options.peer_time]})
    rows = []
    for subject, names, rival in (
        ("sequences", SEQUENCES, "SymPy"),
        ("constants", CONSTANTS, "mpmath"),
    ):
        for method, records in (("symgp", own), (rival, others)):
            verdicts = [r["verdict"] for r in records if r["name"] in names]
            wrong = str(verdicts.count("wrong")) if method == "symgp" else "not counted"
            counts = len(verdicts), verdicts.count("found"), verdicts.count("out of time")
            rows.append([subject, method, *map(str, counts), wrong])
    failures = [
        [r["name"], r["verdict"], other["verdict"]]
        for r, other in zip(own, others, strict=True)
        if r["verdict"] != "found"
    ]
    title = f"Held-out problems (the peers have {options.peer_time:g} s of CPU)"
    return [
        ResultsTable(title, ["Input", "Method", "Count", "Found", "Out of time", "Wrong"], rows, 2),
        ResultsTable("What symgp did not find", ["Problem", "symgp", "Peer"], failures, 3),
    ]


def stored(
    options: argparse.Namespace, name: str, function: Callable[..., Any], grid: dict[str, Any]
) -> list[dict[str, Any]]:
    """Records are kept until --redo, whatever is edited."""
    store = options.results / f"{name}.jsonl"
    return repeat(function, grid, store=store, redo=options.redo, setup=name)


def main() -> None:
    benchmarks = {"examples": examples, "false-answers": false_answers, "held-out": held_out}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--count", type=int, default=1000, help="random inputs of each subject")
    parser.add_argument("--peer-time", type=float, default=10.0, help="CPU seconds for a problem")
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--redo", action="store_true", help="repeat stored runs")
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    tables = benchmarks[options.benchmark](options)
    for suffix, render in (("md", ResultsTable.markdown), ("tex", ResultsTable.latex)):
        text = "\n\n".join(map(render, tables)) + "\n"
        (options.results / f"{options.benchmark}.{suffix}").write_text(text, encoding="utf-8")
    print(*map(ResultsTable.markdown, tables), sep="\n\n")


if __name__ == "__main__":
    main()
