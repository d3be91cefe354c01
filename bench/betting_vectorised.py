"""The betting tests as fast as we can make them in NumPy.

All steps of a test are computed at once, in float32, on bands of the lower triangle
of the kernel matrices. The sampler is kde.
"""

from bisect import insort
from collections.abc import Callable, Iterator

import numpy as np
from betting_stepwise import STEPS
from scipy.spatial.distance import pdist

BAND = 50
BANDS = [(lo, lo + BAND) for lo in range(1, STEPS + 1, BAND)]
EARLIER = np.tri(STEPS + 1, k=-1, dtype=np.float32)  # EARLIER[t, i]: i came before t
EARLIER_PAIRS = EARLIER.repeat(2, axis=1)
SEEN = np.arange(1, STEPS + 1)
STAKES = np.arange(1, 20)[:, None] / 20
HELD = STEPS + 1


def scaled(x: np.ndarray, pilot: np.ndarray) -> np.ndarray:
    """Return x in units where the kernel is exp(-d²)."""
    squares = pdist(pilot.reshape(len(pilot), -1), "sqeuclidean")
    rank = int(0.9 * len(squares))
    squares.partition(rank)
    return np.asarray(x / np.sqrt(2 * squares[rank]), np.float32)


def bell(u: np.ndarray, history: np.ndarray) -> np.ndarray:
    d: np.ndarray = np.subtract.outer(u, history)
    np.square(d, out=d)
    np.negative(d, out=d)
    np.exp(d, out=d)
    return d


def contrast(u: np.ndarray, v: np.ndarray, history: np.ndarray) -> np.ndarray:
    k = bell(u, history)
    k -= bell(v, history)
    return k


def play(statistics: np.ndarray) -> np.ndarray:
    """Return the wealth of the mixture bettor after each bet."""
    values = statistics.tolist()
    earlier, spreads = sorted(values[:2]), [1.0, 1.0]
    for last, g in enumerate(values[2:], 1):  # faster than sorting every prefix at once
        i, a = divmod(last, 10)
        k, b = divmod(9 * last, 10)
        low, high = earlier[i], earlier[k]
        spreads.append(high - low + (b * (earlier[k + 1] - high) - a * (earlier[i + 1] - low)) / 10)
        insort(earlier, g)
    payoffs = np.tanh(statistics / np.maximum(spreads, 1e-12))
    return np.asarray(np.cumprod(1 + STAKES * payoffs, axis=1).mean(axis=0))


def global_family(concepts: np.ndarray, score: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    for concept in concepts:
        rows = rng.choice(len(score), 2 * HELD, replace=False)
        y, z = (scaled(x[rows], rng.choice(x, 256)) for x in (score, concept))
        g = np.empty(STEPS)
        for lo, hi in BANDS:
            first, second = slice(2 * lo, 2 * hi, 2), slice(2 * lo + 1, 2 * hi, 2)
            a, b = (contrast(x[first], x[second], x[: 2 * hi]) for x in (y, z))
            earlier, n = EARLIER_PAIRS[lo:hi, : 2 * hi], 2 * SEEN[lo - 1 : hi - 1]
            a *= earlier
            g[lo - 1 : hi - 1] = (np.vecdot(a, b) - np.vecdot(a, earlier) * np.vecdot(b, earlier) / n) / n
        yield play(g)


def two_sample(z: np.ndarray, null: np.ndarray, context: Callable[[int, int], np.ndarray] | None = None) -> np.ndarray:
    """Return the statistics of a local test, or with a context's kernel those of a conditional one."""
    g = np.empty(STEPS)
    for lo, hi in BANDS:
        k = contrast(z[lo:hi], null[lo:hi], z[:hi])
        k -= contrast(z[lo:hi], null[lo:hi], null[:hi])
        if context:
            k *= context(lo, hi)
        g[lo - 1 : hi - 1] = np.vecdot(k, EARLIER[lo:hi, :hi])
    return np.asarray(g / SEEN)


def solve(squares: np.ndarray, neff: float, log_rate: float) -> tuple[np.ndarray, float]:
    """Return weights with an effective size of neff, and their log rate, by the secant method."""
    squares = squares.min() - squares
    slope, last = -1.0, None
    while True:
        w = np.exp(squares * np.float32(np.exp(log_rate)))
        excess = float(np.log(w.sum() ** 2 / (w @ w) / neff))
        if abs(excess) < 0.005:
            return w, log_rate
        if last:
            slope = (excess - last[1]) / (log_rate - last[0])
        last = log_rate, excess
        log_rate -= min(max(excess / slope, -2), 2)


def choose(w: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    running = w.cumsum(dtype=np.float64)
    return np.asarray(running[:-1].searchsorted(rng.random(count) * running[-1]))


def conditional_family(concepts: np.ndarray, score: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    order = rng.permutation(len(score))
    table, y = concepts[:, order].astype(np.float32), score[order]
    for j, z in enumerate(table):
        yield kde_game(z, y, np.delete(table, j, 0).T, rng)


def kde_game(z: np.ndarray, y: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    fit, fitted, pilot = others[HELD:], z[HELD:], slice(HELD, HELD + 256)
    null, log_rate, powers = np.empty(HELD), 0.0, np.stack([fitted**0, fitted, fitted**2])
    for t, squares in enumerate(np.vecdot(fit, fit) - 2 * others[:HELD] @ fit.T):
        w, log_rate = solve(squares, 2000, log_rate)
        total, first, second = powers @ w
        spread = np.sqrt(second / total - (first / total) ** 2)
        null[t] = fitted[choose(w, 1, rng)[0]] + 2000**-0.2 * spread * rng.normal()
    c = np.column_stack([scaled(y[:HELD], y[pilot]), scaled(others[:HELD], others[pilot])])
    norms = np.vecdot(c, c)
    k = np.exp(2 * c @ c.T - norms - norms[:, None])
    z, null = scaled(np.stack([z[:HELD], null]), z[pilot])
    return play(two_sample(z, null, lambda lo, hi: k[lo:hi, :hi]))


def subsets(m: int, rng: np.random.Generator) -> Iterator[tuple[list[int], list[int]]]:
    """Yield, for each concept, the concepts held fixed with it and without it."""
    for j in range(m):
        given = [k for k in rng.permutation(m).tolist() if k != j][:2]
        yield [*given, j], given


def local_game(draws: list[np.ndarray]) -> np.ndarray:
    both = np.stack(draws)
    y, null = scaled(both[:, 64:], both[:, :64].ravel())
    return play(two_sample(y, null))


def local_family(concepts: np.ndarray, score: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    offsets = (concepts - concepts[:, :1]).astype(np.float32)
    lifted = np.vstack([offsets, -(offsets**2).sum(axis=0) / 2])  # the nearest row has the largest product
    for sets in subsets(len(concepts), rng):
        draws = []
        for given in sets:
            w, _ = solve((offsets[given] ** 2).sum(axis=0), 2000, 0)
            free = np.delete(np.arange(len(concepts)), given)
            centred = offsets[free] - (offsets[free] @ w / w.sum())[:, None]
            root = np.linalg.cholesky((centred * w) @ centred.T / w.sum()) * 2000 ** (-1 / (len(free) + 4))
            vectors = np.zeros((len(lifted), 64 + HELD), np.float32)
            vectors[free] = offsets[np.ix_(free, choose(w, 64 + HELD, rng))] + root @ rng.normal(size=(len(free), 64 + HELD))
            vectors[-1] = 1
            draws.append(score[np.concatenate([(v.T @ lifted).argmax(axis=1) for v in np.split(vectors, 15, axis=1)])])
        yield local_game(draws)
