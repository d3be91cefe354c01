"""Tables and settings of odd shapes, for memory.py."""

import io
import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image


@dataclass
class Shape:
    rows: int
    dims: int
    memory: int  # MiB
    form: str = "parquet"
    # The bytes of a value, or 0 without that column.
    id: int = 0
    label: int = 0
    segment: int = 0
    group: int = 0
    text: int = 0
    picture: int = 0
    distinct: int = 10  # labels, segments and groups
    late: bool = False  # the first rows have short texts
    copies: bool = False
    prediction: bool = False
    given: bool = False
    concepts: int = 0
    classes: int = 1
    baseline: bool = False
    settings: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return " ".join(f"{f.name}={value}" for f in fields(self) if (value := getattr(self, f.name)) and value != f.default)


def draw(seed: int) -> Shape:
    rng = np.random.default_rng(seed)

    def spread(low: float, high: float, chance: float = 1) -> int:
        return int(round(np.exp(rng.uniform(np.log(low), np.log(max(low, high)))))) * int(rng.random() < chance)

    dims = spread(2, 16_384)
    most = min(150_000, 12_000_000 // dims)
    s = Shape(spread(most / 8, most), dims, spread(80, 320), str(rng.choice(["parquet", "parquet", "groups", "arrow", "npy"])))
    room = 60_000_000 / s.rows  # for a column
    s.id, s.label = spread(8, min(room, 4000), 0.6), spread(4, min(room, 4000), 0.7)
    s.segment, s.group = spread(4, min(room, 4000), 0.3), spread(4, min(room, 4000), 0.3)
    s.text, s.distinct = spread(30, min(room, 100_000), 0.4), spread(2, s.rows)
    s.picture = 0 if s.text or s.form == "npy" else spread(300, min(2 * room, 400_000), 0.4)
    s.late, s.copies, s.baseline = (bool(rng.random() < chance) for chance in (0.15, 0.2, 0.3))
    s.prediction = bool(s.label) and bool(rng.random() < 0.4)
    s.concepts, s.classes = spread(2, 24, 0.2), spread(1, 3)
    s.settings = {"summary.prototypes": spread(5, min(s.rows / 4, 500))}
    if s.label and rng.random() < 0.25:
        s.settings["summary.per_label"] = True
    if rng.random() < 0.25:
        s.settings["data.shard_rows"] = spread(s.rows / 300, 4 * s.rows)
    if rng.random() < 0.3:
        s.settings |= {"summary.means": "nystrom", "summary.landmarks": spread(64, 2048)}
    s.settings["summary.polish"] = bool(rng.random() < 0.3)
    s.given = bool(rng.random() < 0.2) and "summary.per_label" not in s.settings
    return s


def texts(rng: Generator, keys: NDArray[np.int64], size: int, late: bool) -> pa.Array:
    """Equal keys get equal texts, of words that hardly compress."""
    letters = np.frombuffer(b"abcdefghijklmnopqrstuvwxyz    ", np.uint8)
    stock = rng.choice(letters, size + 1_000_003).tobytes().decode()
    short = set(keys[:300].tolist()) if late else set()
    starts = zip(keys.tolist(), (keys * 7919 % 1_000_003).tolist(), strict=True)
    return pa.array([f"{k} {stock[at : at + (k not in short) * size]}x" for k, at in starts], pa.string())


def pictures(rng: Generator, rows: int, size: int) -> pa.Array:
    side, stock = max(int(np.sqrt(size / 3)), 2), []
    for _ in range(8):
        Image.fromarray(rng.integers(256, size=(side, side, 3), dtype=np.uint8)).save(file := io.BytesIO(), "png")
        stock.append(file.getvalue())
    return pa.array([stock[row % 8] + rng.bytes(8) for row in range(rows)], pa.binary())


def save(s: Shape, folder: Path, seed: int) -> list[str]:
    """Saves the table as its libraries do by default, and returns the flags that audit it."""
    rng, folder = np.random.default_rng(seed), folder / str(seed)
    folder.mkdir()
    keys = rng.integers(s.distinct, size=s.rows)
    x = rng.standard_normal((s.rows, s.dims), np.float32) + 3 * rng.standard_normal((16, s.dims), np.float32)[keys % 16]
    if s.copies:
        x[::2] = x[rng.integers(s.rows // 10 + 1, size=len(x[::2]))]
    wanted = {"id": s.id, "label": s.label, "segment": s.segment, "group": s.group, "preview": s.text}
    own = {"id": np.arange(s.rows), "preview": np.arange(s.rows)}
    columns = {name: texts(rng, own.get(name, keys), size, s.late) for name, size in wanted.items() if size}
    if s.picture:
        columns["preview"] = pictures(rng, s.rows, s.picture)
    if s.prediction:
        columns["prediction"] = columns["label"].take(np.where(keys % 16 == 0, rng.permutation(s.rows), np.arange(s.rows)))
    settings = s.settings | {f"data.{name}": name for name in ("segment", "group") if name in columns}
    if s.given:
        columns["given"], settings["summary.given"] = pa.array(np.arange(s.rows) % 20 == 0), "given"

    path = folder / f"x.{s.form.replace('groups', 'parquet')}"
    table = pa.table(columns | {"embedding": pa.FixedSizeListArray.from_arrays(x.reshape(-1), s.dims)})
    if s.form == "npy":
        np.save(path, x)
        if columns:
            pa.table(columns).to_pandas().to_csv(folder / "rows.csv", index=False)
            settings["data.metadata"] = str(folder / "rows.csv")
    elif s.form == "arrow":
        feather.write_feather(table, path)
    else:
        pq.write_table(table, path, row_group_size=s.rows // 20 + 1 if s.form == "groups" else None)
    if s.concepts:
        for name, count in {"concepts": s.concepts, "classes": s.classes}.items():
            np.save(folder / f"{name}.npy", rng.standard_normal((count, s.dims), np.float32))
            settings[f"importance.{name}.path"] = str(folder / f"{name}.npy")
        settings |= {"importance.repeats": 1, "importance.max_steps": 50}
    return [f"--data={path}", *(f"--set={key}={json.dumps(value)}" for key, value in settings.items())]
