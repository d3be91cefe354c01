"""Nightly audits of real traffic, and of a new encoder: traffic.py [--seed N] [--trials N] [SECTION]...

It needs `make build`, bench/requirements.txt, and the test data as findings.py does. `encoder` needs the package with its
`models` extra. The methods were chosen on seeds below 100.
"""

import argparse
import tempfile
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from concepts import cases
from drift_nights import DATA, tickets
from harness import audit_table
from health import load
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
Table = dict[str, Any]
QUICK: dict[str, Any] = {"summary": False, "findings": False}


def compare(folder: Path, now: Table, before: Table, **settings: Any) -> dict[str, Any]:
    """An audit that only keeps its sample must have a baseline, and may be its own."""
    audit_table(folder / "before", before, baseline=folder / "before/out", **settings)
    return audit_table(folder / "now", now, baseline=folder / "before/out", **settings)


def column(folder: Path, result: dict[str, Any], name: str) -> Array:
    return np.asarray(pq.read_table(folder / "now/out" / result["findings"]["table"])[name].to_numpy())


def count_alarms(name: str, results: list[dict[str, Any]]) -> None:
    alarms, bursts = sum(r["drift"]["detected"] for r in results), sum("bursts" in r["drift"] for r in results)
    print(f"{name}: {alarms} of {len(results)} alarm, {bursts} tell of bursts", flush=True)


def clumps(folder: Path, seeds: range) -> None:
    for name in cases.NIGHTS:
        nights = (cases.draw(cases.NIGHTS, name, seed) for seed in seeds)
        count_alarms(name, [compare(folder, {"embedding": now}, {"embedding": before}, **QUICK) for now, before in nights])


def groups(folder: Path, seeds: range) -> None:
    """The unchanged kinds of night again, with each row's source as its group."""
    x, images = tickets().x, load("pets")[0]

    def night(kind: str, rows: Array, rng: Generator) -> Table:
        if kind == "threads":
            group = np.repeat(rows[:375], 4)
            return {"embedding": cases.unit(x[group] + 0.5 * x[rng.choice(rows, 1500)]), "group": group}
        if kind == "clips":
            group = np.repeat(rows[:60], 25)
            return {"embedding": images[group] + 0.15 * (images[rng.choice(rows, 1500)] - images.mean(0)), "group": group}
        copies = 50 if kind == "bursts" else np.minimum(20 * (1 + rng.pareto(1.5, 10)), 1000).astype(int)
        group = np.r_[rows[:1500], np.repeat(rows[:10], copies)]
        return {"embedding": x[group] * (1 + 0.2 * ("bursts" in kind) * rng.normal(size=x[group].shape)), "group": group}

    for kind in ("bursts", "heavy copies", "heavy bursts", "threads", "clips"):
        results = []
        for rng in map(np.random.default_rng, seeds):
            now, before = np.array_split(rng.permutation(len(images if kind == "clips" else x)), 2)
            results.append(compare(folder, night(kind, now, rng), night(kind, before, rng), **QUICK, **{"data.group": "group"}))
        count_alarms(f"{kind}, with groups", results)


def slow(folder: Path, seeds: range) -> None:
    """A topic grows by half a point a night."""
    p, caught = tickets(), []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        for night in range(11):
            rows = p.usual(rng)[:2000]
            rows[: 10 * night] = rng.choice(np.flatnonzero(p.labels == p.held_back), 10 * night, replace=False)
            day = date(2026, 3, 1) + timedelta(night)
            result = audit_table(folder / str(seed), {"embedding": p.x[rows]}, day, baseline="previous", **QUICK)
            if result.get("drift", {}).get("detected"):
                caught.append(f"{night / 2}%{' since' * ('since' in result['drift'])}")
                break
    print(f"{len(caught)} of {len(seeds)} are caught, at {sorted(caught)}", flush=True)


def shifted(folder: Path, seeds: range) -> None:
    """Tonight has the same rows, and each has the next one's vector."""
    p = tickets()
    for kind in ("names", "numbers in order"):
        results = []
        for rng in map(np.random.default_rng, seeds):
            rows = p.usual(rng)[:2000]
            ids = np.char.mod("t%d", rows) if kind == "names" else np.arange(2000)
            results.append(
                compare(folder, {"id": ids, "embedding": p.x[np.roll(rows, 1)]}, {"id": ids, "embedding": p.x[rows]}, **QUICK)
            )
        count_alarms(f"shifted {kind}", results)


