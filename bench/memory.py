"""Checks that awkward audits keep within --memory, or are refused with a figure that works.

usage: memory.py [CASE | SEED | FIRST-LAST] ...

Each case runs under a tight bound, and a seed draws a shape with one. If it is refused, it runs again with the
memory that the message names. The figure is the peak resident size as a share of the bound. Linux only.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import BIN, MIB, peak_memory, save_mixture, timed
from shapes import Shape, draw, save

Flags = list[str | Path]


def banks(folder: Path, concepts: int, classes: int, tests: list[str], rows: int = 20_000) -> Flags:
    importance = {
        "concepts": {"path": str(save_mixture(folder / "concepts.npy", concepts, 64))},
        "classes": {"path": str(save_mixture(folder / "classes.npy", classes, 64))},
        "tests": tests,
        "repeats": 1,
        "max_steps": 20,
    }
    return ["--data", save_mixture(folder / "x.npy", rows, 64), "--set", f"importance={json.dumps(importance)}"]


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
    "classes": (256, lambda folder: banks(folder, 200, 1000, ["global"], rows=500)),
    "conditional": (256, lambda folder: banks(folder, 200, 1, ["conditional"])),
    "tested": (256, many_tested_rows),
    "wide": (380, wide_with_baseline),
    "ids": (128, long_ids),
    "labels": (128, many_labels),
    "landmarks": (128, many_landmarks),
}
SHAPES = {
    "pictures": Shape(1500, 64, 256, picture=200_000),
    "segments": Shape(30_000, 16, 256, segment=2000, distinct=10**9),
    "long-labels": Shape(30_000, 16, 256, label=2000, distinct=10**9),
    "widest": Shape(600, 16_384, 128, "npy"),
    "per-label": Shape(1_500_000, 2, 160, label=1, distinct=5000, settings={"summary.per_label": True, "data.shard_rows": 1000}),
}


def prepare(name: str, folder: Path) -> tuple[int, Flags, object]:
    if name in CASES:
        return CASES[name][0], CASES[name][1](folder), ""
    shape, flags = SHAPES.get(name) or draw(int(name)), list[str | Path]()
    if shape.baseline:
        timed(BIN / "producer", "run", "--log-level=error", "--out", folder / "baseline", *save(shape, folder, 1))
        flags = [f"--set=baseline={folder / 'baseline'}"]
    return shape.memory, [*flags, *save(shape, folder, 0)], shape


def watch(command: Flags) -> tuple[float, str, str]:
    """Returns the peak in MiB, the stage that reached it or failed, and any error."""
    with tempfile.TemporaryFile() as events:
        process, peak, written = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=events), 0, 0
        while process.poll() is None:
            if (now := peak_memory(process.pid)) > peak:
                peak, written = now, os.fstat(events.fileno()).st_size
            time.sleep(0.005)
        events.seek(0)
        text = events.read().decode()
    error = "" if process.returncode in (0, 3) else text.strip().splitlines()[-1]
    stages = re.findall(r'"event":"progress","stage":"(\w+)"', text if error else text[:written])
    return peak / MIB, stages[-1] if stages else "the start", error


def keeps_its_bound(name: str, folder: Path) -> bool:
    bound, flags, shape = prepare(name, folder)
    command, outcome = [BIN / "producer", "run", "--log-format=events", "--out", folder / "out", *flags], ""
    late, (peak, stage, error) = False, watch([*command, f"--memory={bound}MiB"])
    if peak <= bound and (needed := re.search(r"needs (\d+)MiB", error)):
        late = stage != "the start"
        outcome, bound = f", after a {'late ' * late}refusal under {bound}", int(needed[1])
        peak, stage, error = watch([*command, f"--memory={bound}MiB"])
    kept = peak <= bound and not error and not late
    details = "" if kept else f" FAILED {shape} {error}"
    print(f"{name}: {peak:.0f} of {bound} MiB ({peak / bound:.2f}) in {stage}{outcome}{details}", flush=True)
    return kept


def main() -> None:
    names = []
    for name in sys.argv[1:] or [*CASES, *SHAPES, "1000-1099"]:
        seeds = re.fullmatch(r"(\d+)-(\d+)", name)
        names += [str(seed) for seed in range(int(seeds[1]), int(seeds[2]) + 1)] if seeds else [name]
    failed = 0
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            failed += not keeps_its_bound(name, Path(scratch))
    sys.exit(f"{failed} of {len(names)} failed" if failed else None)


if __name__ == "__main__":
    main()
