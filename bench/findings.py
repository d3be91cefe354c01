"""The per-row findings against cleanlab's, and at scale: findings.py [SECTION]...

It needs Linux, `make build` and bench/requirements.txt. `labels` and `dirty` read the test data, from
EMBAUDIT_TEST_DATA or ../shared/data. `scale` and `memory` need 10 GB of temporary space.
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import BIN, MIB, Finished, Matrix, save_mixture, timed
from numpy.typing import NDArray

Labels = NDArray[np.int64]
Flags = NDArray[np.bool_]

DATA = Path(os.environ.get("EMBAUDIT_TEST_DATA", BIN.parent.parent / "shared" / "data"))
SEEDS = range(101, 106)  # the method was chosen on seed 0


@dataclass
class Found:
    process: Finished
    findings: dict[str, Any]
    stages: dict[str, float]
    table: Path

    def column(self, name: str) -> NDArray[np.float64]:
        """Null is NaN."""
        return np.asarray(pq.read_table(self.table, columns=[name])[name].to_numpy(), np.float64)


def audit(folder: Path, data: Path, *flags: str) -> Found:
    out = folder / "out"
    process = timed(BIN / "producer", "run", "--log-level", "error", "--data", data, "--out", out, *flags)
    findings = json.loads((out / "result.json").read_text())["findings"]
    stages = {stage["name"]: stage["seconds"] for stage in json.loads((out / "run.json").read_text())["stages"]}
    return Found(process, findings, stages, out / findings["table"])


def cleanlab(data: Path, *checks: str) -> tuple[Finished, dict[str, list[Any]]]:
    process = timed(sys.executable, Path(__file__).with_name("peer_cleanlab.py"), data, *checks)
    return process, json.loads(process.stdout)


def save(folder: Path, x: Matrix, labels: Labels) -> Path:
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(x.ravel()), x.shape[1])
    pq.write_table(pa.table({"label": labels, "embedding": vectors}), folder / "x.parquet", use_dictionary=["label"])
    return folder / "x.parquet"


def read(path: Path) -> tuple[Matrix, Labels]:
    table = pq.read_table(path)
    labels = np.unique(table["label"].to_pylist(), return_inverse=True)[1]
    return np.stack(table["embedding"].to_numpy()).astype(np.float32), labels


def long_tail(seed: int) -> tuple[Matrix, Labels]:
    """20,000 x 128 in 1,000 labels of Zipf's sizes, from 2 rows to over 2,000. Labels come in families of 20."""
    rng, count, rows, dims = np.random.default_rng(seed), 1000, 20_000, 128
    shares = 1 / np.arange(1, count + 1)
    labels = rng.permutation(np.r_[np.repeat(np.arange(count), 2), rng.choice(count, rows - 2 * count, p=shares / shares.sum())])
    centres = 0.9 * rng.standard_normal((count, dims)) + 0.4 * np.tile(rng.standard_normal((50, dims)), (20, 1))
    return ((centres[labels] + rng.standard_normal((rows, dims))) * np.arange(1, dims + 1) ** -0.25).astype(np.float32), labels


def tables(seed: int) -> Iterator[tuple[str, Matrix, Labels]]:
    yield "demo", *read(BIN.parent / "examples" / "fashion" / "images.parquet")
    yield (
        "usps",
        np.load(DATA / "usps" / "train.npy").astype(np.float32),
        np.loadtxt(DATA / "usps" / "train.csv", int, skiprows=1),
    )
    yield "1,000 labels", *long_tail(seed)


def spoil(labels: Labels, seed: int, habit: bool = False) -> tuple[Labels, Flags]:
    """Replaces 2% of the labels, each by any other or, by habit, always by the next."""
    rng, count = np.random.default_rng(seed), labels.max() + 1
    wrong = rng.permutation(len(labels)) < len(labels) // 50
    return np.where(wrong, (labels + (1 if habit else rng.integers(1, count, len(labels)))) % count, labels), wrong


def among_top(scores: NDArray[np.float64], wanted: Flags, top: int) -> int:
    return int(wanted[np.argsort(-np.nan_to_num(scores, nan=-1), kind="stable")[:top]].sum())


def doubts(folder: Path, data: Path, seed: int) -> dict[str, tuple[NDArray[np.float64], Flags]]:
    """Each tool's score for each row, and whether it calls the label wrong."""
    ours = audit(folder, data, "--set", "summary=false", "--set", f"seed={seed}").column("label_doubt")
    theirs = cleanlab(data, "label")[1]
    return {"embaudit": (ours, ours > 0.5), "cleanlab": (1 - np.array(theirs["label_score"]), np.array(theirs["is_label_issue"]))}