def batch(folder: Path, seeds: range) -> None:
    """Five rows of 20 are of a new topic."""
    p, first, accused = tickets(), {"baseline_distance": 0, "outlier_score": 0}, 0
    for rng in map(np.random.default_rng, seeds):
        usual = p.usual(rng)
        rows = np.r_[rng.choice(np.flatnonzero(p.labels == p.held_back), 5, replace=False), usual[-15:]]
        now, before = ({"embedding": p.x[some], "label": p.labels[some]} for some in (rows, usual[:2000]))
        result = compare(folder, now, before, summary=False)
        for name in first:
            first[name] += int(np.argsort(-column(folder, result, name))[:5].max() == 4)
        accused += sum(wrong["row"] >= 5 for wrong in result["findings"].get("wrong_labels") or [])
    print(f"of {len(seeds)} batches, the new rows rank first in {first}; {accused} right labels are accused", flush=True)


def sandals(folder: Path, seeds: range) -> None:
    """Half of the demo's pictures against the other half, without its sandals."""
    (x, labels), figures = load("demo"), []
    for rng in map(np.random.default_rng, seeds):
        now, before = np.array_split(rng.permutation(len(x)), 2)
        result = compare(folder, {"embedding": x[now]}, {"embedding": x[before[labels[before] != "sandal"]]}, summary=False)
        new, sandal = column(folder, result, "is_new"), labels[now] == "sandal"
        figures.append((new[sandal].mean(), sandal[new].mean()))
    print(f"recall and precision: least {np.min(figures, 0).round(3)}, median {np.median(figures, 0).round(3)}", flush=True)


def nearest(x: Array) -> Array:
    norms = (x.astype(float) ** 2).sum(1)
    dist2 = norms[:, None] + norms - 2 * x.astype(float) @ x.T
    np.fill_diagonal(dist2, np.inf)
    return np.asarray(np.argsort(dist2, 1)[:, :10])


def encoder(folder: Path, seeds: range) -> None:
    import embaudit

    rng = np.random.default_rng(seeds.start)
    table = pq.read_table(DATA / "tickets/pool.parquet").to_pandas().sample(2000, random_state=rng)
    old, labels = np.stack(table.embedding), table.label.to_numpy(str)
    changes = {
        "L12": np.asarray(embaudit.Encoder("sentence-transformers/all-MiniLM-L12-v2").texts(table.text.tolist())),
        "rotated": old @ np.linalg.qr(rng.normal(size=(384, 384)))[0],
        "8 dimensions": old[:, :8],
    }
    columns, was = {"id": table.id.to_numpy(), "label": labels}, nearest(old)
    audit_table(folder / "before", columns | {"embedding": old}, **{"data.model": "L6"})
    for name, x in changes.items():
        v = audit_table(folder, columns | {"embedding": x}, baseline=folder / "before/out", **{"data.model": name})["changes"][
            "vectors"
        ]
        now = nearest(x)
        overlap = np.mean([len(np.intersect1d(a, b)) for a, b in zip(now, was, strict=True)]) / 10
        right = [np.mean(np.array([max(row, key=row.count) for row in labels[near].tolist()]) == labels) for near in (was, now)]
        print(f"{name}: overlap {v['neighbour_overlap']:.4f}, NumPy {overlap:.4f}; accuracy", end=" ")
        print(f"{v['baseline_accuracy']:.4f} to {v['accuracy']:.4f}, NumPy {right[0]:.4f} to {right[1]:.4f}", flush=True)


def main() -> None:
    sections: list[Callable[[Path, range], None]] = [clumps, groups, slow, shifted, batch, sandals, encoder]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=20)
    args = parser.parse_args()
    for section in sections:
        if section.__name__ in args.sections or not args.sections:
            with tempfile.TemporaryDirectory() as folder:
                section(Path(folder), range(args.seed, args.seed + args.trials))


if __name__ == "__main__":
    main()
