"""Pairs of nights for drift.py: what an incident, or an unchanged night, looks like."""

import gzip
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from harness import BIN, FASHION, Matrix
from numpy.random import Generator
from numpy.typing import NDArray

Texts = NDArray[np.str_]
Rows = NDArray[np.int64]

DATA = Path(os.environ.get("EMBAUDIT_TEST_DATA", BIN.parent.parent / "shared" / "data"))
NIGHT = 2000  # rows of tickets
SEGMENTS = {"en-US": 0.4, "en-GB": 0.25, "de-DE": 0.15, "fr-FR": 0.12, "pt-BR": 0.08}
SEGMENT = "fr-FR"  # where a new kind of row comes from


@dataclass
class Night:
    x: Matrix
    labels: Texts
    segments: Texts
    planted: NDArray[np.bool_]


Pair = tuple[Night, Night]  # tonight, and the baseline


@dataclass
class Population:
    x: Matrix
    labels: Texts
    held_back: str  # the label that plays the new kind

    def usual(self, rng: Generator) -> Rows:
        return rng.permutation(np.flatnonzero(self.labels != self.held_back))

    def night(self, rng: Generator, rows: Rows) -> Night:
        rows = rng.permutation(rows)
        segments, planted = rng.choice(list(SEGMENTS), len(rows), p=list(SEGMENTS.values())), self.labels[rows] == self.held_back
        segments[planted] = SEGMENT
        return Night(self.x[rows], self.labels[rows], segments, planted)


def read_tickets(name: str, column: str) -> tuple[Matrix, Texts]:
    table = pq.read_table(DATA / "tickets" / name)
    return np.stack(table["embedding"].to_numpy()).astype(np.float32), np.array(table[column].to_pylist(), str)


@cache
def tickets() -> Population:
    return Population(*read_tickets("pool.parquet", "label"), "lost_or_stolen_phone")


@cache
def pixels() -> Population:
    """All 70,000 images of Fashion-MNIST. Class 8 is bags."""

    def read(kind: str, header: int) -> NDArray[np.uint8]:
        files = [FASHION.with_name(f"{part}-{kind}-ubyte.gz") for part in ("train", "t10k")]
        return np.concatenate([np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header) for file in files])

    x = read("images-idx3", 16).reshape(-1, 784).astype(np.float32) / np.float32(255)
    return Population(x, read("labels-idx1", 8).astype(str), "8")


@cache
def components() -> Population:
    """Their first 32 principal components."""
    images = pixels()
    x = images.x - images.x.mean(0)
    return Population(x @ np.linalg.eigh(x.T @ x)[1][:, -32:], images.labels, images.held_back)


def new_kind(
    rng: Generator, share: float, shared: float = 0, rows: int = NIGHT, source: Callable[[], Population] = tickets
) -> Pair:
    """So many of the rows are in both nights, before the new kind takes the place of some."""
    p = source()
    usual, start, count = p.usual(rng), round(rows * (1 - shared)), round(rows * share)
    now = rng.permutation(usual[start : start + rows])
    now[:count] = rng.choice(np.flatnonzero(p.labels == p.held_back), count, replace=False)
    return p.night(rng, now), p.night(rng, usual[:rows])


def blank(rng: Generator, share: float) -> Pair:
    (now, before), (x, planted) = new_kind(rng, 0), read_tickets("dirty.parquet", "planted")
    now.planted[: round(share * NIGHT)] = True
    now.x[now.planted] = x[planted == "empty"][0]
    return now, before


