"""The paper on Taylor GP, with every verdict worded from the stored results."""

from dataclasses import replace
from pathlib import Path
from statistics import mean, median

from papers import typesetting
from papers.taylorgp import experiment
from papers.taylorgp.experiment import EVOLUTIONARY, LONGER, REGRESSORS
from papers.typesetting import caveat, signs, standing
from symgp.experiments.standings import Comparison, figure
from symgp.experiments.store import read_lines
from symgp.experiments.tables import ResultsTable
from symgp.experiments.trial import EXACT
from symgp.report import tex

TITLE = "Does Taylor GP fit better and converge faster?"
TAYLOR, MEASURED = "Taylor GP", "measured sets"
EARLY_SHARE = 0.25


def early_error(trial) -> float:
    return trial.error_after(EARLY_SHARE * trial.budget)


def claim_verdict(result: Comparison, measure) -> str:
    """On the claim that the first method is ahead of all the others."""
    found = set(signs(result, measure).values())
    if found == {1}:
        outcome = "holds"
    elif 1 in found:
        outcome = "holds in part"
    else:
        outcome = "does not hold" if -1 in found else "is not confirmed"
    return f"the claim {outcome}: {result.methods[0]} is {standing(result, measure)}."


def tally(result: Comparison) -> str:
    """For too few problems to test across: on how many each rival has the higher median."""
    ours, *theirs = result.medians().items()
    counts = [
        f"{name} on {sum(ours[1][p] < error for p, error in row.items() if p in ours[1])}"
        for name, row in theirs
    ]
    return (
        f"Of these {len(ours[1])} sets, its median is below that of {typesetting.listed(counts)}."
    )


def solved_early(result: Comparison, population: int) -> str:
    exact = [trial for trial in result.trials if trial.test <= EXACT]
    early = sum(trial.evaluations <= population for trial in exact)
    return (
        f"It is exact in {len(exact)} of {len(result.trials)} runs, and {early} of those ended "
        f"within {population} evaluations, before any breeding."
    )


def group_of(record: dict) -> str:
    if record["measured"]:
        return MEASURED
    return {1: "1 variable", 2: "2 variables"}.get(record["variables"], "3 or 4 variables")


def pruning_gaps(records: dict[str, dict], groups: dict[str, list[str]]) -> dict[str, str]:
    shares = {name: record["pruned"] / record["total"] for name, record in records.items()}
    rows = []
    for title, names in groups.items():
        own = [shares[name] for name in names]
        total = median(records[name]["total"] for name in names)
        rows.append(
            [title, str(len(own)), f"{total:g}", *(f"{f(own):.0%}" for f in (min, median, max))]
        )
    header = ["Problems", "Count", "Sub-spaces", "Least pruned", "Median", "Most"]
    every = shares.values()
    return {
        "pruning_table": ResultsTable(
            "The share of sub-spaces that intervals prune.", header, rows
        ).latex(),
        "pruning_verdict": f"Intervals prune a median of {median(every):.0%} of the sub-spaces, "
        f"from {min(every):.0%} to {max(every):.0%}.",
    }


def work_verdict(result: Comparison) -> str:
    def cpu(method: str) -> float:
        return mean(trial.cpu_seconds for trial in result.trials if trial.method == method)

    text = f"A run of Taylor GP took {cpu(TAYLOR):.2f} CPU seconds on average, and one of GP "
    text += f"{cpu('GP'):.2f}."
    if LONGER in result.methods:
        place = standing(result.select([TAYLOR, LONGER]), "test").replace(LONGER, "it")
        text += (
            f" With {experiment.LONGER_FACTOR} times the budget, GP took {cpu(LONGER):.2f}, "
            f"and Taylor GP is {place}."
        )
    return text


def write(options) -> dict[str, str]:
    plan = experiment.QUICK if options.quick else experiment.FULL
    stored = Comparison.load(options.results / "runs.jsonl")
    records = {r["problem"]: r for r in read_lines(options.results / "pruning.jsonl")}
    names = sorted(set(records) & set(stored.problems), key=lambda name: (len(name), name))
    groups: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: group_of(records[name])):
        groups.setdefault(group_of(records[name]), []).append(name)
    if MEASURED not in groups:
        raise ValueError("too few runs are stored to write the paper; run it with --data")
    formulas = [name for name in names if name not in groups[MEASURED]]

    def among(methods, problems) -> Comparison:
        return stored.select([name for name in methods if name in stored.methods], problems)

    every = (*EVOLUTIONARY, LONGER, *REGRESSORS)
    among(EVOLUTIONARY, names).plot(options.output / "convergence.pdf", groups)
    measured, synthetic = among(every, sorted(groups[MEASURED])), among(every, formulas)
    medians = synthetic.medians()
    return {
        **pruning_gaps(records, groups),
        "caveat": caveat(
            options.quick, stored, len(records) * plan.seeds * (len(plan.methods) + 1)
        ),
        "formula_count": str(len(formulas)),
        "fit_verdict": claim_verdict(among(EVOLUTIONARY, formulas), "test"),
        "speed_verdict": claim_verdict(among(EVOLUTIONARY, formulas), early_error),
        "regressor_standing": standing(among((TAYLOR, *REGRESSORS), formulas), "test"),
        "measured_verdict": claim_verdict(among(EVOLUTIONARY, measured.problems), "test"),
        "measured_tally": tally(among(EVOLUTIONARY + REGRESSORS, measured.problems)),
        "solved_early": solved_early(among([TAYLOR], formulas), plan.population),
        "work_verdict": work_verdict(synthetic),
        "formula_summary": titled("The formulas.", synthetic.summary()),
        "measured_summary": titled("The measured sets.", measured.summary()),
        "measured_table": titled("The measured sets.", measured.table(transpose=True)),
        "formula_table": tex.table(
            ["", *medians],
            [[name, *(figure(row.get(name)) for row in medians.values())] for name in formulas],
            caption="Median test error on each formula.",
            style=r"\footnotesize\setlength{\tabcolsep}{3pt}",
            long=True,
        ),
        "budget": f"{plan.budget:,}",
        "early_budget": f"{EARLY_SHARE * plan.budget:,.0f}",
        "population": str(plan.population),
        "factor": str(experiment.LONGER_FACTOR),
        "seeds": str(plan.seeds),
        "most_rows": str(plan.most_rows),
    }


def titled(subject: str, table: ResultsTable) -> str:
    return replace(table, title=f"{subject} {table.title}").latex()


def main(argv=None) -> None:
    typesetting.main(Path(__file__).parent, TITLE, experiment.run, write, argv)


if __name__ == "__main__":
    main()
