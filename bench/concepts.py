"""The gates, the local explanations and the sets of concepts: concepts.py [--seed N] [--trials N] [SECTION]...

It needs `make build`, bench/requirements.txt, and the test data as findings.py does. The methods were chosen on seeds below 100.
"""

import argparse
import importlib
import re
import sys
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from findings import DATA
from harness import audit_table

sys.path.insert(0, str(DATA.parent / "trials"))
cases = importlib.import_module("dependent_cases")
ATTRIBUTES = re.findall(
    r"\S+", "age workclass education_num marital occupation relationship race sex capital_gain capital_loss hours country"
)


def conditional(folder: Path, concepts: dict[str, Any], score: Any, seed: int, gated: str = "") -> dict[str, Any]:
    claims = [{"class": "_score", "concept": gated, "test": "conditional", "max_effect": 0.12}] if gated else []
    importance = {"concepts": {"columns": list(concepts)}, "classes": {"columns": ["_score"]}, "tests": ["conditional"]}
    table = concepts | {"_score": score}
    return audit_table(folder, table, seed=seed, summary=False, importance=importance, gates={"must_not_matter": claims})


def report(name: str, results: list[dict[str, Any]]) -> None:
    gates = [result["gates"][0] for result in results]
    outcomes = Counter("cannot tell" if gate.get("inconclusive") else gate["status"] for gate in gates)
    print(f"{name:28} {dict(outcomes)}\n    {gates[0]['message']}", flush=True)


def gates(folder: Path, seeds: range) -> None:
    for name in cases.GATES:
        tables = (cases.draw(cases.GATES, name, seed) for seed in seeds)
        concepts = (({f"c{j}": column for j, column in enumerate(z.T)}, score) for z, score in tables)
        report(name, [conditional(folder, *table, seed, "c0") for table, seed in zip(concepts, seeds, strict=True)])


def adult(folder: Path, seeds: range) -> None:
    people = pq.read_table(DATA / "adult/scores.parquet", columns=ATTRIBUTES).to_pydict()
    changes = [cases.adult_scores(np.random.default_rng(seed)) for seed in seeds]
    for name, (gated, _) in changes[0].items():
        report(name, [conditional(folder, people, c[name][1], seed, gated) for c, seed in zip(changes, seeds, strict=True)])


def local(folder: Path, seeds: range) -> None:
    """A score reads 3 of the 20 concepts of the pets, straight or through a sigmoid."""
    x, names = cases.pets(), (DATA / "pets/concepts.txt").read_text().splitlines()
    z = x @ cases.unit(np.load(DATA / "pets/concepts.npy").astype("f4")).T
    concepts = {"path": DATA / "pets/concepts.npy", "names": DATA / "pets/concepts.txt"}
    counts: Counter[str] = Counter()
    for seed in seeds:
        rng = np.random.default_rng(seed)
        read = rng.choice(20, 3, replace=False)
        score = ((z - z.mean(0)) / z.std(0))[:, read] @ rng.choice([-1, 1], 3) + 0.3 * rng.normal(size=len(x))
        table = {"embedding": x, "score": 1 / (1 + np.exp(-3 * score)) if seed % 2 else score}
        importance = {"concepts": concepts, "classes": {"columns": ["score"]}, "tests": ["local"]}
        result = audit_table(folder, table, seed=seed, summary={"criticisms": 0}, importance=importance)
        for _, family in groupby(result["importance"], lambda verdict: verdict["row"]):
            planted = [names.index(v["concept"]) in read for v in family if v["status"] == "important"]
            counts["led by a planted one" if planted and planted[0] else "led by another" if planted else "none known"] += 1
            counts.update(important=len(planted), false=planted.count(False))
    print("typical rows of the pets:", dict(counts))


def words(folder: Path, seeds: range) -> None:
    """Each concept says whether a ticket has one of the commonest words."""
    tickets = pq.read_table(DATA / "tickets/shortcut.parquet", columns=["text", "p_shortcut"]).to_pydict()
    texts = [set(re.findall("[a-z]+", text.lower())) for text in tickets["text"]]
    for count in (40, 200):
        common = Counter(word for text in texts for word in sorted(text)).most_common(count)
        concepts = {word: [float(word in text) for text in texts] for word, _ in common}
        results = (conditional(folder, concepts, tickets["p_shortcut"], seed)["importance"][0] for seed in seeds)
        print(count, "words, the first verdict:", dict(Counter(f"{v['concept']} {v['status']}" for v in results)))


SECTIONS = {section.__name__: section for section in (gates, adult, local, words)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS))
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for section in args.sections:
            SECTIONS[section](Path(folder), range(args.seed, args.seed + args.trials))


if __name__ == "__main__":
    main()
