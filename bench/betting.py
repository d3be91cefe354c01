"""Time two NumPy versions of one betting test, for BenchmarkBetting.

usage: betting.py COLUMNS.npy global|conditional|local adjusted|kde

The file has a row for each concept and then one for the score. The output is
JSON: the seconds that one test of 400 steps takes in each version.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator

import betting_stepwise
import betting_vectorised
import numpy as np

# Yields the wealth curve of each concept's test, given the concepts and the score.
Family = Callable[[np.ndarray, np.ndarray, np.random.Generator], Iterator[np.ndarray]]

STEPWISE: dict[str, Family] = {
    "global": betting_stepwise.global_family,
    "conditional": betting_stepwise.conditional_family,
    "local": betting_stepwise.local_family,
}
VECTORISED: dict[tuple[str, str], Family] = {
    ("global", "adjusted"): betting_vectorised.global_family,
    ("conditional", "adjusted"): betting_vectorised.adjusted_conditional_family,
    ("conditional", "kde"): betting_vectorised.kde_conditional_family,
    ("local", "adjusted"): betting_vectorised.adjusted_local_family,
    ("local", "kde"): betting_vectorised.kde_local_family,
}


def seconds_per_test(family: Family, concepts: np.ndarray, score: np.ndarray) -> float:
    """Play the family over and over, until a test ends after the first second."""
    rng = np.random.default_rng(0)
    start, tests = time.perf_counter(), 0
    while True:
        for wealth in family(concepts, score, rng):
            assert wealth.shape == (betting_stepwise.STEPS,) and np.isfinite(wealth).all()
            tests += 1
            if (elapsed := time.perf_counter() - start) > 1:
                return elapsed / tests


def check_power(family: Family, concepts: np.ndarray, score: np.ndarray) -> None:
    """Refuse to time a version that cannot find a concept which drives the score."""
    driver = concepts[0] + 2 * (np.arange(len(score)) == 0)  # the explained row stands out
    concepts = np.vstack([driver, concepts[1:]])
    wealth = next(family(concepts, driver + score / 3, np.random.default_rng(0)))
    assert wealth.max() > 1e3, f"{family.__module__}.{family.__name__} has no power"


def main() -> None:
    path, test, sampler = sys.argv[1:]
    columns = np.load(path)
    concepts, score = columns[:-1], columns[-1]
    seconds = {}
    for name, family in ("stepwise", STEPWISE[test]), ("vectorised", VECTORISED[test, sampler]):
        check_power(family, concepts, score)  # and warm up
        seconds[name] = seconds_per_test(family, concepts, score)
    json.dump(seconds, sys.stdout)


if __name__ == "__main__":
    main()
