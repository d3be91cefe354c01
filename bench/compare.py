"""The whole command against its peers and against itself at scale: compare.py [SECTION]...

It needs Linux, `make build`, bench/requirements.txt and Debian's dataset-fashion-mnist. `memory` also needs
redis-server, and the large tables 10 GB of temporary space. Each ratio comes from runs made one after the other.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from harness import (
    BIN,
    MIB,
    Audit,
    Discrepancy,
    Finished,
    Matrix,
    audit,
    fashion,
    peak_memory,
    plant_far_cluster,
    save_embeddings,
    save_mixture,
    timed,
    true_mmd2,
)


class PeerCrashed(Exception):
    pass


def peer(name: str, data: Path, *arguments: float) -> tuple[Finished, dict[str, Any]]:
    try:
        process = timed(sys.executable, Path(__file__).with_name("peers.py"), name, data, *map(str, arguments))
    except subprocess.CalledProcessError as error:
        raise PeerCrashed(f"{name} crashed with exit code {error.returncode}") from error
    return process, json.loads(process.stdout)


@contextmanager
def despite_crashes() -> Iterator[None]:
    """Reports a peer's crash, and goes on after the block."""
    try:
        yield
    except PeerCrashed as crash:
        print(crash, flush=True)


def stages(run: Audit) -> str:
    return ", ".join(f"{name} {seconds:.1f}" for name, seconds in run.stages.items())


def save(folder: Path, x: Matrix) -> Path:
    np.save(folder / "x.npy", x)
    return folder / "x.npy"


def gram(folder: Path) -> None:
    """Exact kernel means of 30,000 x 512, against blocked NumPy at its best block size"""
    data = save_mixture(folder / "x.npy", 30_000, 512)
    runs = [audit(data, prototypes=1, criticisms=0) for _ in range(3)]
    ours = min(run.stages["tiles"] + run.stages["means"] for run in runs)
    trials = [peer("blocked_numpy", data, runs[0].summary["gamma"], block)[1] for block in (512, 1024, 2048)]
    best = min(trials, key=lambda trial: trial["seconds"])
    assert [best["first_prototype"]] == runs[0].rows("prototypes")
    print(
        f"embaudit {ours:.2f} s, NumPy {best['seconds']:.2f} s on OpenBLAS {best['kernel']}: {best['seconds'] / ours:.2f} times"
    )


def critic(folder: Path) -> None:
    """100 prototypes and 20 criticisms of 30,000 Fashion-MNIST rows, against mmd-critic"""
    x = fashion(30_000)
    data = save(folder, x)
    ours = min((audit(data) for _ in range(2)), key=lambda run: run.process.seconds)
    theirs, found = min((peer("mmd_critic", data, ours.summary["gamma"]) for _ in range(2)), key=lambda run: run[0].seconds)
    print(f"embaudit {ours.process.seconds:.2f} s ({stages(ours)}), {ours.process.memory // MIB} MiB")
    print(
        f"mmd-critic {theirs.seconds:.2f} s ({found['seconds_to_prototypes']:.2f} to the prototypes), {theirs.memory // MIB} MiB"
    )
    print(
        f"{theirs.seconds / ours.process.seconds:.2f} times as fast, in 1/{theirs.memory / ours.process.memory:.1f} of the memory"
    )
    print(f"MMD²: embaudit {ours.summary['mmd2']:.3g}, mmd-critic {true_mmd2(x, found['rows'], ours):.3g}")


def thinning(folder: Path) -> None:
    """128 of 30,000 Fashion-MNIST rows, against goodpoints"""
    x = fashion(30_000)
    data = save(folder, x)
    exact = audit(data, prototypes=128, criticisms=0)
    for name, run in (("exact", exact), ("nystrom", audit(data, prototypes=128, criticisms=0, means="nystrom"))):
        print(f"embaudit {name}: {run.process.seconds:.2f} s, MMD² {true_mmd2(x, run.rows('prototypes'), exact):.3g}")
    for oversampling in (0, 2, 4):
        with despite_crashes():
            process, found = peer("goodpoints", data, exact.summary["gamma"], oversampling)
            assert len(found["rows"]) == 128
            print(f"goodpoints g={oversampling}: {process.seconds:.2f} s, MMD² {true_mmd2(x, found['rows'], exact):.3g}")


