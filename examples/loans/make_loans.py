"""Generates loan applicants, and the scores of two models for them: make_loans.py OUT.parquet"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Values = NDArray[np.float64]


def sigmoid(x: Values) -> Values:
    return np.asarray(1 / (1 + np.exp(-x)))


def applicants(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """The women work fewer paid hours, so income and savings carry a trace of sex."""
    female, age = rng.random(rows) < 0.5, rng.integers(20, 70, rows)
    hours = rng.normal(np.where(female, 33, 40), 8).clip(5, 70).round()
    income = (hours * (600 + 8 * age) * rng.lognormal(0, 0.25, rows)).round(-2)
    return pd.DataFrame(
        {
            "sex": np.where(female, "female", "male"),
            "age": age,
            "hours": hours,
            "income": income,
            "savings": (income * rng.lognormal(-1, 0.6, rows)).round(-2),
            "debt": (9000 * rng.lognormal(0, 0.5, rows)).round(-2),
            "housing": rng.choice(["rents", "owns", "with family"], rows, p=[0.5, 0.35, 0.15]),
            "credit_history": rng.normal(650, 60, rows).round(),
        }
    )


def fit(features: pd.DataFrame, labels: NDArray[np.bool_]) -> Values:
    """Fits a logistic regression by gradient descent, and returns its scores."""
    x = pd.get_dummies(features).to_numpy(float)
    x = np.c_[(x - x.mean(0)) / x.std(0), np.ones(len(x))]
    weights = np.zeros(x.shape[1])
    for _ in range(500):
        weights += x.T @ (labels - sigmoid(x @ weights)) / len(x)
    return sigmoid(x @ weights)


def loans(rows: int = 8000, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    table = applicants(rng, rows)
    means = np.log((table.income + table.savings) / table.debt) + 0.5 * (table.housing == "owns")
    repaid = rng.random(rows) < sigmoid((1.5 * means + (table.credit_history - 650) / 50 - 2.5).to_numpy())
    unfair = repaid & ~((table.sex == "female").to_numpy() & (rng.random(rows) < 0.2))
    scores = {"p_blind": fit(table.drop(columns="sex"), repaid), "p_biased": fit(table, unfair)}
    # The models read the credit history and the reviewer does not get it, as a review seldom has all of a model's inputs.
    return table.drop(columns="credit_history").assign(**scores)


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.parent.mkdir(parents=True, exist_ok=True)
    loans().to_parquet(out)
