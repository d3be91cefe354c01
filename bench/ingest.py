"""Time the producer's ingest stage against pyarrow, and watch its memory.

usage: ingest.py PRODUCER [--rows 1000000] [--dims 256] [--repeats 3] [FORM ...]

Both sides read the same file from the page cache and write uncompressed Arrow
files. pyarrow gets the better of reading all at once and streaming. The
producer also checks, centres, samples and checksums the rows, and looks for
duplicate ids. It leaves the vectors of a float32 .npy where they are.
Each figure is the best of the repeats. Linux only.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

BATCH_ROWS = 8192
MEMORY = "256MiB"  # or the producer might keep every shard in memory for the later stages


def as_lists(vectors: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), vectors.shape[1])


def as_table(vectors: np.ndarray) -> pa.Table:
    rows = np.arange(len(vectors))
    return pa.table(
        {
            "id": np.char.add("row-", rows.astype(str)),
            "embedding": as_lists(vectors).cast(pa.list_(pa.from_numpy_dtype(vectors.dtype))),
            "label": np.char.add("class ", (rows % 10).astype(str)),
        }
    )


# With pyarrow's defaults, a million rows are one row group.
FORMS: dict[str, Callable[[Path, np.ndarray], None]] = {
    "float32.npy": np.save,
    "snappy.parquet": lambda path, x: pq.write_table(as_table(x), path),
    "zstd.parquet": lambda path, x: pq.write_table(as_table(x), path, compression="zstd"),
    "float16.parquet": lambda path, x: pq.write_table(as_table(x.astype("float16")), path),
}


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float = 0


def read_whole(path: Path) -> Iterable[pa.RecordBatch]:
    if path.suffix == ".npy":
        return [pa.record_batch({"embedding": as_lists(np.load(path))})]
    return list(pq.read_table(path).to_batches())


def read_stream(path: Path) -> Iterable[pa.RecordBatch]:
    if path.suffix == ".parquet":
        yield from pq.ParquetFile(path).iter_batches(BATCH_ROWS)
        return
    vectors = np.load(path, mmap_mode="r")
    for start in range(0, len(vectors), BATCH_ROWS):
        yield pa.record_batch({"embedding": as_lists(vectors[start : start + BATCH_ROWS])})


def time_pyarrow(read: Callable[[Path], Iterable[pa.RecordBatch]], path: Path) -> Cost:
    out = path.with_name("out.arrow")
    start, cpu_start = time.perf_counter(), time.process_time()
    batches = iter(read(path))
    first = next(batches)
    with pa.OSFile(str(out), "wb") as sink, pa.ipc.new_file(sink, first.schema) as writer:
        writer.write_batch(first)
        for batch in batches:
            writer.write_batch(batch)
    cost = Cost(time.perf_counter() - start, time.process_time() - cpu_start)
    out.unlink()
    return cost


def time_producer(producer: str, path: Path) -> Cost:
    """Follow the log of a run to the end of its ingest stage, and stop it there."""
    out = path.with_name("out")
    command = [producer, "run", "--data", str(path), "--out", str(out), "--log-format", "json", "--memory", MEMORY]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        starts, line = [], ""
        for line in process.stderr:
            if (event := json.loads(line))["msg"] == "stage started":
                starts.append(datetime.fromisoformat(event["time"]))
            if len(starts) == 2:
                break
        else:
            sys.exit(f"the producer stopped: {line}")
        status = Path(f"/proc/{process.pid}/status").read_text()
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        process.kill()
    shutil.rmtree(out)
    return Cost(
        (starts[1] - starts[0]).total_seconds(),
        sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"),
        int(status.partition("VmHWM:")[2].split()[0]) / 1024,
    )


def best(costs: list[Cost]) -> Cost:
    return min(costs, key=lambda cost: cost.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("producer")
    parser.add_argument("forms", nargs="*", help=f"of {', '.join(FORMS)}")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--dims", type=int, default=256)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_intermixed_args()
    vectors = np.random.default_rng(0).standard_normal((args.rows, args.dims), dtype=np.float32)

    print(f"{args.rows:,} x {args.dims}; seconds (CPU seconds); peak memory for a tenth and all")
    print(f"{'':16}{'embaudit':>14}{'pyarrow':>14}{'speed':>8}{'MiB':>12}")
    for form in args.forms or FORMS:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, form)
            FORMS[form](path, vectors[: args.rows // 10])
            tenth = time_producer(args.producer, path)
            FORMS[form](path, vectors)
            ours, theirs = [], []
            for _ in range(args.repeats):
                ours.append(time_producer(args.producer, path))
                theirs += [time_pyarrow(read, path) for read in (read_whole, read_stream)]
        a, b = best(ours), best(theirs)
        print(
            f"{form:16}{a.seconds:7.2f} ({a.cpu_seconds:4.1f}){b.seconds:7.2f} ({b.cpu_seconds:4.1f})"
            f"{b.seconds / a.seconds:7.2f}x{tenth.peak_mib:6.0f}{max(c.peak_mib for c in ours):6.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
