"""Checks that awkward audits keep within --memory, or are refused with a figure that works.

usage: memory.py [CASE ...]

Each case runs under a tight bound. If it is refused, it runs again with the memory that the
message names. The figure is the peak resident size as a share of the bound. Linux only.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import BIN, MIB, save_mixture, timed

Flags = list[str | Path]


def banks(folder: Path, concepts: int, classes: int, tests: list[str]) -> Flags:
    importance = {
        "concepts": {"path": str(save_mixture(folder / "concepts.npy", concepts, 64))},
        "classes": {"path": str(save_mixture(folder / "classes.npy", classes, 64))},
        "tests": tests,
        "repeats": 1,
        "max_steps": 20,
    }
    return ["--data", save_mixture(folder / "x.npy", 20_000, 64), "--set", f"importance={json.dumps(importance)}"]


def many_tested_rows(folder: Path) -> Flags:
    rng, rows = np.random.default_rng(0), 200_000
    columns = {name: rng.standard_normal(rows) for name in "abcy"} | {"kind": rng.choice(list("pqrst"), rows)}
    pq.write_table(pa.table(columns | {"user": rng.integers(rows // 3, size=rows)}), folder / "x.parquet")
    importance = {"concepts": {"columns": ["a", "b", "c", "kind"]}, "classes": {"columns": ["y"]}, "sample_rows": rows}
    settings = ["summary=false", "data.group=user", f"importance={json.dumps(importance | {'explain': ['7']})}"]
    return ["--data", folder / "x.parquet", *(flag for setting in settings for flag in ("--set", setting))]


def wide_with_baseline(folder: Path) -> Flags:
    flags: Flags = ["--set", "summary={means: nystrom, landmarks: 256, prototypes: 20}"]
    old = save_mixture(folder / "old.npy", 4500, 4096)
    timed(BIN / "producer", "run", "--log-level", "error", "--data", old, "--out", folder / "baseline", *flags)
    return ["--data", save_mixture(folder / "x.npy", 6000, 4096), "--set", f"baseline={folder / 'baseline'}", *flags]


def long_ids(folder: Path) -> Flags:
    vectors = np.load(save_mixture(folder / "x.npy", 100_000, 16))
    ids = [f"{row:02000d}" for row in range(len(vectors))]
    table = pa.table({"id": ids, "embedding": pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), 16)})
    pq.write_table(table, folder / "x.parquet")
    return ["--data", folder / "x.parquet", "--set", "summary={means: nystrom, landmarks: 256}"]


def many_labels(folder: Path) -> Flags:
    (folder / "x.csv").write_text("label\n" + "".join(f"{row % 1000}\n" for row in range(300_000)))
    data = save_mixture(folder / "x.npy", 300_000, 256)
    return ["--data", data, "--set", f"data.metadata={folder / 'x.csv'}", "--set", "summary={per_label: true, prototypes: 20}"]


def many_landmarks(folder: Path) -> Flags:
    return ["--data", save_mixture(folder / "x.npy", 20_000, 64), "--set", "summary={means: nystrom, landmarks: 4096}"]


CASES: dict[str, tuple[int, Callable[[Path], Flags]]] = {
    "concepts": (256, lambda folder: banks(folder, 2000, 2, ["global"])),
    "classes": (256, lambda folder: banks(folder, 200, 1000, ["global"])),
    "conditional": (256, lambda folder: banks(folder, 200, 1, ["conditional"])),
    "tested": (256, many_tested_rows),
    "wide": (380, wide_with_baseline),
    "ids": (128, long_ids),
    "labels": (128, many_labels),
    "landmarks": (128, many_landmarks),
}


def check(name: str, folder: Path) -> None:
    bound, prepare = CASES[name]
    command = [BIN / "producer", "run", "--log-level", "error", "--out", folder / "out", *prepare(folder)]
    try:
        finished, outcome = timed(*command, "--memory", f"{bound}MiB"), "ran"
    except subprocess.CalledProcessError:
        refusal = subprocess.run([*command, "--memory", f"{bound}MiB"], capture_output=True, text=True, check=False)
        needed = re.search(r"needs (\d+)MiB", refusal.stderr)
        if refusal.returncode != 2 or not needed:
            raise
        outcome, bound = f"refused under {bound} MiB, and ran", int(needed[1])
        finished = timed(*command, "--memory", f"{bound}MiB")
    peak = finished.memory / MIB
    print(f"{name:10} {outcome} under {bound} MiB: peak {peak:.0f} MiB, {peak / bound:.2f} of the bound", flush=True)


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            check(case, Path(scratch))
