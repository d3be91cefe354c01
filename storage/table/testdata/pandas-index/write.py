"""Writes the files in this folder, with pandas 3.1 and pyarrow 27."""

import pandas as pd
import pyarrow.parquet as pq

frame = pd.DataFrame({"v": [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], "kind": ["a", "a", "b"]})
counted, scattered = frame.assign(doc=[1, 2, 3]), frame.assign(doc=[7, 2, 40])

for name, saved in {
    "range": counted.set_index("doc"),
    "range-id": counted.set_index("doc").rename_axis("id"),
    "range-down": frame.set_axis(pd.RangeIndex(10, 2, -3, name="doc")),
    "range-label": counted.set_index("doc").rename_axis("label"),
    "range-name-taken": scattered.set_axis(pd.RangeIndex(1, 4, name="doc")),
    "range-beside-id": counted.set_index("doc").assign(id=["x", "y", "z"]),
    "range-wide": pd.DataFrame({"doc": [1, 2, 3], "p": 0.5, "q": 1.5}).set_index("doc"),
    "range-unnamed": frame.set_axis(pd.RangeIndex(5, 8)),
    "stored": scattered.set_index("doc"),
    "stored-kept": scattered.set_index("doc", drop=False),
    "stored-unnamed": frame.set_axis([7, 2, 40]),
    "stored-dask": scattered.set_index("doc").rename_axis("__null_dask_index__"),
    "text-unnamed": frame.set_axis(["x", "y", "z"]),
    "text-kept": frame.set_index("kind", drop=False),
    "times": frame.set_axis(pd.date_range("2024-01-01", periods=3, name="when")),
    "two-levels": scattered.set_index(["kind", "doc"]),
}.items():
    saved.to_parquet(f"{name}.parquet")

counted.set_index("doc").to_feather("range.feather", compression="uncompressed")
pq.write_table(pq.read_table("range.parquet").slice(1), "filtered.parquet")
pq.write_table(pq.read_table("range-id.parquet").slice(1), "filtered-id.parquet")
