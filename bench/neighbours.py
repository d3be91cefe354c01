"""The search for all rows' neighbours against its peers, and at scale: neighbours.py [SECTION]...

It needs Linux, `make build`, bench/requirements.txt, Debian's dataset-fashion-mnist and 10 GB of temporary space.
Each tool returns 16 neighbours of each row, and its recall is the share of the true 10 nearest among them.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import BIN, MIB, Audit, audit, fashion, save_embeddings, timed

STAGES = ("copies", "check", "cells", "neighbours")
FAISS = ("IVF2048,PQ{quarter}x4fs,RFlat", "PCAR{quarter},IVF4096,PQ{quarter}x4fs,RFlat")


def seconds(run: Audit) -> float:
    return sum(run.stages[name] for name in STAGES)


def search(data: Path, *flags: str) -> tuple[Audit, float]:
    """Returns a run on the cells' path, and the recall that it reports."""
    run = audit(data, *flags, means="nystrom")
    return run, json.loads(run.text)["findings"]["neighbour_recall"]


def true_recall(data: Path) -> float:
    """Of 2,000 rows that the audit does not look at, against a plain search in float64."""
    command = ["go", "test", "-run", "^$", "-bench", "Recall", "./pipeline/internal/steps/neighbours"]
    printed = subprocess.check_output(command, cwd=BIN.parent, env=os.environ | {"EMBAUDIT_BENCH_DATA": str(data)}, text=True)
    return float(re.findall(r"(\S+) recall", printed)[0])


def against_peers(data: Path) -> None:
    runs = [search(data) for _ in range(3)]
    (run, reported), true = min(runs, key=lambda each: seconds(each[0])), true_recall(data)
    each, parts = ", ".join(f"{seconds(r):.1f}" for r, _ in runs), ", ".join(f"{name} {run.stages[name]:.1f}" for name in STAGES)
    print(f"embaudit: {seconds(run):.1f} s, the best of {each} ({parts}); recall {true:.3f}, reported as {reported:.3f}")
    for peer in (*FAISS, "pynndescent"):
        found = json.loads(timed(sys.executable, Path(__file__).with_name("peer_search.py"), peer, data, str(true)).stdout)
        print(f"{peer}: {found['seconds']:.0f} s, {found['seconds'] / seconds(run):.1f} times as long; {found}", flush=True)


def million(folder: Path) -> None:
    """1,000,000 x 512 like real embeddings"""
    against_peers(save_embeddings(folder / "x.npy", 1_000_000, seed=11))


def images(folder: Path) -> None:
    """540,000 x 784: the Fashion-MNIST images, each shifted by a pixel in every direction"""
    x, steps = fashion(60_000).reshape(-1, 28, 28), (-1, 0, 1)
    np.save(folder / "x.npy", np.concatenate([np.roll(x, (a, b), (1, 2)).reshape(-1, 784) for a in steps for b in steps]))
    against_peers(folder / "x.npy")


def twins(folder: Path) -> None:
    """2,000 of 1,000,000 x 512 rows are replaced by another row plus noise, of 5 to 50% of its distance to its neighbours"""
    import pyarrow.parquet

    rng, x = np.random.default_rng(0), np.load(save_embeddings(folder / "x.npy", 1_000_000, seed=12), mmap_mode="r+")
    first, second = np.sort(rng.permutation(len(x))[:4000].reshape(2, -1), axis=0)
    tenth = np.concatenate([np.partition(2 - 2 * x[some] @ x.T, 10)[:, 10].copy() for some in np.split(first, 10)]) ** 0.5
    noise = rng.standard_normal((len(first), x.shape[1])) / x.shape[1] ** 0.5
    x[second] = x[first] + noise * (tenth * rng.uniform(0.05, 0.5, len(first)))[:, None]
    x.flush()
    timed(BIN / "producer", "run", "--log-level=warn", "--data", folder / "x.npy", "--out", folder / "out", "--set=summary=false")
    table = folder / "out" / json.loads((folder / "out/result.json").read_text())["findings"]["table"]
    of = pyarrow.parquet.read_table(table)["near_copy_of"].fill_null(-1).to_numpy()
    print(f"found: {(of[second] == first).sum():,}; other rows called near copies: {(np.delete(of, second) >= 0).sum():,}")


def growth(folder: Path) -> None:
    """200,000 and 2,000,000 x 512 on the cells' path, within --memory 512MiB"""
    took = []
    for rows in (200_000, 2_000_000):
        data = save_embeddings(folder / "x.npy", rows, seed=13)
        run, recall = min((search(data, "--memory", "512MiB") for _ in range(2)), key=lambda each: seconds(each[0]))
        took.append(seconds(run))
        print(
            f"{rows:,} rows: {took[-1]:.1f} s of {run.process.seconds:.1f}, {run.process.memory // MIB} MiB, recall {recall:.3f}"
        )
    print(f"{took[1] / took[0]:.1f} times as long")


def main() -> None:
    sections = {section.__name__: section for section in (million, images, twins, growth)}
    for name in sys.argv[1:] or sections:
        print(f"\n{sections[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            sections[name](Path(folder))


if __name__ == "__main__":
    main()
