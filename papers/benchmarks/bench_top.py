"""How often is the answer on a bench-top curve sound, and do its band, rivals and outliers hold?"""

from collections.abc import Callable
from itertools import pairwise
from statistics import median

import numpy as np
from batches import make_parser, results_folder, run_missing
from curves import FAMILY_FILES, Case, Soundness, make_cases
from statements import band_points
from suites import OWN_PYTHON, all_methods, stating_method
from tables import publish, share

from symgp.experiments.methods import Method
from symgp.experiments.runner import TimedRun, load_runs
from symgp.experiments.tables import MISSING, ResultsTable

Judged = list[tuple[Case, TimedRun, Soundness]]

GROUPS: dict[str, Callable[[Case], bool]] = {
    "Sound": lambda case: True,
    "No outlier": lambda case: case.outlier is None,
    "Outlier": lambda case: case.outlier is not None,
    "Usual": lambda case: case.family.usual,
    "Unusual": lambda case: not case.family.usual,
    "Distant origin": lambda case: case.origin != 0,
}
PROBABILITY_EDGES = (0, 0.05, 0.2, 0.5, 0.8, 0.95, 1)


def curve_methods(operon_python: str) -> dict[str, Method]:
    methods = [
        stating_method("symgp", doubts=True),
        stating_method("symgp-no-shapes", doubts=True, options={"shapes": False}),
        all_methods(OWN_PYTHON, operon_python)["operon"],
    ]
    return {method.name: method for method in methods}


def judged(case: Case, run: TimedRun) -> tuple[Case, TimedRun, Soundness]:
    return case, run, Soundness() if run.error else case.judge_text(run.formula)


def sound_share(results: Judged, belongs: Callable[[Case], bool]) -> str:
    return share([verdict.sound for case, _, verdict in results if belongs(case)])


def soundness_table(title: str, results: dict[str, Judged]) -> ResultsTable:
    rows = [
        [
            method,
            *(sound_share(found, belongs) for belongs in GROUPS.values()),
            str(sum(bool(run.error) for _, run, _ in found)),
            str(sum(run.disturbed for _, run, _ in found)),
            f"{median(run.seconds for _, run, _ in found):.2f}",
        ]
        for method, found in results.items()
    ]
    return ResultsTable(title, ["Method", *GROUPS, "Failed", "Disturbed", "Time"], rows)


def family_table(title: str, results: dict[str, Judged]) -> ResultsTable:
    families = dict.fromkeys(case.family for found in results.values() for case, _, _ in found)
    rows = [
        [
            family.name,
            *(sound_share(found, lambda c, f=family: c.family == f) for found in results.values()),
        ]
        for family in families
    ]
    return ResultsTable(f"{title}: sound, by family", ["Family", *results], rows)


def band_holds(case: Case, run: TimedRun) -> list[bool]:
    """Whether the band holds the true curve, at each of its points."""
    low, high = np.array(run.details["band"])
    truth = case.curve(band_points(case.x))
    return ((low <= truth) & (truth <= high)).tolist()


def statements_row(method: str, results: Judged) -> list[str]:
    named = [(c.outlier, r.details["outliers"]) for c, r, _ in results if "outliers" in r.details]
    return [
        method,
        share([held for c, r, _ in results if "band" in r.details for held in band_holds(c, r)]),
        share([bool(rows) for outlier, rows in named if outlier is None]),
        share([outlier in rows for outlier, rows in named if outlier is not None]),
        share([bool(set(rows) - {outlier}) for outlier, rows in named if outlier is not None]),
    ]


def statements_table(title: str, results: dict[str, Judged]) -> ResultsTable:
    header = ["Method", "Band holds the curve", "Names a row, none slipped"]
    header += ["Names the slipped row", "Names another row"]
    rows = [statements_row(method, found) for method, found in results.items()]
    return ResultsTable(f"{title}: the 95% band and outliers", header, rows)


def calibration_table(title: str, results: Judged) -> ResultsTable:
    """Rivals by their probability, in the fits that had the true form among them."""
    fits = [
        [(probability, case.has_true_form(text)) for text, probability in run.details["rivals"]]
        for case, run, _ in results
        if "rivals" in run.details
    ]
    with_truth = [any(true for _, true in rivals) for rivals in fits]
    rivals = [rival for fit, kept in zip(fits, with_truth, strict=True) if kept for rival in fit]
    rows = []
    for low, high in pairwise(PROBABILITY_EDGES):
        group = [(p, true) for p, true in rivals if low < min(p, 1) <= high]
        mean = f"{np.mean([p for p, _ in group]):.1%}" if group else MISSING
        rows.append([f"{low:.0%} to {high:.0%}", mean, share([true for _, true in group])])
    title = f"{title}: rivals, in the {share(with_truth)} of fits that list the true form"
    return ResultsTable(title, ["Probability", "Mean", "True form"], rows)


def make_tables(title: str, results: dict[str, Judged]) -> list[ResultsTable]:
    tables = [soundness_table(title, results)]
    stating = {m: found for m, found in results.items() if any(r.details for _, r, _ in found)}
    if stating:
        tables.append(statements_table(title, stating))
    tables += [calibration_table(f"{title}, {method}", found) for method, found in stating.items()]
    return tables


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("--families", choices=FAMILY_FILES, default="development")
    add("--seeds", nargs="+", type=int, default=range(6), help="default: 0 to 5")
    add("--every", type=int, default=1, metavar="N", help="run every Nth curve only")
    add("--methods", nargs="*", choices=curve_methods(OWN_PYTHON), default=["symgp"])
    add("--operon-python", default=OWN_PYTHON, help="command of a Python with pyoperon")
    add("--by-family", action="store_true", help="name the held-out families in a table too")
    options = parser.parse_args()
    folder = results_folder(f"curves-{options.families}", options)
    cases = {case.name: case for case in make_cases(options.families, options.seeds)}
    is_named = options.by_family or options.families == "development"
    methods = curve_methods(options.operon_python)
    for name in options.methods:
        chosen = list(cases.values())[:: options.every]
        run_missing(methods[name], chosen, folder, options, quiet=not is_named)
    results = {}
    for name, method in methods.items():
        if runs := load_runs(method, cases.values(), folder / f"{name}.jsonl", options.max_time):
            results[name] = [judged(cases[run.problem], run) for run in runs]
    if results:
        by_family = [family_table(folder.name, results)] if is_named else []
        publish(folder, make_tables(folder.name, results) + by_family)


if __name__ == "__main__":
    main()
