"""Prototypes as a nearest-neighbour classifier, beside k-means: prototypes.py [--seed FIRST] [TABLE]...

On USPS it adds k-medoids and set cover, the other baselines of the MMD-critic paper. It needs `make build` and
bench/requirements.txt, and reads the test data from EMBAUDIT_TEST_DATA or ../shared/data.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import kmedoids
import numpy as np
import pyarrow.parquet as pq
from findings import DATA, Labels, read
from harness import BIN, Matrix, audit, true_mmd2
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin

TRIALS = 5


@dataclass
class Task:
    x: Matrix
    labels: Labels
    unseen: Matrix
    truth: Labels
    count: int

    def errors(self, rows: list[int]) -> int:
        return int((self.labels[rows][pairwise_distances_argmin(self.unseen, self.x[rows])] != self.truth).sum())


def usps(_seed: int) -> Task:
    x, unseen = (np.load(DATA / "usps" / f"{name}.npy").astype(np.float32) for name in ("train", "test"))
    labels, truth = (np.loadtxt(DATA / "usps" / f"{name}.csv", int, skiprows=1) for name in ("train", "test"))
    return Task(x, labels, unseen, truth, 110)


def clinc(_seed: int) -> Task:
    """Questions that fit no intent may be picked, and are not asked."""
    path = DATA / "clinc" / "questions.parquet"
    (x, labels), table = read(path), pq.read_table(path, columns=["split", "label"])
    train = np.array(table["split"]) == "train"
    test = ~train & (np.array(table["label"]) != "oos")
    return Task(x[train], labels[train], x[test], labels[test], 300)


def split(path: Path, seed: int) -> Task:
    x, labels = read(path)
    train = np.random.default_rng(seed).random(len(x)) < 0.6
    return Task(x[train], labels[train], x[~train], labels[~train], 100)


def tickets(seed: int) -> Task:
    return split(DATA / "tickets" / "pool.parquet", seed)


def demo(seed: int) -> Task:
    return split(BIN.parent / "examples" / "fashion" / "images.parquet", seed)


def set_cover(task: Task, distances: Matrix) -> list[int]:
    """That of Bien and Tibshirani (2011), which uses the labels, at the radius with the fewest training errors."""
    same, trials = task.labels[:, None] == task.labels, []
    for radius in np.quantile(distances[:500], [0.01, 0.02, 0.04, 0.08]):
        within = distances <= radius
        covers, rows = within & same, []
        gains = covers.sum(1) - (within & ~same).sum(1)
        for _ in range(task.count):
            rows.append(int(gains.argmax()))
            covered = np.flatnonzero(covers[rows[-1]])
            gains -= covers[:, covered].sum(1)
            covers[:, covered], gains[rows[-1]] = False, -len(gains)
        trials.append(rows)
    return min(trials, key=lambda rows: int((task.labels[rows][distances[rows].argmin(0)] != task.labels).sum()))


def peers(task: Task, seed: int, papers: bool) -> Iterator[tuple[str, list[int]]]:
    centres = KMeans(task.count, random_state=seed).fit(task.x).cluster_centers_
    yield "k-means", pairwise_distances_argmin(centres, task.x).tolist()
    if papers:
        distances = pairwise_distances(task.x)
        yield "k-medoids", kmedoids.fasterpam(distances, task.count, random_state=seed).medoids.tolist()
        yield "set cover", set_cover(task, distances)


def main() -> None:
    tables = {table.__name__: table for table in (usps, tickets, clinc, demo)}
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=100)  # the method was chosen on the seeds from 0
    parser.add_argument("tables", nargs="*", default=list(tables))
    arguments = parser.parse_args()
    for name in arguments.tables:
        found = defaultdict(list)
        for seed in range(arguments.seed, arguments.seed + TRIALS):
            task = tables[name](seed)
            with tempfile.TemporaryDirectory() as folder:
                np.save(data := Path(folder, "x.npy"), task.x)
                flags = (f"--set=seed={seed}", "--set=findings=false")
                greedy, polished = (audit(data, *flags, prototypes=task.count, polish=polish) for polish in (False, True))
            ours = [("greedy", greedy.rows("prototypes")), ("polished", polished.rows("prototypes"))]
            for method, rows in [*ours, *peers(task, seed, name == "usps")]:
                found[method].append((task.errors(rows), true_mmd2(task.x, rows, greedy)))
        print(f"{name}: {task.count} of {len(task.x)} rows, and {len(task.unseen)} to classify")
        for method, trials in found.items():
            errors, mmd2 = np.array(trials).T
            spread = f"{errors.min():.0f} to {errors.max():.0f}"
            print(f"  {method}: {errors.mean():.0f} errors ({spread}), MMD² {mmd2.mean():.2g}", flush=True)


if __name__ == "__main__":
    main()