def nystrom(folder: Path) -> None:
    """All 60,000 Fashion-MNIST rows, Nyström against exact"""
    x = fashion(60_000)
    data = save(folder, x)
    exact = audit(data, prototypes=500)
    print(f"exact: {exact.process.seconds:.1f} s, {exact.process.memory // MIB} MiB")
    for count in (100, 500):
        run = audit(data, prototypes=count, means="nystrom")
        truth = true_mmd2(x, run.rows("prototypes"), exact)
        loss, error = truth / exact.summary["mmd2_curve"][count - 1], run.summary["mmd2"] / truth
        print(f"{count} prototypes: {run.process.seconds:.1f} s, true MMD² / exact ones' {loss:.3f}, reported / true {error:.3f}")

    rng = np.random.default_rng(0)
    planted = rng.choice(len(x), len(x) // 5000, replace=False)
    x[planted] = rng.integers(2, size=784) + rng.normal(0, 0.02, (len(planted), 784))
    found = set(audit(save(folder, x), means="nystrom").rows("criticisms")) & set(planted.tolist())
    print(f"criticisms from a far cluster of {len(planted)} rows: {len(found)}")


def million(folder: Path) -> None:
    """1,000,000 x 512 like real embeddings, against FAISS k-means and goodpoints"""
    data = save_embeddings(folder / "x.npy", 1_000_000, seed=1)
    far, alone = plant_far_cluster(data), "--set=findings=false"
    gamma = audit(data, alone).summary["gamma"]
    truth = Discrepancy(np.load(data, mmap_mode="r"), gamma)
    for count, repeats in ((100, 3), (500, 1)):
        for name, flags, polish in (("whole audit", [], False), ("summary", [alone], False), ("polished summary", [alone], True)):
            runs = [audit(data, *flags, prototypes=count, polish=polish) for _ in range(repeats)]
            run = min(runs, key=lambda run: run.process.seconds)
            true, found = truth.of(run.rows("prototypes")), len(far.intersection(run.rows("criticisms")))
            print(f"{count} prototypes, {name}:", ", ".join(f"{each.process.seconds:.1f} s" for each in runs), f"({stages(run)})")
            print(f"  {run.process.memory // MIB} MiB, true MMD² {true:.3g}, reported / true {run.summary['mmd2'] / true:.3f}")
            print(f"  criticisms from the far cluster: {found}")
        # goodpoints chooses its own size, which here is 512.
        for name, argument in [("faiss_kmeans", count)] + [("goodpoints", 0), ("goodpoints", 1)] * (count == 500):
            with despite_crashes():
                process, picked = peer(name, data, gamma, argument)
                rows = picked["rows"]
                print(f"{name} {argument}: {process.seconds:.1f} s, {len(rows)} rows, true MMD² {truth.of(rows):.3g}", flush=True)


def bounded(folder: Path) -> None:
    """2,000,000 x 512 like real embeddings within --memory 512MiB"""
    data = save_embeddings(folder / "x.npy", 2_000_000, seed=2)
    run = audit(data, "--memory", "512MiB")
    print(f"{run.process.seconds:.1f} s ({stages(run)}), {run.process.memory // MIB} MiB")


def scale(folder: Path) -> None:
    """100,000 and 1,000,000 x 512 with Nyström, and what `plan` said"""
    seconds = []
    for rows in (100_000, 1_000_000):
        data = save_mixture(folder / "x.npy", rows, 512)
        plan = timed(BIN / "producer", "plan", "--data", data, "--set", "summary.means=nystrom").stdout
        run = audit(data, means="nystrom")
        seconds.append(run.process.seconds)
        print(f"{rows:,} rows: {seconds[-1]:.1f} s ({stages(run)}); planned {re.findall(r'Time +about (.*) on', plan)[0]}")
    print(f"{seconds[1] / seconds[0]:.1f} times as long")


@contextmanager
def running(*command: str | Path) -> Iterator[int]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def memory(folder: Path) -> None:
    """A wide and a narrow table within --memory 512MiB, alone and with two workers"""
    bound, redis = ("--memory", "512MiB"), ("--redis", f"unix://{folder}/redis.sock")
    for rows, dims in ((2_000_000, 512), (20_000_000, 16)):
        data = save_mixture(folder / "x.npy", rows, dims)
        free, local = audit(data), audit(data, *bound)
        with ExitStack() as servers:
            servers.enter_context(running("redis-server", "--port", "0", "--unixsocket", folder / "redis.sock", "--save", ""))
            worker = (BIN / "worker", "--log-level", "error", "--threads", "1", *redis, *bound)
            workers = [servers.enter_context(running(*worker)) for _ in range(2)]
            cluster = audit(data, *redis, *bound)
            peaks = [peak_memory(pid) // MIB for pid in workers]
        for name, run in (("no bound", free), ("alone", local), (f"with workers of {peaks} MiB", cluster)):
            same = "the same result" if run.text == free.text else "ANOTHER RESULT"
            print(f"{rows:,} x {dims}, {name}: {run.process.seconds:.0f} s, {run.process.memory // MIB} MiB, {same}", flush=True)


def main() -> None:
    sections = {section.__name__: section for section in (gram, critic, thinning, nystrom, million, bounded, scale, memory)}
    for name in sys.argv[1:] or sections:
        print(f"\n{sections[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder, despite_crashes():
            sections[name](Path(folder))


if __name__ == "__main__":
    main()
