import numpy as np
import pandas as pd
import pytest

import symgp

LABELS = np.arange(40) % 4 + 1
X = np.linspace(1, 2, 40)


def category(library):
    if library == "pandas":
        return pd.Series(LABELS, dtype="category")
    module = pytest.importorskip(library)
    if library == "polars":
        return module.Series(LABELS.astype(str), dtype=module.Categorical)
    return module.array(LABELS).dictionary_encode()


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("name", ["SymbolicRegressor", "SymbolicClassifier", "SymbolicTransformer"])
def test_a_category_is_no_input(name, library):
    # With whole numbers throughout, the regressor would take the exact path.
    with pytest.raises(ValueError, match=r"column 'Tree' holds a category.*fit each group"):
        getattr(symgp, name)().fit({"Tree": category(library)}, LABELS**2)


def test_a_category_is_never_numbers():
    model = symgp.fit_formula("a*x0", LABELS[:, None], 2.0 * LABELS)
    frame = category("pandas").to_frame()
    for use in (
        lambda: model.fit(X[:, None], category("pandas")),
        lambda: model.fit(frame, LABELS),
        lambda: model.predict(frame),
        lambda: model.predict_exactly(frame),
        lambda: symgp.implicit({"a": category("pandas"), "b": LABELS}),
        lambda: symgp.SymbolicTransformer(target_type="numeric").fit(X[:, None], frame[0]),
    ):
        with pytest.raises(ValueError, match="a category"):
            use()


def test_a_category_gives_classes_whatever_its_labels():
    y = pd.Series(np.where(X > 1.5, 0.25, 0.5), dtype="category")
    settings = {"max_evaluations": 20, "random_state": 0}
    assert symgp.SymbolicClassifier(**settings).fit({"x": X}, y).classes_.tolist() == [0.25, 0.5]
    assert symgp.SymbolicTransformer(1, **settings).fit({"x": X}, y).target_type_ == "classes"
