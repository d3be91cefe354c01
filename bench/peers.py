"""One peer on one .npy file, in a process of its own: peers.py NAME FILE GAMMA [ARGUMENT]. Prints JSON."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from harness import Matrix
from numpy.typing import NDArray


def mmd_critic(x: Matrix, gamma: float) -> dict[str, Any]:
    from mmd_critic import MMDCritic
    from mmd_critic.kernels import RBFKernel

    sigma = np.float32((2 * gamma) ** -0.5)  # a float64 would double its matrix
    began = time.perf_counter()
    critic = MMDCritic(x, RBFKernel(sigma=sigma), labels=np.arange(len(x)))
    prototypes, rows = critic.select_prototypes(100)
    seconds = time.perf_counter() - began
    critic.select_criticisms(20, prototypes)
    return {"rows": rows.tolist(), "seconds_to_prototypes": seconds}


def goodpoints(x: Matrix, gamma: float, oversampling: int) -> dict[str, Any]:
    """Kernel thinning under Compress++, which chooses the size itself: about √n."""
    from goodpoints.compress import compresspp_kt

    rows = compresspp_kt(x.astype(np.float64), b"gaussian", np.array([1 / gamma]), g=oversampling, seed=0)
    return {"rows": rows.tolist()}


def faiss_kmeans(x: Matrix, _gamma: float, count: int) -> dict[str, Any]:
    """k-means with FAISS's defaults, and then the row nearest to each centre."""
    import faiss

    kmeans = faiss.Kmeans(x.shape[1], count, seed=0)
    kmeans.train(x)
    return {"rows": faiss.knn(kmeans.centroids, x, 1)[1].ravel().tolist()}


def blocked_numpy(x: Matrix, gamma: float, block: int) -> dict[str, Any]:
    """Kernel means from the upper triangle: one GEMM, one exp and two GEMVs a tile, and a tile a core."""
    from threadpoolctl import threadpool_info, threadpool_limits

    began = time.perf_counter()
    x = x - x.mean(0)
    bias, one = -np.float32(gamma) * np.einsum("ij,ij->i", x, x)[:, None], np.ones((len(x), 1), np.float32)
    left, right = np.hstack([np.float32(2 * gamma) * x, bias, one]), np.hstack([x, one, bias])  # so the product is the exponent

    def band(i: int) -> NDArray[np.float64]:
        rows, sums = left[i : i + block], np.zeros(len(x))
        buffer = np.empty(block * block, np.float32)
        for j in range(i, len(x), block):
            columns = right[j : j + block]
            tile = np.matmul(rows, columns.T, out=buffer[: len(rows) * len(columns)].reshape(len(rows), len(columns)))
            np.exp(tile, out=tile)
            sums[i : i + block] += tile @ one[: len(columns), 0]
            if j > i:
                sums[j : j + block] += one[: len(rows), 0] @ tile
        return sums

    with threadpool_limits(1), ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        means = sum(pool.map(band, range(0, len(x), block)), np.zeros(len(x))) / len(x)
    seconds = time.perf_counter() - began
    return {"seconds": seconds, "first_prototype": int(means.argmax()), "kernel": threadpool_info()[0].get("architecture")}


if __name__ == "__main__":
    name, path, gamma_text, *rest = sys.argv[1:]
    print(json.dumps(globals()[name](np.load(path), float(gamma_text), *map(int, rest))))
