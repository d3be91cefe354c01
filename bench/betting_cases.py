"""Make the tables on which the conditional test's errors are measured, for BenchmarkResidualCases.

usage: betting_cases.py TRIALS write FIRST_SEED SEEDS CASE...
       betting_cases.py TRIALS time FIRST_SEED SEEDS CASE...

TRIALS is the folder with cases.py and conditional.py. `write` prints, for each case
and seed, a line of JSON and then the columns as float64: the concepts, the score, and
the groups if there are any. `time` prints the CPU seconds of the NumPy trial on them all.

A case is one of cases.py, one of those below, or `source:` and one of SOURCES in dependent_cases.py, with _ for a space.
"""

import importlib
import json
import sys
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

ROWS = 5000


@dataclass
class Case:
    concepts: np.ndarray  # rows x concepts
    score: np.ndarray
    real: list[int]  # the concepts that matter
    groups: np.ndarray | None = None
    categorical: list[int] = field(default_factory=list)


def alike(rng: Generator, rows: int = ROWS, concepts: int = 10) -> np.ndarray:
    """Draw concepts whose neighbours are correlated 0.6."""
    distance = np.abs(np.subtract.outer(np.arange(concepts), np.arange(concepts)))
    return rng.multivariate_normal(np.zeros(concepts), 0.6**distance, rows)


def echo(rng: Generator, x: np.ndarray, logit: np.ndarray, real: list[int]) -> Case:
    """Replace concept 0 with a noisy reading of the logit, which the score does not look at."""
    logit = (logit - logit.mean()) / logit.std()
    x[:, 0] = logit + rng.normal(0, 0.6, len(x))
    return Case(x, 1 / (1 + np.exp(-2 * logit)), real)


def parity(rng: Generator) -> Case:
    x = alike(rng)
    return echo(rng, x, np.sign(x[:, 2]) * np.sign(x[:, 7]), [2, 7])


def stairs(rng: Generator) -> Case:
    x = alike(rng)
    return echo(rng, x, np.floor(x[:, 3] - x[:, 6]), [3, 6])


def wave(rng: Generator) -> Case:
    x = alike(rng)
    return echo(rng, x, np.sin(2 * (x[:, 1] + x[:, 5])), [1, 5])


def bump(rng: Generator) -> Case:
    x = alike(rng)
    return echo(rng, x, np.exp(-((x[:, [2, 5, 8]] - 0.4) ** 2).sum(1)), [2, 5, 8])


def switch(rng: Generator) -> Case:
    x = alike(rng)
    return echo(rng, x, np.where(x[:, 9] > 0.3, x[:, 1], -x[:, 4]), [1, 4, 9])


def angle(rng: Generator) -> Case:
    x = alike(rng)
    return echo(rng, x, np.arctan2(x[:, 2], x[:, 8]), [2, 8])


def counts(rng: Generator) -> Case:
    x = rng.poisson(np.exp(alike(rng))).astype(float)
    rate = np.sqrt(1 + x[:, 3] * x[:, 6])
    x[:, 0] = rng.poisson(rate)
    return Case(x, rng.poisson(rate).astype(float), [3, 6])


def clusters(rng: Generator) -> Case:
    """Concept 0 and the score both follow the nearest of 12 centres."""
    x = alike(rng)
    nearest = ((x[:, None, [2, 5, 8]] - rng.normal(size=(12, 3))) ** 2).sum(2).argmin(1)
    return echo(rng, x, rng.normal(size=12)[nearest], [2, 5, 8])


def haystack(rng: Generator) -> Case:
    """An interaction of two among 80 concepts."""
    x = alike(rng, concepts=80)
    return echo(rng, x, x[:, 20] * x[:, 60], [20, 60])


def category(rng: Generator) -> Case:
    """Concept 0 is a category that follows the score, which reads a category of 20 levels."""
    x = alike(rng)
    level = np.minimum(rng.geometric(0.15, ROWS), 20) - 1
    x[:, 1] = level
    case = echo(rng, x, rng.normal(size=20)[level] + x[:, 3] * (level % 2), [1, 3])
    x[:, 0] = np.digitize(x[:, 0], [-1, -0.3, 0.4, 1.5])
    case.categorical = [0, 1]
    return case


def duplicates(rng: Generator) -> Case:
    """250 rows, each 20 times."""
    x = alike(rng, 250)
    return Case(x.repeat(20, 0), (x[:, 4] + rng.normal(size=250)).repeat(20), [4])


def videos(rng: Generator) -> Case:
    """300 groups of very unequal sizes, whose rows are much alike."""
    group = np.repeat(np.arange(300), rng.geometric(1 / 17, 300))
    x = alike(rng, 300)[group] + 0.4 * alike(rng, len(group))
    return Case(x, x[:, 4] + rng.normal(size=300)[group], [4], group)


