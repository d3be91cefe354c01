"""The betting tests one step at a time, in the manner of the published code.

Kernels come from scikit-learn and the sampler from SciPy's gaussian_kde. This is
our own rendering: it fixes each bandwidth once and solves each local sampler once.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.optimize import brentq
from scipy.spatial.distance import cdist, pdist
from scipy.stats import gaussian_kde
from sklearn.metrics.pairwise import rbf_kernel

STEPS = 400
NEFF = 2000

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]


def kernel(pilot: np.ndarray) -> Kernel:
    """Return k(u, history) with the bandwidth of the pilot."""
    width = pilot[0].size
    gamma = 0.5 / np.quantile(pdist(pilot[:256].reshape(-1, width)), 0.9) ** 2

    def k(u: np.ndarray, history: np.ndarray) -> np.ndarray:
        return np.ravel(rbf_kernel(u.reshape(1, width), history.reshape(-1, width), gamma=gamma))

    return k


def play(statistics: Iterable[float]) -> np.ndarray:
    """Return the wealth of the ONS bettor after each bet."""
    earlier: list[float] = []
    wealth, stake, curvature = [1.0], 0.0, 1.0
    for g in statistics:
        spread = np.quantile(earlier, 0.9) - np.quantile(earlier, 0.1) if len(earlier) > 1 else 1
        payoff = np.tanh(g / max(spread, 1e-12))
        earlier.append(g)
        wealth.append(wealth[-1] * (1 + stake * payoff))
        gradient = payoff / (1 + stake * payoff)
        curvature += gradient**2
        stake = min(max(stake + 2 / (2 - np.log(3)) * gradient / curvature, 0), 0.5)
    return np.array(wealth[1:])


def weights(rows: np.ndarray, at: np.ndarray) -> np.ndarray:
    squares = cdist(at[None], rows, "sqeuclidean")[0]
    squares -= squares.min()

    def excess(log_rate: float) -> float:
        w = np.exp(-np.exp(log_rate) * squares)
        return float(w.sum() ** 2 / (w @ w) - NEFF)

    w: np.ndarray = np.exp(-np.exp(brentq(excess, -10, 10, xtol=0.005)) * squares)
    return w


def global_statistics(y: np.ndarray, z: np.ndarray) -> Iterator[float]:
    ky, kz = kernel(y[::-1]), kernel(z[::-1])

    def witness(a: int, b: int, seen: int) -> float:
        on_y, on_z = ky(y[a], y[:seen]), kz(z[b], z[:seen])
        return float((on_y * on_z).mean() - on_y.mean() * on_z.mean())

    for t in range(2, 2 * STEPS + 2, 2):
        yield witness(t, t, t) + witness(t + 1, t + 1, t) - witness(t, t + 1, t) - witness(t + 1, t, t)


def global_family(concepts: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    for z in concepts:
        order = rng.permutation(len(y))
        yield play(global_statistics(y[order], z[order]))


def conditional_statistics(y: np.ndarray, z: np.ndarray, o: np.ndarray, rng: np.random.Generator) -> Iterator[float]:
    fit = slice(STEPS + 1, None)
    ky, kz, ko = kernel(y[fit]), kernel(z[fit]), kernel(o[fit])
    null = np.empty(STEPS + 1)

    def witness(u: np.ndarray, t: int) -> float:
        return float((ky(y[t], y[:t]) * ko(o[t], o[:t]) * (kz(u, z[:t]) - kz(u, null[:t]))).mean())

    for t in range(STEPS + 1):
        null[t] = gaussian_kde(z[fit], weights=weights(o[fit], o[t])).resample(1, rng).item()
        if t > 0:
            yield witness(z[t], t) - witness(null[t], t)


def conditional_family(concepts: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    for j, z in enumerate(concepts):
        order = rng.permutation(len(y))
        yield play(conditional_statistics(y[order], z[order], np.delete(concepts, j, 0).T[order], rng))


def local_law(rows: np.ndarray, y: np.ndarray, given: list[int], rng: np.random.Generator) -> Callable[[], float]:
    """Return what draws the score with some concepts held at those of row 0."""
    free = np.delete(np.arange(rows.shape[1]), given)
    density = gaussian_kde(rows[:, free].T, weights=weights(rows[:, given], rows[0, given]))

    def draw() -> float:
        vector = rows[0].copy()
        vector[free] = density.resample(1, rng)[:, 0]
        return float(y[cdist(vector[None], rows, "sqeuclidean").argmin()])

    return draw


def local_statistics(held: Callable[[], float], free: Callable[[], float]) -> Iterator[float]:
    k = kernel(np.array([draw() for draw in (held, free) for _ in range(64)]))
    y, null = np.empty(STEPS + 1), np.empty(STEPS + 1)

    def witness(u: np.ndarray, t: int) -> float:
        return float(k(u, y[:t]).mean() - k(u, null[:t]).mean())

    for t in range(STEPS + 1):
        y[t], null[t] = held(), free()
        if t > 0:
            yield witness(y[t], t) - witness(null[t], t)


def local_family(concepts: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    rows = np.ascontiguousarray(concepts.T)
    for j in range(len(concepts)):
        given = list(rng.choice(np.delete(np.arange(len(concepts)), j), 2, replace=False))
        yield play(local_statistics(local_law(rows, y, [*given, j], rng), local_law(rows, y, given, rng)))
