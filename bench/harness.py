"""What the comparisons share: data, timed processes, and the true MMD²."""

import gzip
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

BIN = Path(__file__).resolve().parent.parent / "bin"
FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")  # Debian's dataset-fashion-mnist
MIB = 1 << 20


def fashion(rows: int) -> Matrix:
    """The first training images, as pixels in [0, 1]."""
    pixels = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, 784)[:rows].astype(np.float32) / np.float32(255)


def save_pieces(path: Path, rows: int, dims: int, draw: Callable[[int], Matrix]) -> Path:
    """Saves the rows that draw makes, a piece at a time."""
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (rows, dims)})
        for start in range(0, rows, 50_000):
            file.write(draw(min(50_000, rows - start)).data)
    os.sync()  # or the writing would be charged to the next run
    return path


def save_mixture(path: Path, rows: int, dims: int) -> Path:
    """Saves rows from 50 Gaussians."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((50, dims), np.float32)
    return save_pieces(path, rows, dims, lambda n: centres[rng.integers(50, size=n)] + rng.standard_normal((n, dims), np.float32))


def save_embeddings(path: Path, rows: int, dims: int = 512, seed: int = 0) -> Path:
    """Saves unit vectors that are shaped like those of CLIP and MiniLM: see docs/performance.md.

    They lie in a cone, in 2,000 topics of very unequal sizes under 40 themes. Each theme spreads in its own directions,
    the variance falls off as a power law, and a few coordinates are outsized.
    """
    rng = np.random.default_rng(seed)

    def normal(*shape: int) -> Matrix:
        return rng.standard_normal(shape, np.float32)

    def spectrum(power: float, flat: int) -> Matrix:
        variances = 1 / (np.arange(dims) + flat) ** power
        return np.asarray(np.sqrt(variances / variances.sum()), np.float32)

    themes, theme_of = 0.65 * spectrum(2.2, 4) * normal(40, dims), rng.integers(40, size=2000)
    topics = themes[theme_of] + 0.5 * spectrum(2, 25) * normal(2000, dims) + 1.1 * normal(dims) / dims**0.5
    spreads = 0.5 * spectrum(1.7, 25) * np.exp(0.4 * normal(40, dims))
    sizes = 1 / (np.arange(2000) + 5)
    axes = np.linalg.qr(normal(dims, dims))[0] * np.where(np.arange(dims) % 128, 1, 2.5).astype(np.float32)

    def draw(n: int) -> Matrix:
        topic = rng.choice(2000, n, p=sizes / sizes.sum())
        x = (topics[topic] + normal(n, dims) * spreads[theme_of[topic]] * np.exp(0.2 * normal(n, 1))) @ axes
        return np.asarray(x / np.linalg.norm(x, axis=1, keepdims=True), np.float32)

    return save_pieces(path, rows, dims, draw)


def plant_far_cluster(path: Path) -> set[int]:
    """Replaces 0.02% of a file's unit vectors by a tight cluster at right angles to the others, and returns their rows."""
    rng, x = np.random.default_rng(1), np.load(path, mmap_mode="r+")
    rows = rng.choice(len(x), len(x) // 5000, replace=False)
    cluster = rng.standard_normal(x.shape[1]) + 0.2 * rng.standard_normal((len(rows), x.shape[1]))
    x[rows] = cluster / np.linalg.norm(cluster, axis=1, keepdims=True)
    x.flush()
    return set(rows.tolist())


def peak_memory(pid: int) -> int:
    """A live process's most resident bytes so far: its anonymous memory and its code."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].partition("kB")[0] or 0) << 10


@dataclass
class Finished:
    seconds: float
    memory: int
    stdout: str


def timed(*command: str | Path) -> Finished:
    with tempfile.TemporaryFile("w+") as stdout:
        began, memory = time.perf_counter(), 0
        process = subprocess.Popen(command, stdout=stdout)
        while process.poll() is None:
            memory = max(memory, peak_memory(process.pid))
            time.sleep(0.01)
        seconds = time.perf_counter() - began
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        stdout.seek(0)
        return Finished(seconds, memory, stdout.read())


@dataclass
class Audit:
    process: Finished
    text: str
    summary: dict[str, Any]
    stages: dict[str, float]

    def rows(self, kind: str) -> list[int]:
        return [pick["row"] for pick in self.summary[kind]]


def audit(data: Path, *flags: str, **summary: float | str) -> Audit:
    """Runs the whole command, with the given settings of `summary`."""
    with data.open("rb") as file:  # so that every run finds it in the page cache
        while file.read(MIB):
            pass
    os.sync()
    with tempfile.TemporaryDirectory() as out:
        settings = f"summary={json.dumps(summary)}"
        process = timed(BIN / "producer", "run", "--log-level", "warn", "--data", data, "--out", out, "--set", settings, *flags)
        text = Path(out, "result.json").read_text()
        stages = {stage["name"]: stage["seconds"] for stage in json.loads(Path(out, "run.json").read_text())["stages"]}
    return Audit(process, text, json.loads(text)["summary"], stages)


def audit_table(folder: Path, columns: dict[str, Any], day: date | None = None, /, **settings: object) -> dict[str, Any]:
    """Audits a table into folder/out, or folder/DAY, and returns result.json. A column with two axes holds vectors."""
    folder.mkdir(parents=True, exist_ok=True)
    arrays = {
        name: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]) if np.ndim(values) == 2 else values
        for name, values in columns.items()
    }
    pq.write_table(pa.table(arrays), folder / "table.parquet", compression="none")
    settings = {"data.path": folder / "table.parquet", "out": folder / ("{date}" if day else "out")} | settings
    flags = [f"--set={key}={json.dumps(value, default=str)}" for key, value in settings.items()]
    flags += [f"--date={day}"] if day else []
    command = [str(BIN / "producer"), "run", "--log-level=error", *flags]
    if (process := subprocess.run(command, capture_output=True, text=True, check=False)).returncode not in (0, 3):
        raise RuntimeError(process.stderr)
    return dict(json.loads((folder / str(day or "out") / "result.json").read_text()))


def kernel_mean(a: Matrix, b: Matrix, gamma: float) -> float:
    """The mean kernel value between two sets, in float64."""
    x, y = a.astype(np.float64), b.astype(np.float64)
    return float(np.exp(-gamma * ((x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T)).mean())


def true_mmd2(x: Matrix, rows: list[int], exact: Audit) -> float:
    """The MMD² of any rows. The one n x n term is the same for all, so an exact audit of x supplies it."""
    gamma = exact.summary["gamma"]

    def own_terms(subset: list[int]) -> float:
        return kernel_mean(x[subset], x[subset], gamma) - 2 * kernel_mean(x[subset], x, gamma)

    return float(exact.summary["mmd2"]) - own_terms(exact.rows("prototypes")) + own_terms(rows)


class Discrepancy:
    """The MMD² of any rows of a table that is too large for all its pairs, and whose rows are in random order.

    The one n x n term comes from the pairs within blocks. Every row is in equally many, so their means cancel, and
    what remains has a standard error of about 2e-6 at a million rows. All else is exact up to float32 rounding.
    """

    BLOCK = 4000

    def __init__(self, x: Matrix, gamma: float) -> None:
        self.x, self.gamma = x, gamma
        off_diagonal = np.mean([(self.total(b, b) - len(b)) / (len(b) * (len(b) - 1)) for b in self.blocks()])
        self.all_pairs = float(off_diagonal + (1 - off_diagonal) / len(x))

    def blocks(self) -> list[Matrix]:
        return np.split(self.x, len(self.x) // self.BLOCK)

    def total(self, a: Matrix, b: Matrix) -> float:
        tile = a @ b.T
        tile *= np.float32(2)
        tile -= np.einsum("ij,ij->i", a, a)[:, None]
        tile -= np.einsum("ij,ij->i", b, b)
        tile *= np.float32(self.gamma)
        return float(np.exp(tile, out=tile).sum(1).sum(dtype=np.float64))

    def of(self, rows: list[int]) -> float:
        picks = self.x[rows]
        across = sum(self.total(picks, block) for block in self.blocks()) / (len(picks) * len(self.x))
        return self.all_pairs - 2 * across + kernel_mean(picks, picks, self.gamma)
