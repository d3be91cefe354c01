"""The checks of health, on healthy tables and broken ones: health.py [--seed N] [SECTION]...

It needs `make build`, bench/requirements.txt, the test data as findings.py does, and Debian's dataset-fashion-mnist.
The methods were chosen on seed 0.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from findings import DATA
from harness import BIN, fashion
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
Table = tuple[Array, Array | None]
REAL = ("demo", "pets", "caltech", "usps", "tickets", "cifar")
PARQUET = {
    "demo": BIN.parent / "examples/fashion/images.parquet",
    "tickets": DATA / "tickets/pool.parquet",
    "cifar": DATA / "cifar/images.parquet",
    "clinc": DATA / "clinc/questions.parquet",
}


@cache
def load(name: str) -> tuple[Array, Array]:
    if name in PARQUET:
        table = pq.read_table(PARQUET[name])
        return np.stack(table["embedding"].to_numpy()).astype(np.float32), np.array(table["label"].to_pylist())
    stem = DATA / name / ("train" if name == "usps" else "images")
    return np.load(f"{stem}.npy").astype(np.float32), np.loadtxt(f"{stem}.csv", str, delimiter=",", skiprows=1, usecols=-1)


def some(name: str, rng: Generator, rows: int = 2000) -> tuple[Array, Array]:
    x, labels = load(name)
    chosen = rng.permutation(len(x))[:rows]
    return x[chosen], labels[chosen]


@dataclass
class Audit:
    result: dict[str, Any]
    rows: pa.Table

    @property
    def faults(self) -> list[str]:
        return [fault["code"] for fault in self.result["health"]["faults"]]

    @property
    def findings(self) -> dict[str, Any]:
        return dict(self.result["findings"])

    @property
    def doubted(self) -> Array:
        return np.asarray(self.rows["label_doubt"].to_numpy() > 0.5)

    @property
    def outlying(self) -> Array:
        return np.asarray(self.rows["outlier_score"].to_numpy() > np.float32(self.findings["outlier_fence"]))


def audit(x: Array, labels: Any, baseline: Table | None = None) -> Audit:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--log-level=error", "--set=summary=false", "--data", f"{folder}/x.parquet", "--out", folder + "/out"]
        for vectors, names in filter(None, (baseline, (x, labels))):
            columns = {"embedding": pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), vectors.shape[1])}
            pq.write_table(
                pa.table(columns | ({} if names is None else {"label": names})), f"{folder}/x.parquet", use_dictionary=False
            )
            subprocess.run([BIN / "producer", "run", *flags], check=True, stdout=subprocess.DEVNULL)
            flags.append(f"--set=baseline={folder}/out")
        result = json.loads(Path(folder, "out/result.json").read_text())
        return Audit(result, pq.read_table(Path(folder, "out", result["findings"]["table"])))


def unit(x: Array) -> Array:
    return np.asarray(x / np.linalg.norm(x, axis=1, keepdims=True))


def collapse(x: Array, dims: int, noise: float, rng: Generator) -> Array:
    axes = np.linalg.svd(x[:500] - x.mean(0), full_matrices=False)[2][:dims]
    flat = (x - x.mean(0)) @ axes.T @ axes
    return np.asarray(x.mean(0) + flat + noise * flat.std() * rng.standard_normal(x.shape))


def turn(x: Array, share: float, rng: Generator) -> Array:
    count = int(share * len(x))
    return np.concatenate([x[count:], x[:count] @ np.linalg.qr(rng.standard_normal((x.shape[1],) * 2))[0]])


def broken(x: Array, y: Array, rng: Generator) -> Iterator[tuple[str, str, Table]]:
    """Yields the break, the fault that names it, and the table."""
    z, spread = x - x.mean(0), np.sqrt(x.var(0).sum())
    yield "labels one row off", "labels_do_not_fit", (x, np.roll(y, 1))
    yield "collapsed to 2 dimensions", "collapsed", (collapse(x, 2, 0, rng), y)
    yield "to 8, with 3% noise", "collapsed", (collapse(x, 8, 0.03, rng), y)
    yield "half the dimensions zero", "dead_dims", (x * (np.arange(x.shape[1]) < x.shape[1] // 2), y)
    yield "half the values clipped", "saturated", (np.clip(x, *np.quantile(x, [0.25, 0.75])), y)
    yield "squashed by tanh, and normalised", "saturated", (unit(np.tanh(8 * z / z.std())), y)
    yield "a column with 80% of the variance", "dominant_column", (np.c_[x, 2 * spread * rng.standard_normal(len(x))], y)
    yield "a column of timestamps", "dominant_column", (np.c_[rng.uniform(1.7e9, 1.8e9, len(x)), x], y)
    for share in (0.02, 0.3):
        yield f"{share:.0%} of the rows rotated", "island", (turn(x, share, rng), np.roll(y, -int(share * len(x))))
    yield "10% rotated, without labels", "island", (turn(x, 0.1, rng), None)


def breaks(rng: Generator) -> None:
    """Each break in 2,000 rows of six real tables: the tables in which no fault names it"""
    missed: dict[str, list[str]] = {}
    for name in REAL:
        for what, code, table in broken(*some(name, rng), rng):
            faults = audit(*table).faults
            missed.setdefault(what, []).extend([] if code in faults else [f"{name} {faults}"])
    for what, names in missed.items():
        print(f"{what}: {len(REAL) - len(names)} of {len(REAL)}", *names)


def nights(rng: Generator) -> None:
    """Against another half of the same table as the baseline: the faults"""
    found: dict[str, Counter[str]] = {}
    for name in REAL:
        x, y = some(name, rng)
        before, (x, y) = (x[::2], y[::2]), (x[1::2], y[1::2])
        for what, table in {
            "unchanged": (x, y),
            "a label is gone": (x[y != y[0]], y[y != y[0]]),
            "50 rows": (x[:50], y[:50]),
            "three times as long": (3 * x, y),
            "a tenth of the dimensions zero": (x * (rng.random(x.shape[1]) > 0.1), y),
            "the largest tenth of the values clipped": (np.minimum(x, np.quantile(x, 0.9)), y),
            "collapsed to 24 dimensions": (collapse(x, 24, 0, rng), y),
            "labels one row off in half": (x, np.r_[np.roll(y[: len(y) // 2], 1), y[len(y) // 2 :]]),
        }.items():
            found.setdefault(what, Counter()).update([" ".join(audit(*table, before).faults) or "none"])
    for what, counts in found.items():
        print(f"{what}: {dict(counts)}")


def healthy(rng: Generator) -> None:
    """Whole real tables, and quantised ones: the faults, outliers, doubtful labels, their estimate, and overlaps"""
    tables: dict[str, Table] = {name: load(name) for name in (*REAL, "clinc")}
    tables["Fashion-MNIST pixels"] = fashion(10_000), None
    for name in ("demo", "tickets", "cifar"):
        x, y = some(name, rng)
        tables[f"{name} as int8"] = np.round(255 * (x - x.min(0)) / np.ptp(x, axis=0).clip(1e-9)) - 128, y
        tables[f"{name} as bits"] = x > np.median(x, 0), y
    for name, table in tables.items():
        a = audit(*table)
        figures = [
            a.findings.get(key) for key in ("outlier_rows", "wrong_label_rows", "estimated_wrong_labels", "overlapping_labels")
        ]
        print(f"{name}, {len(table[0]):,} rows:", a.faults, *figures)


def clusters(rng: Generator) -> Table:
    """A table of any size and width, whose labels have one cluster or two, of any sizes, spreads, shapes and distances."""
    rows, dims, count = (int(np.exp(rng.uniform(*np.log(bounds)))) for bounds in ((60, 3000), (2, 600), (2, 40)))
    count = min(count, rows // 15)
    kinds = rng.choice(count, rows, p=rng.dirichlet(np.full(count, rng.choice([1, 10]))))
    noise = rng.standard_t(rng.choice([4, 100]), (rows, dims)) * np.exp(rng.normal(0, 0.3, count))[kinds, None]
    centres = rng.standard_normal((count, dims)) * max(3, count ** (1 / dims) * 3) * np.exp(rng.uniform(-0.5, 2)) / dims**0.2
    x = (centres[kinds] + noise) * np.arange(1, dims + 1) ** -rng.choice([0, 0.25, 0.5]) + rng.choice([0, 5])
    return unit(x) if dims > 8 and rng.random() < 0.4 else x, kinds % max(2, count // rng.choice([1, 1, 2]))


def random(rng: Generator) -> None:
    """200 random tables whose labels follow their clusters: the faults"""
    found = Counter[str]()
    for x, y in (clusters(rng) for _ in range(200)):
        a = audit(x, y)
        if a.faults or "overlapping_labels" in a.findings:
            print(x.shape, len(np.unique(np.asarray(y))), a.result["health"]["faults"], a.findings.get("overlapping_labels"))
        found.update(a.faults or ["none"])
    print(dict(found))


def damage(rng: Generator) -> None:
    """Labels one row off in 0 to 100% of 1,500 rows: the doubtful labels, their estimate and the truth, or a fault"""
    tables = {name: some(name, rng, 1500) for name in REAL}
    x, y = some("demo", rng, 5000)
    three = np.flatnonzero(np.isin(y, ["shirt", "coat", "bag"]))
    tables["three of the demo's labels"] = x[three], y[three]
    for name, (x, y) in tables.items():
        line = []
        for count in range(0, len(x) + 1, len(x) // 10):
            z = np.r_[np.roll(y[:count], 1), y[count:]]
            a = audit(x, z)
            line.append(
                "fault"
                if a.faults
                else "{wrong_label_rows}/{estimated_wrong_labels}".format_map(a.findings) + f"/{(z != y).sum()}"
            )
        print(f"{name}:", *line)
    table, (x, y) = pq.read_table(PARQUET["cifar"]), load("cifar")
    for column in ("label_vote", "label_one", "label_worst"):
        a, wrong = audit(x, table[column]), table[column].is_valid().to_numpy() & (table[column].to_numpy() != y)
        found, estimate = a.findings["wrong_label_rows"], a.findings["estimated_wrong_labels"]
        print(
            f"cifar {column}: {wrong.sum()} wrong; {found} doubted, {(a.doubted & wrong).sum()} rightly; estimate {estimate}",
            a.faults,
        )


def garbage(rng: Generator) -> None:
    """Garbage in 2,000 rows of six tables: the share of it flagged, at worst and on average, and that of the other rows"""
    kinds: dict[str, Callable[[Array], Array]] = {
        "random directions": lambda x: unit(rng.standard_normal(x.shape)) * np.linalg.norm(x, axis=1, keepdims=True),
        "noise with each column's mean and spread": lambda x: x.mean(0) + x.std(0) * rng.standard_normal(x.shape),
        "a row's values in random order": lambda x: rng.permuted(x, axis=1),
    }
    for kind, make in kinds.items():
        for share in (0.02, 0.12, 0.25):
            trials = []
            for name in REAL:
                x, y = some(name, rng)
                bad = np.arange(len(x)) < share * len(x)
                flagged = audit(np.where(bad[:, None], make(x), x), y).outlying
                trials.append((flagged[bad].mean(), flagged[~bad].mean()))
            found, false = np.array(trials).T
            print(f"{kind}, {share:.0%}: {found.min():.0%}, {found.mean():.0%}; {false.mean():.2%}")
    for name, few, many in (("usps", "0", "1"), ("usps", "5", "1"), ("demo", "bag", "trousers"), ("pets", "cat", "dog")):
        x, y = some(name, rng, 8000)
        rows = np.r_[np.flatnonzero(y == few)[:80], np.flatnonzero(y == many)[:1000]]
        counts = [int(audit(x[rows], labels).outlying[:80].sum()) for labels in (y[rows], None)]
        print(f"{name}: of 80 rows of {few} among {many}, with labels and without: {counts}")
    x, y = load("clinc")
    flagged = audit(x, y).outlying
    print(f"clinc: {flagged[y == 'oos'].sum()} of 1,200 that fit no intent, and {flagged[y != 'oos'].sum()} of 22,500 others")


def labels(rng: Generator) -> None:
    """Labels that overlap, sets and quantities, in 3,000 rows: the planted faults that are doubted, and the others"""

    def show(what: str, a: Audit, wrong: Array) -> None:
        overlaps = [(o["labels"], o["rows"]) for o in a.findings.get("overlapping_labels", [])]
        found = f"{(a.doubted & wrong).sum()} of {wrong.sum()}, and {(a.doubted & ~wrong).sum()}"
        print(f"{name}, {what}: {found}; {a.findings.get('label_kind')}", *a.faults, len(overlaps), "overlaps", *overlaps[:1])

    for name in ("demo", "pets", "usps", "tickets"):
        x, y = some(name, rng, 3000)
        lot, wrong, others = rng.random(len(x)), rng.random(len(x)) < 0.02, rng.permutation(len(x))
        for share in (0.1, 0.5):
            show(f"{share:.0%} of a label has another name", audit(x, np.where((y == y[0]) & (lot < share), "new", y)), lot < 0)
        strays = (y == y[0]) & (lot < 0.4)
        show("40% of a label has another's", audit(x, np.where(strays, y[y != y[0]][0], y)), strays)
        names, codes = np.unique(y, return_inverse=True)
        if len(names) > 2:
            show("40% of each label has the next", audit(x, names[(codes + (lot < 0.4)) % len(names)]), lot < 0.4)
        family = codes % 3
        sets = np.array([f"{a}|family {b}" + "|random" * (c < 0.3) for a, b, c in zip(y, family, lot.tolist(), strict=True)])
        show("sets", audit(x, np.where(wrong, sets[others], sets)), wrong & (y != y[others]))
        trend = (x - x.mean(0)) @ np.linalg.svd(x[:500] - x.mean(0), full_matrices=False)[2][1]
        trend = trend / trend.std() + 0.5 * rng.standard_normal(len(x))
        for what, values, spoilt in (("ages", np.round(45 + 8 * trend), 150), ("prices", np.exp(3 + trend).round(2), 0.01)):
            show(what, audit(x, np.where(wrong, spoilt if spoilt > 1 else values / spoilt, values)), wrong)


def main() -> None:
    sections = {section.__name__: section for section in (healthy, random, breaks, nights, damage, garbage, labels)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("sections", nargs="*")
    args = parser.parse_args()
    for name in args.sections or sections:
        print(f"\n{sections[name].__doc__}", flush=True)
        sections[name](np.random.default_rng(args.seed))


if __name__ == "__main__":
    main()