def stuck_encoder(rng: Generator) -> Pair:
    """The files are fixed, so a trial takes nine tenths of the rows of each."""

    def night(name: str) -> Night:
        x = rng.permutation(np.load(DATA / "mishaps" / "stuck-encoder" / name).astype(np.float32))
        x = x[: len(x) * 9 // 10]
        return Night(x, np.full(len(x), "row"), np.full(len(x), "all"), np.asarray(~x.any(1)))

    return night("today.npy"), night("base.npy")


def lost_traffic(rng: Generator, lost: float) -> Pair:
    """Two intents lose that share of their rows."""
    p = tickets()
    usual = p.usual(rng)
    hit = np.isin(p.labels[usual[NIGHT:]], rng.choice(np.unique(p.labels[usual]), 2, replace=False))
    return p.night(rng, usual[NIGHT:][~hit | (rng.random(len(hit)) >= lost)][:NIGHT]), p.night(rng, usual[:NIGHT])


def bursts(rng: Generator, noise: float = 0, uneven: bool = False) -> Pair:
    """Each night repeats ten of its own rows, 50 times each or by a heavy-tailed law, with noise relative to each coordinate."""

    def night(rows: Rows) -> Night:
        copies = np.minimum(20 * (1 + rng.pareto(1.5, 10)), 1000).astype(int) if uneven else 50
        n = tickets().night(rng, np.r_[rows, np.repeat(rows[:10], copies)])
        n.x *= (1 + noise * rng.standard_normal(n.x.shape)).astype(np.float32)
        return n

    usual = tickets().usual(rng)
    return night(usual[:1500]), night(usual[1500:3000])


def popular(rng: Generator, rows: int = NIGHT) -> Pair:
    """Both nights draw with replacement, by Zipf's law."""
    p = tickets()
    usual = p.usual(rng)
    weights = np.arange(2, len(usual) + 2) ** -1.1
    now, before = (p.night(rng, rng.choice(usual, count, p=weights / weights.sum())) for count in (rows, NIGHT))
    return now, before


@dataclass
class Case:
    trials: int
    draw: Callable[[Generator], Pair]


# Fashion-MNIST has 63,000 images that are no bags, so two nights of 50,000 share at least 74%.
fifty_thousand = partial(new_kind, rows=50_000, shared=0.74)

CASES = {
    "changed/blank-20": Case(20, partial(blank, share=0.2)),
    "changed/blank-3": Case(20, partial(blank, share=0.03)),
    "changed/stuck-encoder": Case(20, stuck_encoder),
    "changed/topic-5": Case(20, partial(new_kind, share=0.05)),
    "changed/topic-3": Case(20, partial(new_kind, share=0.03)),
    "changed/topic-2": Case(20, partial(new_kind, share=0.02)),
    "changed/topic-1": Case(20, partial(new_kind, share=0.01)),
    "changed/lost-75": Case(20, partial(lost_traffic, lost=0.75)),
    "changed/grown-4": Case(20, lambda rng: lost_traffic(rng, 0.75)[::-1]),
    "changed/lost-50": Case(20, partial(lost_traffic, lost=0.5)),
    "unchanged/disjoint": Case(300, partial(new_kind, share=0)),
    "unchanged/shared": Case(300, partial(new_kind, share=0, shared=0.9)),
    "unchanged/bursts": Case(300, bursts),
    "unchanged/popular": Case(100, popular),
    "awkward/larger-night": Case(50, partial(popular, rows=4 * NIGHT)),
    "awkward/uneven-bursts": Case(100, partial(bursts, uneven=True)),
    "awkward/near-copies": Case(50, partial(bursts, noise=0.005)),
    "awkward/rewordings": Case(20, partial(bursts, noise=0.2)),
    "pixels/bags-1": Case(20, partial(fifty_thousand, share=0.01, source=pixels)),
    "pixels/bags-0.5": Case(20, partial(fifty_thousand, share=0.005, source=pixels)),
    "pixels/unchanged": Case(20, partial(fifty_thousand, share=0, source=pixels)),
    "components/bags-1": Case(20, partial(fifty_thousand, share=0.01, source=components)),
    "components/disjoint-bags-1": Case(20, partial(new_kind, share=0.01, rows=31_500, source=components)),
    "components/unchanged": Case(50, partial(new_kind, share=0, rows=31_500, source=components)),
}
