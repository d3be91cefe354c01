"""Prototypes as a classifier of the USPS digits, against the rows nearest to k-means centres.

It needs `make build` and bench/requirements.txt, and reads the test data from EMBAUDIT_TEST_DATA or ../shared/data.
"""

import numpy as np
from findings import DATA
from harness import Matrix, audit, true_mmd2
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

PROTOTYPES, GAMMA = 110, 0.026  # the γ of MMD-critic's authors
SEEDS = range(10)


def nearest_to_centres(x: Matrix, count: int, seed: int) -> list[int]:
    centres = KMeans(count, random_state=seed).fit(x).cluster_centers_
    return [int(row) for row in pairwise_distances_argmin(centres, x)]


def main() -> None:
    folder = DATA / "usps"
    x, unseen = (np.load(folder / f"{name}.npy").astype(np.float32) for name in ("train", "test"))
    labels, truth = (np.loadtxt(folder / f"{name}.csv", int, skiprows=1) for name in ("train", "test"))
    digits = [np.flatnonzero(labels == digit) for digit in np.unique(labels)]
    plain, per_label = (
        audit(folder / "train.npy", f"--set=data.metadata={folder}/train.csv", prototypes=PROTOTYPES, gamma=GAMMA, per_label=by)
        for by in (False, True)
    )
    methods = {
        "embaudit": [plain.rows("prototypes")],
        "embaudit, per label": [per_label.rows("prototypes")],
        "k-means": [nearest_to_centres(x, PROTOTYPES, seed) for seed in SEEDS],
        "k-means, per label": [
            [int(rows[i]) for rows in digits for i in nearest_to_centres(x[rows], PROTOTYPES // len(digits), seed)]
            for seed in SEEDS
        ],
    }
    for name, trials in methods.items():
        errors = [int((labels[rows][pairwise_distances_argmin(unseen, x[rows])] != truth).sum()) for rows in trials]
        mmd2 = [true_mmd2(x, rows, plain) for rows in trials]
        print(f"{name}: {min(errors)} to {max(errors)} errors of {len(truth)}, MMD² {min(mmd2):.4f} to {max(mmd2):.4f}")


if __name__ == "__main__":
    main()
