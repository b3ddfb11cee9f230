"""The paper on impact-aware crossover, with every verdict worded from the stored results."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import sympy

from papers import typesetting
from papers.iac import experiment, validity
from papers.iac.experiment import PAPER_METHODS
from papers.typesetting import caveat, listed, standing
from symgp.algebra.printing import latex
from symgp.experiments.significance import holm, signed_rank, wilson
from symgp.experiments.standings import LEVEL, Comparison
from symgp.experiments.store import read_lines
from symgp.experiments.tables import ResultsTable
from symgp.report import tex

TITLE = "Does impact-aware crossover lead?"
CLAIMED_BEHIND = ("GPPDE", "SSGX", "DGX")


def validity_gaps(records: list[dict]) -> dict[str, str]:
    latest = {(r["ranking"], r["sites"]): np.array(r["log_ratios"]) for r in records}
    tests = [signed_rank(-ratios) for ratios in latest.values()]
    rows, outcomes = [], {}
    for (key, ratios), (advantage, _), p_value in zip(
        latest.items(), tests, holm([p for _, p in tests]), strict=True
    ):
        larger = int((ratios > 0).sum())
        low, high = wilson(larger, len(ratios))
        share, factor = f"{larger / len(ratios):.0%}", f"{10 ** np.median(ratios):.2f}"
        rows.append([*key, f"{share} ({low:.0%} to {high:.0%})", factor, f"{p_value:.2g}"])
        outcomes[key] = advantage > 0.5 and p_value < LEVEL, share, factor
    holds, share, factor = outcomes["magnitude of the mean", "halves"]
    header = ["Ranking", "Sites", "Larger at high sites", "Median ratio", "p"]
    title = (
        "The validity experiment. Shares of trees have 95% Wilson intervals; "
        "p is by the signed-rank test on the log ratios, with Holm's correction."
    )
    return {
        "validity_verdict": f"The validity claim {'holds' if holds else 'is not confirmed'}: "
        f"the output changes more at high-impact sites in {share} of the trees, "
        f"and the median ratio of the changes is {factor}.",
        "validity_table": ResultsTable(title, header, rows, labels=2).latex(),
        "trees": f"{min(map(len, latest.values())):,}",
    }


def lead_verdict(result: Comparison, measure: str) -> str:
    """On the claim that IAC is ahead of GPPDE, SSGX and DGX on every problem."""
    medians = result.medians(measure)
    contrasts = [c for c in result.contrasts(measure, "IAC") if c.method in CLAIMED_BEHIND]
    ahead = sum(medians["IAC"][c.problem] < medians[c.method][c.problem] for c in contrasts)
    better, worse = (sum(c.sign == sign for c in contrasts) for sign in (-1, 1))
    if ahead < len(contrasts):
        outcome = "does not hold" if worse else "is not confirmed"
    else:
        outcome = "holds" if better == len(contrasts) else "holds for the medians"
    return (
        f"the claim {outcome}: IAC has the lower median in {ahead} of the {len(contrasts)} "
        f"pairings of a rival and a problem, and is significantly better in {better} "
        f"and significantly worse in {worse}."
    )


def others_gaps(result: Comparison) -> dict[str, str]:
    ranks, _ = result.ranks()
    order = sorted(ranks, key=ranks.get)
    result = result.select(order)

    def place(name: str) -> str:
        return f"{name} is number {1 + sum(rank < ranks[name] for rank in ranks.values())}"

    blind = "has not been compared with its blind control yet"
    if "Blind IAC" in ranks:
        pair = result.select(["IAC", "Blind IAC"])
        blind = "is " + standing(pair, "test").replace("Blind IAC", "its blind control")
    medians = result.table(baseline="IAC", transpose=True)
    short = [
        name.replace("Vladislavleva", "Vlad.").replace("Keijzer", "Keij.")
        for name in medians.header
    ]
    return {
        "others_verdict": f"Of {len(order)} methods by mean rank of the test error, "
        f"{listed(order[:3])} lead; "
        f"{listed([place(name) for name in ('IAC', 'Standard', 'Graft') if name in ranks])}. "
        f"Across problems, IAC {blind}.",
        "others_summary": result.summary(baseline="IAC").latex(),
        "others_table": typesetting.wide(replace(medians, header=short)),
    }


def problem_table(names: tuple[str, ...]) -> str:
    rows = []
    for problem in map(experiment.classic_problem, names):
        named = dict(zip(problem.symbols, map(sympy.Symbol, problem.names), strict=True))
        first = problem.variables[0]
        rows.append(
            [
                problem.name,
                tex.math(latex(problem.formula.xreplace(named))),
                tex.math(f"[{first.low:g}, {first.high:g}]"),
                f"{problem.rows}, {'grid' if problem.sampling == 'grid' else 'random'}",
            ]
        )
    header, style = ["Problem", "Formula", "Range", "Rows"], r"\small\def\arraystretch{1.35}"
    return tex.table(header, rows, align="lllr", caption="The classic problems.", style=style)


def write(options) -> dict[str, str]:
    plan = experiment.QUICK if options.quick else experiment.FULL
    stored = Comparison.load(options.results / "runs.jsonl")
    problems = [name for name in plan.classic + plan.measured if name in stored.problems]
    five = stored.select([*PAPER_METHODS], problems)
    five.plot(options.output / "convergence.pdf")
    return {
        **validity_gaps(read_lines(options.results / "validity.jsonl")),
        **others_gaps(stored.select(problems=problems, seeds=range(plan.other_seeds))),
        "caveat": caveat(options.quick, stored, plan.runs),
        "test_verdict": lead_verdict(five, "test"),
        "train_verdict": lead_verdict(five, "train"),
        "standing": standing(five, "test"),
        "problem_table": problem_table(plan.classic),
        "train_table": five.table("train").latex(),
        "test_table": five.table("test").latex(),
        "summary": five.summary().latex(),
        "budget": f"{plan.budget:,}",
        "population": str(plan.population),
        "seeds": str(plan.seeds),
        "other_seeds": str(plan.other_seeds),
        "measured_rows": str(experiment.MEASURED_ROWS),
        "donors": str(validity.DONORS),
        "fewest_nodes": str(validity.FEWEST_NODES),
        "validity_rows": str(validity.ROWS),
    }


def main(argv=None) -> None:
    typesetting.main(Path(__file__).parent, TITLE, experiment.run, write, argv)


if __name__ == "__main__":
    main()
