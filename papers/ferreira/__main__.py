"""Ferreira's three experiments beside ours, with every verdict worded from the stored results."""

import argparse
import sys
from pathlib import Path
from statistics import median

from scipy.stats import fisher_exact

from papers.ferreira import experiment
from papers.typesetting import Text, listed
from symgp.experiments.significance import holm, wilson
from symgp.experiments.store import read_lines
from symgp.report import tex

FOLDER = Path(__file__).parent
TITLE = "Ferreira's experiments with ADFs, repeated"
LEVEL = 0.05
# Her successes in 100 runs, in the order of the variants.
PUBLISHED = {"sextic": (98, 96, 95, 90), "kepler": (76, 96, 99)}
PUBLISHED_RUNS, PUBLISHED_IRIS_ROWS = 100, 149
NAMES = {"sextic": "Sextic", "kepler": "Kepler"}


def stored_runs(results: Path) -> dict[tuple[str, str], list[dict]]:
    """The latest record of each seed, for each experiment and variant that has any."""
    found = {}
    for function, (variants, _) in experiment.PLAN.items():
        records = read_lines(results / f"{function.__name__}.jsonl")
        for variant in variants:
            by_seed = {r["seed"]: r for r in records if r["options"] == variant}
            if by_seed:
                found[function.__name__, variant] = [by_seed[seed] for seed in sorted(by_seed)]
    return found


def wins(runs: list[dict]) -> list[dict]:
    return [run for run in runs if run["success"]]


def rate(successes: int, runs: int) -> str:
    low, high = wilson(successes, runs)
    return f"{100 * successes / runs:.0f} [{100 * low:.0f}, {100 * high:.0f}]"


def our_rate(runs: list[dict]) -> str:
    return rate(len(wins(runs)), len(runs))


def regression_gaps(stored: dict) -> dict[str, str]:
    cases = [
        (name, variant, hers, stored[name, variant])
        for name, variants in (("sextic", experiment.SEXTIC), ("kepler", experiment.KEPLER))
        for variant, hers in zip(variants, PUBLISHED[name], strict=True)
    ]
    p_values = [
        fisher_exact([[hers, PUBLISHED_RUNS - hers], [len(wins(r)), len(r) - len(wins(r))]]).pvalue
        for _, _, hers, r in cases
    ]
    rows, outside, different = [], [], []
    for (name, variant, hers, runs), p, adjusted in zip(
        cases, p_values, holm(p_values), strict=True
    ):
        generations = [run["generation"] for run in wins(runs)]
        typical = f"{median(generations):g}" if generations else "none"
        ours = our_rate(runs)
        rows.append([NAMES[name], variant, rate(hers, PUBLISHED_RUNS), ours, f"{p:.2f}", typical])
        low, high = wilson(len(generations), len(runs))
        if not low <= hers / PUBLISHED_RUNS <= high:
            outside.append(f"{NAMES[name]}, {variant}")
        if adjusted < LEVEL:
            different.append(f"{NAMES[name]}, {variant}")
    successes = [run for *_, runs in cases for run in wins(runs)]
    header = ["Problem", "Chromosome", "Ferreira", "symgp", tex.math("p"), "Generation"]
    caption = (
        "Success in percent, with 95% Wilson intervals; Fisher's exact test of the two rates, "
        "unadjusted; and the median generation of our successes."
    )
    squares = [
        [variant, *(our_rate(stored[name, variant]) for name in ("kepler", "kepler_by_squares"))]
        for variant in experiment.KEPLER
    ]
    return {
        "rates": tex.table(header, rows, align="llrrrr", caption=caption),
        "different": counted(different, len(cases)),
        "outside": counted(outside, len(cases)),
        "laws": f"{sum(run['is_law'] for run in successes)} of our {len(successes)}",
        "squares": tex.table(
            ["Chromosome", "Percent error", "Squared error"],
            squares,
            caption="Our success on Kepler's law under two fitness functions.",
        ),
    }


def counted(names: list[str], total: int) -> str:
    return f"{len(names)} of the {total} ({'; '.join(names)})" if names else f"none of the {total}"


def iris_gaps(runs: list[dict]) -> dict[str, str]:
    best = max(runs, key=lambda run: (run["fitness"], -len(run["program"])))
    scores = [round(run["fitness"]) for run in runs]
    reached = [f"{g:,}" for g in sorted(run["generation"] for run in wins(runs))]
    verdict = f"{len(reached)} of our {len(runs)} runs reached her {PUBLISHED_IRIS_ROWS} rows"
    if reached:
        verdict += f", in generation{'s' * (len(reached) > 1)} {listed(reached)}"
    rows = [
        ["Rows right", *map(str, scores)],
        ["Generation", *(f"{run['generation']:,}" for run in runs)],
    ]
    return {
        "iris_verdict": verdict,
        "iris_rate": our_rate(runs),
        "iris_range": f"{min(scores)} to {max(scores)}",
        "iris_best": str(max(scores)),
        "iris_program": tex.Tex(best["program"]),
        "iris_table": tex.table(
            ["Seed", *(str(run["seed"]) for run in runs)],
            rows,
            caption="Iris: each run's best of 150 rows, and the generation that first had it.",
            style=r"\small\setlength{\tabcolsep}{4pt}",
        ),
    }


def paper(results: Path, quick: bool) -> str:
    stored = stored_runs(results)
    planned = experiment.PLAN.values()
    if len(stored) < sum(len(variants) for variants, _ in planned):
        raise ValueError(f"{results} does not hold a run of every experiment yet")
    done, total = sum(map(len, stored.values())), sum(len(v) * runs for v, runs in planned)
    caveat = f"Incomplete: {done:,} of {total:,} runs are in." if done < total else ""
    if quick:
        caveat = "This is the quick mode, whose runs are too few and too short to show anything."
    ((variant, options),) = experiment.IRIS.items()
    gaps = {
        **regression_gaps(stored),
        **iris_gaps(stored["iris", variant]),
        "caveat": caveat,
        "iris_population": str(options.population_size),
        "iris_generations": f"{options.generations:,}",
    }
    text = Text((FOLDER / "text.tex").read_text(encoding="utf-8"))
    return tex.document(TITLE, text.substitute({k: tex.escape(v) for k, v in gaps.items()}))


def show(run: dict) -> None:
    print(run["options"], run["seed"], run["fitness"], run["generation"], file=sys.stderr)


def main(argv=None) -> None:
    parser = argparse.ArgumentParser("python -m papers.ferreira", description=TITLE)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--stored", action="store_true", help="run nothing; typeset what is stored")
    mode.add_argument("--quick", action="store_true", help="a tiny run")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes; -1 for all cores")
    parser.add_argument("--output", type=Path, help="the folder for the results and the PDF")
    options = parser.parse_args(argv)
    output = options.output or (FOLDER / "quick" if options.quick else FOLDER)
    try:
        if not options.stored:
            experiment.run(output / "results", options.quick, options.jobs, show)
        source = output / "paper.tex"
        source.write_text(paper(output / "results", options.quick), encoding="utf-8")
        print(tex.compile_pdf(source))
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. The same command resumes.\n")


if __name__ == "__main__":
    main()