def sourced(rng: Generator, source: np.ndarray, concepts: int = 10, noise: float = 0.5) -> Case:
    """Each source shifts every concept, and the score, which also reads concept 1. No column names the source."""
    shifts = rng.normal(size=(source.max() + 1, concepts + 1))
    t = shifts[source] + noise * rng.normal(size=(len(source), concepts + 1))
    return Case(t[:, :-1], t[:, -1] + t[:, 1], [1])


def patients(rng: Generator) -> Case:
    """150 patients with very unequal numbers of visits. The readings are skewed, two are categories, and the score saturates."""
    case = sourced(rng, rng.permutation(np.repeat(np.arange(150), rng.geometric(1 / 33, 150))))
    case.concepts[:, 2:6] = np.exp(case.concepts[:, 2:6])
    case.concepts[:, 8:] = np.digitize(case.concepts[:, 8:], [-1, 0, 1])
    return Case(case.concepts, 1 / (1 + np.exp(-3 * case.score)), [1], categorical=[8, 9])


def visits(rng: Generator) -> Case:
    """80 users, each with 6 visits of 10 rows. Both shift the rows."""
    visit = rng.permutation(4800) // 10
    outer, inner = sourced(rng, visit // 6, noise=0.3), sourced(rng, visit, noise=0.3)
    return Case(outer.concepts + 0.5 * inner.concepts, outer.score + 0.5 * inner.score, [1])


def seasons(rng: Generator) -> Case:
    """Hourly readings that wander over days. There are three concepts, so neighbours show little."""
    t = np.array([np.convolve(rng.normal(size=ROWS + 99), np.hanning(100) / 6, "valid") for _ in range(4)]).T
    t += 0.5 * rng.normal(size=t.shape)
    return Case(t[:, :3], t[:, 3] + t[:, 1], [1])


def crowd(rng: Generator) -> Case:
    """100 users, and 40 concepts."""
    return sourced(rng, rng.permutation(ROWS) % 100, concepts=40)


def handful(rng: Generator) -> Case:
    """40 users of 25 rows."""
    return sourced(rng, rng.permutation(1000) % 40)


def ordered(rng: Generator) -> Case:
    """Independent rows that are sorted by their score. Concept 0 has a partial correlation of 0.1."""
    x = rng.normal(size=(ROWS, 10))
    score = 0.1005 * x[:, 0] + x[:, 1:4].sum(1) + rng.normal(size=ROWS)
    return Case(x[np.argsort(score)], np.sort(score), [0, 1, 2, 3])


OWN: dict[str, Callable[[Generator], Case]] = {
    f.__name__: f
    for f in (
        *(parity, stairs, wave, bump, switch, angle, counts, clusters, haystack, category, duplicates, videos),
        *(patients, visits, seasons, crowd, handful, ordered),
    )
}


def make(name: str, seed: int) -> Case:
    if name in OWN:
        return OWN[name](np.random.default_rng([zlib.crc32(name.encode()), seed]))
    if name.startswith("source:"):
        trial = importlib.import_module("dependent_cases")
        concepts, score, real = trial.draw(trial.SOURCES, name.removeprefix("source:").replace("_", " "), seed)
        return Case(concepts, score, sorted(real))
    case = Case(*importlib.import_module("cases").make(name.removesuffix("+group"), seed))
    if name == "users+group":
        # The case does not tell its users, so follow its draws up to the shuffle.
        rng = np.random.default_rng([zlib.crc32(b"users"), seed])
        rng.normal(size=(50 + 5000, 11))
        case.groups = rng.permutation(5000) // 100
        assert case.concepts[case.groups == 0, 0].std() < 0.7, "these are not the users"
    return case


def write(name: str, case: Case) -> None:
    columns = [*case.concepts.T, case.score, *([] if case.groups is None else [case.groups])]
    rows, concepts = case.concepts.shape
    header = {
        "Name": name,
        "Rows": rows,
        "Concepts": concepts,
        "Columns": len(columns),
        "Real": case.real,
        "Categorical": case.categorical,
    }
    sys.stdout.buffer.write(json.dumps(header).encode() + b"\n" + np.array(columns, "<f8").tobytes())


def main() -> None:
    trials, verb, first, count, *names = sys.argv[1:]
    sys.path.insert(0, trials)
    audit = importlib.import_module("conditional").audit
    seconds = 0.0
    for name in names:
        for seed in range(int(first), int(first) + int(count)):
            case = make(name, seed)
            if verb == "write":
                write(name, case)
            else:
                start = time.process_time()
                audit(case.concepts, case.score, seed)
                seconds += time.process_time() - start
    if verb == "time":
        print(seconds)


if __name__ == "__main__":
    main()
