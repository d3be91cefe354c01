"""One peer's search for all rows' neighbours: peer_search.py NAME FILE RECALL. Prints JSON.

NAME is pynndescent, or an index of FAISS. It gets the fastest of its settings that reach the recall.
"""

import json
import sys
import time
from typing import Any

import numpy as np
from harness import Matrix
from numpy.typing import NDArray

FOUND = 17  # the row itself too
Rows = NDArray[np.int64]


class Truth:
    """The 10 nearest other rows of 2,000 rows."""

    def __init__(self, x: Matrix) -> None:
        import faiss

        self.rows = np.random.default_rng(0).choice(len(x), 2000, replace=False)
        self.nearest = faiss.knn(x[self.rows], x, 11)[1][:, 1:]

    def recall(self, found: Rows) -> float:
        return float((self.nearest[:, :, None] == found[:, None]).any(2).mean())


def by_faiss(name: str, x: Matrix, truth: Truth, wanted: float) -> dict[str, Any]:
    """The search's time is that of 20,000 rows, multiplied."""
    import faiss

    began, index = (
        time.perf_counter(),
        faiss.index_factory(x.shape[1], name.format(half=x.shape[1] // 2, quarter=x.shape[1] // 4)),
    )
    cells = faiss.extract_index_ivf(index)
    cells.cp.niter = 10
    index.train(x[np.random.default_rng(0).choice(len(x), 40 * cells.nlist, replace=False)])
    index.add(x)
    built, trials = time.perf_counter() - began, []
    for factor in (2, 4, 8, 16, 32) if "RFlat" in name else (1,):
        if factor > 1:
            index.k_factor = factor
        for cells.nprobe in (4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32):
            if (recall := truth.recall(index.search(x[truth.rows], FOUND)[1])) >= wanted:
                began = time.perf_counter()
                index.search(x[:: len(x) // 20_000][:20_000], FOUND)
                seconds = built + (time.perf_counter() - began) * len(x) / 20_000
                trials.append({"seconds": seconds, "building": built, "recall": recall, "probes": cells.nprobe, "factor": factor})
                break
    return min(trials, key=lambda trial: trial["seconds"], default={"seconds": float("inf")})


def by_pynndescent(x: Matrix, truth: Truth, wanted: float) -> dict[str, Any]:
    from pynndescent import NNDescent

    NNDescent(x[:5000], n_neighbors=FOUND)  # so that compiling is not timed
    for count in (FOUND, 24, 32, 48):
        began = time.perf_counter()
        found = NNDescent(x, n_neighbors=count, random_state=0, n_jobs=-1).neighbor_graph[0]
        trial = {"seconds": time.perf_counter() - began, "recall": truth.recall(found[truth.rows, :FOUND]), "neighbours": count}
        if trial["recall"] >= wanted:
            break
    return trial


if __name__ == "__main__":
    peer, vectors, least = sys.argv[1], np.load(sys.argv[2]), float(sys.argv[3])
    known = Truth(vectors)
    print(json.dumps(by_pynndescent(vectors, known, least) if peer == "pynndescent" else by_faiss(peer, vectors, known, least)))
