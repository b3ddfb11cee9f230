from symgp.experiments.runner import TimedRun
from symgp.experiments.scoring import RunScore
from symgp.experiments.summary import accuracy_table, recovery_table, shared_runs
from symgp.experiments.tables import ResultsTable


def scored(problem, seconds=1.0, seed=0, error=None, cpu_share=1.0, **score):
    return TimedRun("m", problem, seed, "", 10.0, seconds, cpu_share, "x0", error), RunScore(
        **score
    )


def test_rates_and_times_count_a_miss_as_the_limit():
    runs = [
        scored("a", 0.5, form=True, exact=True, srbench=True),
        scored("b", 1.5, form=True, cpu_share=0.5),
        scored("c", 0.1),
        scored("d", 0.1, error="crash"),
    ]
    assert recovery_table("t", {"m": runs}).rows == [
        ["m", "4", "2 (50%)", "1 (25%)", "1 (25%)", "1", "1", "5.75", "1.00"]
    ]


def test_methods_are_compared_on_what_all_of_them_ran():
    results = {"one": [scored("a"), scored("b")], "two": [scored("b"), scored("a", seed=1)]}
    assert shared_runs(results) == {"one": [scored("b")], "two": [scored("b")]}


def test_a_failed_seed_lowers_the_median_accuracy():
    runs = [scored("a", r2=0.9, nodes=5), scored("a", r2=0.7, nodes=7), scored("a"), scored("b")]
    table = accuracy_table("t", {"one": runs, "two": []})
    assert table.rows == [["a", "0.700 (6)", "-"], ["b", "failed", "-"], ["median size", "6", "-"]]


def test_each_data_set_counts_once_in_the_median_size():
    sizes = [("a", 5), ("a", 5), ("a", 5), ("b", 20), ("c", 40)]
    table = accuracy_table("t", {"one": [scored(name, r2=0.9, nodes=n) for name, n in sizes]})
    assert table.rows[-1] == ["median size", "20"]


def test_names_stay_text():
    table = ResultsTable("a_b", ["Method", "Form"], [[r"\input{x}|", "50%"]])
    assert r"\textbackslash{}input\{x\}\textbar{} & 50\% \\" in table.latex()
    assert r"\caption{a\_b}" in table.latex()
    assert r"| \\input{x}\| | 50% |" in table.markdown()
