"""gplearn at a budget of evaluations, with the history that a convergence curve needs."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


def bounded_exp(x):
    return np.exp(np.minimum(x, 100.0))


class Gplearn(RegressorMixin, BaseEstimator):
    """Its defaults, but with the paper's functions and squared error. The best so far is kept."""

    def __init__(self, population_size=1000, max_evaluations=20_000, random_state=None):
        self.population_size = population_size
        self.max_evaluations = max_evaluations
        self.random_state = random_state

    @np.errstate(all="ignore")
    def fit(self, X, y):
        from gplearn.functions import make_function
        from gplearn.genetic import SymbolicRegressor

        exp = make_function(function=bounded_exp, name="exp", arity=1, wrap=False)
        model = SymbolicRegressor(
            population_size=self.population_size,
            function_set=["add", "sub", "mul", "div", "sin", "cos", "log", "sqrt", exp],
            metric="rmse",
            parsimony_coefficient=0.001 * y.std(),  # its default, for a target of unit scale
            warm_start=True,
            low_memory=True,
            random_state=self.random_state,
        )
        self.history_, error = [], np.inf
        for generation in range(1, self.max_evaluations // self.population_size + 1):
            program = model.set_params(generations=generation).fit(X, y)._program
            self.n_evaluations_ = generation * self.population_size
            if generation == 1 or not program.raw_fitness_ >= error:
                self.program_, error = program, program.raw_fitness_
                self.history_.append((self.n_evaluations_, self.predict(X)))
            if error < 1e-9 * y.std():
                break
        return self

    @np.errstate(all="ignore")
    def predict(self, X):
        return self.program_.execute(X)
