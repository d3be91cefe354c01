"""Gives an audit's tables the index and the types of its input. The binary keeps ids and labels as text."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

WHOLE_NUMBER = "0|-?[1-9][0-9]{0,17}"  # as an int64 prints it
TEXT = (pa.string(), pa.large_string(), pa.string_view())


@dataclass
class Origin:
    """What is known of an audit's input. Of an audit that was loaded, that is nothing."""

    index: Index[Any] | None = None
    columns: dict[str, Series[Any]] = field(default_factory=dict)
    """The input's values, under the audit's name for the column."""
    untyped: set[str] = field(default_factory=set)
    """Columns whose type is not known, as in CSV. Whole numbers in them become integers, as pandas reads them."""

    def typed(self, table: DataFrame) -> DataFrame:
        """Returns a table that has the column `row`, with the input's own ids, labels and segments."""
        rows, typed = table["row"].to_numpy(), {}
        for name, values in self.columns.items():
            if name in table:
                typed[name] = values.array.take(rows)
        for name in {"suggested_label", "predicted"}.intersection(table.columns) if "label" in typed else ():
            example = table.drop_duplicates("label").dropna(subset="label").set_index("label")["row"]
            chosen = table[name].map(example).fillna(-1).to_numpy(np.int64)
            if ((chosen < 0) == table[name].isna()).all():  # a prediction that is no label stays text
                labels = self.columns["label"]
                typed[name] = (labels.convert_dtypes() if (chosen < 0).any() else labels).array.take(chosen, allow_fill=True)
        for name in self.untyped.intersection(table.columns):
            texts = table[name].dropna()
            if len(texts) and texts.str.fullmatch(WHOLE_NUMBER).all():
                alike = {name, "suggested_label", "predicted"} if name == "label" else {name}
                for column in alike.intersection(table.columns):
                    if table[column].dropna().astype(str).str.fullmatch(WHOLE_NUMBER).all():
                        typed[column] = table[column].astype("Int64" if table[column].hasnans else "int64").array
        return table.assign(**typed)

    def lined_up(self, table: DataFrame) -> DataFrame:
        """Returns the per-row table, typed and under the input's index."""
        import pandas

        rows, table = table["row"].to_numpy(), self.typed(table)
        if "split" in self.columns and "split" not in table:
            table["split"] = self.columns["split"].array.take(rows)
        index = pandas.Index(rows) if self.index is None else self.index.take(rows)
        # pandas will not merge or group by a name that both a column and the index have.
        return table.set_axis(index.set_names([None if name in table else name for name in index.names]))


def origin_of(run: Mapping[str, Any], rows: int, index: Index[Any] | None) -> Origin:
    """Reads the columns that run.json names from an input of so many rows, unless they are plain text."""
    data = run["spec"]["data"]
    names = {"id": run["input"].get("id"), "label": run["input"].get("label"), "segment": data.get("segment")}
    wanted = {role: name.lower() for role, name in names.items() if name}
    origin = Origin(index, untyped={"id", *wanted})
    wanted["split"] = data.get("split", "split").lower()
    for place in filter(None, (data.get("metadata"), data["path"])):
        if (table := read_columns(Path(place), wanted.values())) is None:
            continue
        frame = table.to_pandas(integer_object_nulls=True)
        whole = len(frame) == rows
        if whole and origin.index is None and table.schema.pandas_metadata:
            origin.index = frame.index
        found = {str(name).lower(): values for name, values in frame.items()}
        found |= {
            str(name or f"__index_level_{i}__").lower(): frame.index.get_level_values(i).to_series()
            for i, name in enumerate(frame.index.names)
        }
        for role, name in list(wanted.items()):
            if name not in found:
                continue
            del wanted[role]
            is_text = any(column.name.lower() == name and column.type in TEXT for column in table.schema)
            has_names = role == "label" and b"ClassLabel" in (table.schema.metadata or {}).get(b"huggingface", b"")
            if role != "split" and (is_text or has_names):
                origin.untyped.discard(role)
            elif whole:
                origin.untyped.discard(role)
                origin.columns[role] = found[name]
    return origin


def read_columns(path: Path, names: Collection[str]) -> pa.Table | None:
    """Returns those columns and pandas' index of a local Parquet or Arrow file, or of a folder's first Parquet file."""
    import pyarrow.parquet

    def chosen(schema: pa.Schema) -> list[str]:
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        return [name for name in schema.names if name.lower() in names or name in index]

    if path.is_dir():
        first = next(path.rglob("[!._]*.parquet"), None)
        schema = first and pyarrow.parquet.read_schema(first)
        return schema.empty_table().select(chosen(schema)) if schema else None
    if not path.is_file():
        return None
    with pa.memory_map(str(path)) as file:
        start = file.read_at(4, 0)
        if start == b"PAR1":
            parquet = pyarrow.parquet.ParquetFile(file)
            return parquet.read(chosen(parquet.schema_arrow))
    if start not in (b"ARRO", b"\xff\xff\xff\xff"):
        return None
    open_arrow = pa.ipc.open_file if start == b"ARRO" else pa.ipc.open_stream
    with pa.OSFile(str(path)) as file:
        schema = open_arrow(file).schema
        file.seek(0)
        # With no field named, all would be read.
        options = pa.ipc.IpcReadOptions(included_fields=[i for i, name in enumerate(schema.names) if name in chosen(schema)])
        return open_arrow(file, options=options).read_all() if options.included_fields else None
