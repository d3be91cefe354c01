"""What the comparisons share: data, timed processes, and the true MMD²."""

import gzip
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

BIN = Path(__file__).resolve().parent.parent / "bin"
FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")  # Debian's dataset-fashion-mnist
MIB = 1 << 20
RELEASE = "e13f84b"


def released_producer() -> Path:
    """Builds the last release once, from this repository's history."""
    producer = BIN / f"producer-{RELEASE}"
    if not producer.exists():
        with tempfile.TemporaryDirectory() as tree:
            source = subprocess.run(["git", "archive", RELEASE], cwd=BIN.parent, check=True, capture_output=True).stdout
            subprocess.run(["tar", "-x"], cwd=tree, input=source, check=True)
            subprocess.run(["go", "build", "-o", producer, "./cmd/producer"], cwd=tree, check=True)
    return producer


def fashion(rows: int) -> Matrix:
    """The first training images, as pixels in [0, 1]."""
    pixels = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, 784)[:rows].astype(np.float32) / np.float32(255)


def save_mixture(path: Path, rows: int, dims: int) -> Path:
    """Saves rows from 50 Gaussians, a piece at a time."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((50, dims), np.float32)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (rows, dims)})
        for start in range(0, rows, 50_000):
            count = min(50_000, rows - start)
            file.write((centres[rng.integers(50, size=count)] + rng.standard_normal((count, dims), np.float32)).data)
    os.sync()  # or the writing would be charged to the next run
    return path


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
    """Runs a command. OpenBLAS is left to choose its own kernel."""
    env = {name: value for name, value in os.environ.items() if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    with tempfile.TemporaryFile("w+") as stdout:
        began, memory = time.perf_counter(), 0
        process = subprocess.Popen(command, stdout=stdout, env=env)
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
    with tempfile.TemporaryDirectory() as out:
        settings = f"summary={json.dumps(summary)}"
        process = timed(BIN / "producer", "run", "--log-level", "warn", "--data", data, "--out", out, "--set", settings, *flags)
        text = Path(out, "result.json").read_text()
        stages = {stage["name"]: stage["seconds"] for stage in json.loads(Path(out, "run.json").read_text())["stages"]}
    return Audit(process, text, json.loads(text)["summary"], stages)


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
