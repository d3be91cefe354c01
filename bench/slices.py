"""The search for slices, beside k-means and cleanlab: slices.py [--seed N] [--trials N] [SECTION]...

It needs `make build`, bench/requirements.txt, and the test data as findings.py does. The method was chosen on seeds below 100.
"""

import argparse
import json
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from harness import audit_table, save_embeddings
from health import load
from numpy.typing import NDArray

Array = NDArray[Any]


def audit(folder: Path, x: Array, wrong: Array, seed: int, **columns: Array) -> tuple[list[dict[str, Any]], Array]:
    """Returns the slices, and that of each row or -1. The audit sees no labels."""
    data = {"loss": "loss", **{name: name for name in columns}}
    settings = {f"data.{role}": name for role, name in data.items()}
    result = audit_table(folder, {"embedding": x, "loss": wrong * 1.0, **columns}, seed=seed, summary=False, **settings)
    table = pq.read_table(folder / "out" / result["findings"]["table"], columns=["slice"])
    return result["errors"]["slices"], table["slice"].fill_null(-1).to_numpy()


def worst_cells(x: Array, wrong: Array, cells: int, count: int, seed: int) -> list[Array]:
    from sklearn.cluster import KMeans

    cell = KMeans(cells, n_init=1, max_iter=20, random_state=seed).fit_predict(x)
    sizes = np.bincount(cell, minlength=cells)
    rates = np.bincount(cell, wrong, cells) / np.maximum(sizes, 1) * (sizes >= 8)
    return [cell == k for k in np.argsort(-rates)[:count]]


def underperforming(x: Array, wrong: Array, seed: int) -> list[Array]:
    """cleanlab needs labels and probabilities, so each row gets one of two at random, and 0.9 on the other if it is wrong."""
    from cleanlab import Datalab

    labels = np.random.default_rng(seed).integers(2, size=len(x))
    ones = np.where((labels == 1) != wrong, 0.9, 0.1)
    lab = Datalab({"label": labels}, label_name="label", verbosity=0)
    with warnings.catch_warnings(action="ignore"):
        lab.find_issues(features=x, pred_probs=np.c_[1 - ones, ones], issue_types={"underperforming_group": {}})
    issues = lab.get_issues("underperforming_group")
    scores = issues["underperforming_group_score"].to_numpy()
    return [scores == score for score in np.unique(scores)[:3]]  # its worst groups, flagged or not


def hidden(folder: Path, seeds: range, peers: bool = True) -> None:
    """Some intents fail far more often than the rest."""
    for name, failing, looks in (("tickets", 1, 1), ("clinc", 2, 3)):
        x, labels = load(name)
        intents = np.setdiff1d(labels, ["oos"])
        for inside, outside in ((0.9, 0.05), (0.6, 0.1)):
            scores: dict[str, list[float]] = {}
            covered = []
            for seed in seeds:
                rng = np.random.default_rng(seed)
                bad = rng.choice(intents, failing, replace=False)
                chance = np.where(np.isin(labels, bad), inside, outside)
                wrong = rng.random(len(x)) < chance
                slices, place = audit(folder, x, wrong, seed)
                covered += [s["low"] <= chance[place == k].mean() <= s["high"] for k, s in enumerate(slices)]
                found = {"embaudit": [place == k for k in range(looks)]}
                if peers:
                    found["k-means"] = worst_cells(x, wrong, len(intents), looks, seed)
                    found["cleanlab"] = underperforming(x, wrong, seed)[:looks]
                for tool, sets in found.items():
                    for intent in (labels == each for each in bad):
                        scores.setdefault(tool, []).append(max((s & intent).sum() / (s | intent).sum() for s in sets))
            medians = ", ".join(f"{tool} {np.median(values):.2f}" for tool, values in scores.items())
            print(
                f"{name}, {inside:.0%} against {outside:.0%}: {medians}; {sum(covered)} of {len(covered)} intervals cover",
                flush=True,
            )


def shuffled(folder: Path, seeds: range) -> None:
    """Errors that have nothing to do with the vectors. Each seed stands for ten audits."""
    x, _ = load("tickets")
    for kind in ("plain", "heavy copies", "groups"):
        alarms = 0
        for seed in range(10 * seeds.start, 10 * seeds.stop):
            rng = np.random.default_rng(seed)
            source, columns = rng.permutation(len(x))[:1000], {}
            if kind == "heavy copies":
                source = np.r_[source[:700], np.repeat(source[:10], np.minimum(20 * (1 + rng.pareto(1.5, 10)), 500).astype(int))]
            elif kind == "groups":  # too loose to be near copies
                columns["group"] = source = np.repeat(source[:125], 8)
            vectors = x[source] + (kind == "groups") * x[rng.integers(len(x), size=len(source))]
            alarms += bool(audit(folder, vectors, (rng.random(len(x)) < 0.2)[source], seed, **columns)[0])
        print(f"{kind}: a slice in {alarms} of {10 * len(seeds)} audits", flush=True)


def million(folder: Path, _: range) -> None:
    """The step's share of a whole audit's time. Rows near one of 8 others fail."""
    x = np.load(save_embeddings(folder / "x.npy", 1_000_000), mmap_mode="r")
    cosines = x @ x[:8].T
    chance = np.where((cosines > np.quantile(cosines, 0.995, axis=0)).any(1), 0.8, 0.05)
    wrong = np.random.default_rng(0).random(len(x)) < chance
    settings = {"data.path": folder / "x.npy", "data.metadata": folder / "table.parquet", "data.loss": "loss"}
    result = audit_table(folder, {"loss": wrong * 1.0}, **settings)
    stages = {stage["name"]: stage["seconds"] for stage in json.loads((folder / "out/run.json").read_text())["stages"]}
    own = stages.pop("errors")
    print(f"{len(result['errors']['slices'])} slices in {own:.1f} s, beside {sum(stages.values()):.1f} s for the rest")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=["hidden", "shuffled", "million"])
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.trials)
    with tempfile.TemporaryDirectory() as folder:
        for section in args.sections:
            if section == "hidden":
                hidden(Path(folder), seeds, not args.no_peers)
            else:
                {"shuffled": shuffled, "million": million}[section](Path(folder), seeds)


if __name__ == "__main__":
    main()
