"""Time the concept tests of a wide audit beside what `plan` predicts.

The audit has the demo's 5,000 images, 200 concepts and 100 classes. Each vector is the
mean of a few images of one kind, so that the concepts overlap as real ones do.
"""

import json
import re
import resource
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from harness import BIN, timed

IMAGES = BIN.parent / "examples" / "fashion" / "images.parquet"
CONCEPTS, CLASSES = 200, 100


def save_banks(folder: Path) -> None:
    table = pq.read_table(IMAGES, columns=["embedding", "label"])
    vectors, labels = np.array(table["embedding"].to_pylist(), np.float32), np.array(table["label"].to_pylist())
    rng = np.random.default_rng(0)
    for name, count in ("concepts", CONCEPTS), ("classes", CLASSES):
        kinds = [np.flatnonzero(labels == label) for label in rng.choice(labels, count)]
        np.save(folder / f"{name}.npy", [vectors[rng.choice(rows, 4)].mean(0) - vectors.mean(0) for rows in kinds])


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    producer = BIN / "producer"
    with tempfile.TemporaryDirectory() as folder:
        save_banks(Path(folder))
        importance = {bank: {"path": f"{bank}.npy"} for bank in ("concepts", "classes")}
        spec = Path(folder, "audit.yaml")
        spec.write_text(json.dumps({"data": {"path": str(IMAGES)}, "out": "out", "summary": False, "importance": importance}))
        predicted = re.findall(r"importance +(\S+)", timed(producer, "plan", spec).stdout)[0]
        before = cpu_seconds()
        run = timed(producer, "run", spec, "--log-level", "warn")
        stages = {stage["name"]: stage["seconds"] for stage in json.loads(Path(folder, "out", "run.json").read_text())["stages"]}
    print(
        f"{stages['importance']:.0f} s for the tests of {CLASSES} classes (plan: {predicted}),",
        f"{stages['placebos']:.0f} s for the placebos; the audit took {cpu_seconds() - before:.0f} s of CPU",
        f"and {run.memory >> 20} MiB",
    )


if __name__ == "__main__":
    main()
