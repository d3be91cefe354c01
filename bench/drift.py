"""What the drift gates catch, beside a permutation test and Evidently's default: drift.py [OPTION]... [CASE]...

Each trial writes two nights, and audits both with bin/producer. A case may be the start of several names.
It needs `make build`, numpy, pyarrow, the test data in EMBAUDIT_TEST_DATA or ../shared/data, and Debian's
dataset-fashion-mnist. --peers needs `pip install evidently==0.7.23 'pandas<3'`.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from drift_nights import CASES, SEGMENT, Night
from harness import BIN

ALPHA = 0.01  # the default of drift.alpha
MAX_NEW_SHARE = 0.005


def audit(night: Night, out: Path, *settings: str) -> dict[str, Any]:
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(night.x.ravel()), night.x.shape[1])
    table = pa.table({"label": night.labels, "segment": night.segments, "embedding": vectors})
    data = out.with_suffix(".arrow")
    with pa.ipc.new_file(data, table.schema) as file:
        file.write_table(table)
    flags = [part for setting in settings for part in ("--set", setting)]
    run = subprocess.run(
        [BIN / "producer", "run", "--log-level", "error", "--data", data, "--out", out, *flags], capture_output=True, check=False
    )
    if run.returncode not in (0, 3):
        raise RuntimeError(run.stderr.decode())
    result: dict[str, Any] = json.loads((out / "result.json").read_text())
    return result


def permutation_test(now: Night, before: Night, rng: np.random.Generator) -> bool:
    """MMD² with the median bandwidth and 499 permutations, on up to 2,000 rows of each night."""
    a, b = (night.x[rng.permutation(len(night.x))[:2000]] for night in (now, before))
    x = np.concatenate([a, b])
    x -= x.mean(0)
    norms = (x * x).sum(1)
    dist2 = norms[:, None] + norms - 2 * x @ x.T
    some = dist2[::8, ::8]
    kernel = np.exp(dist2 / -np.median(some[some > 1e-4 * some.mean()]))
    sides = np.r_[np.full(len(a), 1 / len(a), np.float32), np.full(len(b), -1 / len(b), np.float32)]
    weights = np.stack([sides, *(rng.permutation(sides) for _ in range(499))])
    mmd2 = ((weights @ kernel) * weights).sum(1)
    return bool((mmd2 >= mmd2[0]).mean() <= ALPHA)


def evidently_default(now: Night, before: Night) -> bool:
    """What EmbeddingsDriftMetric does by default, without its plot: a classifier that fires above a ROC AUC of 0.55."""
    import pandas as pd
    from evidently.legacy.metrics.data_drift.embedding_drift_methods import model

    return bool(model(bootstrap=len(before.x) < 1000)(pd.DataFrame(now.x), pd.DataFrame(before.x))[1])


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    values: dict[str, list[float]] = field(default_factory=dict)

    def measure(self, name: str, value: float) -> None:
        self.values.setdefault(name, []).append(value)

    def __str__(self) -> str:
        spans = [f"{name} {min(v):.3g}/{np.median(v):.3g}/{max(v):.3g}" for name, v in self.values.items()]
        return ", ".join([*(f"{name} {count}" for name, count in self.counts.items()), *spans])


def judge(now: Night, before: Night, options: argparse.Namespace, tally: Tally) -> None:
    # The summary would only lend drift its gamma, which drift then finds the same way.
    settings = ["summary=false", "findings=false"] if options.quick else ["data.segment=segment"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # An audit that only keeps its sample must have a baseline, and may be its own.
        audit(before, folder / "before", *settings, *([f"baseline={folder / 'before'}"] if options.quick else []))
        gates = f"gates={{fail_on_drift: true, max_new_share: {MAX_NEW_SHARE}}}"
        result = audit(now, folder / "now", *settings, f"baseline={folder / 'before'}", gates)
        drift, changes = result["drift"], result["changes"]
        tally.counts.update({gate["name"]: int(not gate["passed"]) for gate in result["gates"]})
        tally.counts.update(f"by {bettor['name']}" for bettor in drift["bettors"] if bettor["fired"])
        tally.measure("mmd2", drift["mmd2"])
        tally.measure("new_share", drift["new_share"])
        if options.quick:
            return
        tally.measure("label_shift", changes["label_shift"])
        is_new = pq.read_table(folder / "now" / result["findings"]["table"])["is_new"].to_numpy()
    if is_new.any() and now.planted.any():
        tally.measure("precision", now.planted[is_new].mean())
        tally.measure("recall", is_new[now.planted].mean())
        if set(now.segments[now.planted]) == {SEGMENT}:
            tally.counts["its segment first"] += changes["segments"][0]["segment"] == SEGMENT and SEGMENT in changes["headline"]
        tally.counts["with rows that went"] += "went" in drift


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=[""])
    parser.add_argument("--seed", type=int, default=5000, help="of the first trial; the method was tuned below 1,000")
    parser.add_argument("--trials", type=int, help="in place of each case's own number")
    parser.add_argument("--peers", action="store_true", help="run the peers in place of embaudit, on the same nights")
    parser.add_argument("--quick", action="store_true", help="audit without summary and findings")
    options = parser.parse_args()
    print("A span is the least, the median and the largest value.")
    for name, case in CASES.items():
        if not name.startswith(tuple(options.cases)):
            continue
        trials, tally = options.trials or case.trials, Tally()
        for seed in range(options.seed, options.seed + trials):
            rng = np.random.default_rng(seed)
            now, before = case.draw(rng)
            if options.peers:
                tally.counts.update(
                    {"permutation": int(permutation_test(now, before, rng)), "evidently": int(evidently_default(now, before))}
                )
            else:
                judge(now, before, options, tally)
        print(f"{name}, of {trials}: {tally}", flush=True)


if __name__ == "__main__":
    main()