def labels(folder: Path) -> None:
    """2% of the labels replaced, over 5 seeds: precision among as many top rows as are wrong, and the rows called wrong"""
    totals: dict[tuple[str, str], list[tuple[float, float, float]]] = {}
    for seed in SEEDS:
        for name, x, true in tables(seed):
            for habit in (False, True)[: 1 if true.max() > 100 else 2]:
                spoilt, wrong = spoil(true, seed, habit)
                for tool, (scores, called) in doubts(folder, save(folder, x, spoilt), seed).items():
                    trial = among_top(scores, wrong, wrong.sum()) / wrong.sum(), 1 - called[wrong].mean(), (called & ~wrong).sum()
                    totals.setdefault((name + habit * " by habit", tool), []).append(trial)
    for (name, tool), trials in totals.items():
        precision, missed, false_alarms = np.array(trials).T
        print(
            f"{name}, {tool}: precision {precision.mean():.1%} ({precision.min():.1%} to {precision.max():.1%}); "
            f"misses {missed.mean():.1%} of the wrong labels, with {false_alarms.mean():.1f} false alarms"
        )
    for name, x, true in tables(SEEDS[0]):
        called_wrong = {tool: int(called.sum()) for tool, (_, called) in doubts(folder, save(folder, x, true), SEEDS[0]).items()}
        print(f"{name}, unchanged: rows called wrong of {len(x):,}: {called_wrong}")


def dirty(folder: Path) -> None:
    """Support tickets with 60 wrong labels, and 20 texts that are HTML or foreign. Our list has one row of each set of copies"""
    data = DATA / "tickets" / "dirty.parquet"
    planted = np.array(pq.read_table(data)["planted"].to_pylist())
    ours, theirs = audit(folder, data), cleanlab(save(folder, *read(data)), "label", "outlier")[1]
    for tool, doubt, oddness in (
        ("embaudit", ours.column("label_doubt"), np.where(ours.column("copy_of") >= 0, 0, ours.column("outlier_score"))),
        ("cleanlab", 1 - np.array(theirs["label_score"]), 1 - np.array(theirs["outlier_score"])),
    ):
        wrong = [among_top(doubt, planted == "mislabel", top) for top in (60, 120)]
        broken = among_top(oddness, np.isin(planted, ["html", "foreign"]), 30)
        print(f"{tool}: wrong labels in the top 60 and 120: {wrong}; broken texts in the top 30: {broken}")


def speed(folder: Path) -> None:
    """A whole audit of 50,000 x 512, against cleanlab's label, outlier and duplicate checks"""
    rng = np.random.default_rng(0)
    kinds = rng.integers(50, size=50_000)
    x = rng.standard_normal((50, 512), np.float32)[kinds] + rng.standard_normal((len(kinds), 512), np.float32)
    data = save(folder, x, spoil(kinds, 0)[0])
    ours, (process, theirs) = audit(folder, data), cleanlab(data, "label", "outlier", "near_duplicate")
    stages, seconds = ", ".join(f"{name} {took:.2f}" for name, took in ours.stages.items()), theirs["seconds"][0]
    print(f"embaudit {ours.process.seconds:.1f} s ({stages}), {ours.process.memory // MIB} MiB")
    print(
        f"cleanlab {seconds:.1f} s in the checks alone, {process.memory // MIB} MiB: {seconds / ours.process.seconds:.1f} times"
    )


def scale(folder: Path) -> None:
    """100,000 and 1,000,000 x 512, with Nyström means in both"""
    for rows in (100_000, 1_000_000):
        run = audit(folder, save_mixture(folder / "x.npy", rows, 512), "--set", "summary.means=nystrom")
        own = {name: round(run.stages[name], 2) for name in ("copies", "check", "cells", "neighbours", "findings", "table")}
        print(f"{rows:,} rows: {run.process.seconds:.1f} s, of which the findings {sum(own.values()):.1f}: {own}")


def memory(folder: Path) -> None:
    """4,000,000 x 16 within --memory 256MiB, where 200,000 rows repeat others"""
    rows, rng = 4_000_000, np.random.default_rng(1)
    x = np.load(save_mixture(folder / "x.npy", rows, 16), mmap_mode="r+")
    order = rng.permutation(rows)
    copies, originals = order[:200_000], rng.choice(order[200_000:400_000], 200_000)
    x[copies] = x[originals]
    x.flush()
    source, first = np.arange(rows), np.full(rows, rows)
    source[copies] = originals
    np.minimum.at(first, source, np.arange(rows))
    expected = np.where(first[source] < np.arange(rows), first[source], np.nan)
    run = audit(folder, folder / "x.npy", "--memory", "256MiB")
    right = "every copy_of is right" if np.array_equal(run.column("copy_of"), expected, equal_nan=True) else "COPY_OF IS WRONG"
    stages = ", ".join(f"{name} {took:.0f}" for name, took in run.stages.items())
    size = sum(file.stat().st_size for file in run.table.iterdir()) // MIB
    print(f"{run.process.seconds:.0f} s ({stages}), {run.process.memory // MIB} MiB, a table of {size} MiB; {right}")


def main() -> None:
    sections = {section.__name__: section for section in (dirty, labels, speed, scale, memory)}
    for name in sys.argv[1:] or sections:
        print(f"\n{sections[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            sections[name](Path(folder))


if __name__ == "__main__":
    main()
