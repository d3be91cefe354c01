"""Times whole local audits beside the last release's, on the steps that both have.

usage: release.py [--repeats 3] [CASE ...]

The two take turns, and each figure is the best of the repeats.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import BIN, released_producer, save_mixture, timed

Flags = list[str | Path]


def array(rows: int, dims: int, *flags: str) -> Callable[[Path], Flags]:
    return lambda folder: ["--data", save_mixture(folder / "x.npy", rows, dims), *flags]


def parquet(files: int, *flags: str) -> Callable[[Path], Flags]:
    def prepare(folder: Path) -> Flags:
        vectors = np.load(save_mixture(folder / "x.npy", 400_000, 128))
        rows = np.arange(len(vectors))
        table = pa.table(
            {
                "id": np.char.add("row-", rows.astype(str)),
                "label": np.char.add("class ", (rows % 100).astype(str)),
                "embedding": pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), vectors.shape[1]),
            }
        )
        (folder / "parts").mkdir()
        for part in range(files):
            pq.write_table(table.slice(part * len(rows) // files, len(rows) // files), folder / "parts" / f"{part}.parquet")
        return ["--data", folder / "parts", *flags]

    return prepare


def csv(folder: Path) -> Flags:
    vectors = np.load(save_mixture(folder / "x.npy", 50_000, 128))
    np.savetxt(folder / "x.csv", vectors, fmt="%.6g", delimiter=",")
    return ["--data", folder / "x.csv"]


CASES: dict[str, Callable[[Path], Flags]] = {
    "small": array(5000, 512),
    "exact": array(30_000, 512),
    "nystrom": array(300_000, 512),
    "narrow": array(2_000_000, 16, "--memory", "256MiB"),
    "one-parquet": parquet(1),
    "many-parquet": parquet(400),
    "per-label": parquet(4, "--set", "summary.per_label=true"),
    "csv": csv,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_intermixed_args()
    release = released_producer()
    for case in args.cases or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            flags: Flags = ["run", "--log-level", "error", "--out", Path(scratch, "out"), *CASES[case](Path(scratch))]
            pairs = [
                (timed(release, *flags).seconds, timed(BIN / "producer", *flags, "--set", "findings=false").seconds)
                for _ in range(args.repeats)
            ]
        then, now = map(min, zip(*pairs, strict=True))
        print(f"{case:14} release {then:6.2f} s, now {now:6.2f} s: {then / now:.2f} times as fast", flush=True)


if __name__ == "__main__":
    main()
