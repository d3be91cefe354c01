"""Time two NumPy versions of one betting test, for BenchmarkBetting.

usage: betting.py COLUMNS.npy global|conditional|local

The file has a row for each concept and then one for the score. The output is
JSON: the seconds that one test of 400 steps takes in each version.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice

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
VECTORISED: dict[str, Family] = {
    "global": betting_vectorised.global_family,
    "conditional": betting_vectorised.conditional_family,
    "local": betting_vectorised.local_family,
}


def seconds_per_test(family: Family, concepts: np.ndarray, score: np.ndarray, tests: int) -> float:
    """Time the family's first tests over and over for two seconds, and return the best rate."""
    rng = np.random.default_rng(0)
    times: list[float] = []
    while sum(times) < 2:
        start = time.perf_counter()
        curves = np.array(list(islice(family(concepts, score, rng), tests)))
        times.append(time.perf_counter() - start)
        assert curves.shape == (tests, betting_stepwise.STEPS) and np.isfinite(curves).all()
    return min(times) / tests


def check_power(family: Family, concepts: np.ndarray, score: np.ndarray) -> None:
    """Refuse to time a version that cannot find a concept which drives the score."""
    driver = concepts[0] + 2 * (np.arange(len(score)) == 0)  # the explained row stands out
    concepts = np.vstack([driver, concepts[1:]])
    wealth = next(family(concepts, driver + score / 3, np.random.default_rng(0)))
    assert wealth.max() > 1e3, f"{family.__module__}.{family.__name__} has no power"


def main() -> None:
    path, test = sys.argv[1:]
    columns = np.load(path)
    concepts, score = columns[:-1], columns[-1]
    seconds = {}
    # Stepwise tests share no work, so one stands for the family.
    for name, family, tests in ("vectorised", VECTORISED[test], len(concepts)), ("stepwise", STEPWISE[test], 1):
        check_power(family, concepts, score)  # and warm up
        seconds[name] = seconds_per_test(family, concepts, score, tests)
    json.dump(seconds, sys.stdout)


if __name__ == "__main__":
    main()
