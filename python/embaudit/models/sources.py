"""Finds the texts or images in a folder, a file, a table or a list."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas
import pyarrow as pa
from PIL import Image

from .._errors import InputError, SpecError
from .._tables import batches, is_pandas, is_table
from . import files, folders, joins, pictures
from .cached import Kind

CHUNK_ROWS = 4096  # embedded together, and one row group of the output

Chunk = tuple[pa.Table, Sequence[object]]
"""Some rows' other columns, and what to embed of each."""


@dataclass
class Source:
    kind: Kind
    chunks: Iterator[Chunk]
    rows: int = 0  # if known
    file: str | None = None
    column: str | None = None
    warnings: dict[str, str] = field(default_factory=dict)
    """A message for each code."""
    used: tuple[str, ...] = ()
    """The starts of the keys that it has followed, and that the binary must not."""


def open_source(data: Any, text: str | None, image: str | None, given: files.Settings) -> Source | None:
    """Returns None if the data holds vectors already."""
    if text and image:
        raise SpecError("give text= or image=, not both", key="data.path")
    kind: Kind = "image" if image else "text"
    column = text or image
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        if column:
            return of_file(path, kind, column, given)
        return of_folder(path, given) if path.is_dir() else of_lines(path, given)
    if column:
        if not is_table(data):
            raise SpecError(f"{kind}= names a column, and a {type(data).__name__} has none", key="data.path")
        return Source(kind, of_frame(data, kind, column), getattr(data, "shape", [0])[0], None, column)
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return of_list(data.to_pylist())
    if data is None or is_table(data) and not hasattr(data, "to_list"):
        return None
    if getattr(data, "ndim", 1) > 1:
        return of_items("image", data) if len(data) and pictures.is_array(data[0]) else None
    return of_list(list(data))


def of_file(path: Path, kind: Kind, column: str, given: files.Settings) -> Source:
    chunks = of_table(files.read_table(path, given, column), kind, column, path)
    return Source(kind, chunks, 0, str(path), column, used=("data.csv",) if files.is_csv(path) else ())


def of_lines(path: Path, given: files.Settings) -> Source | None:
    if not files.is_list_of_texts(path, given):
        return None
    rows = files.read_table(path, {"data.csv.delimiter": "none", "data.csv.header": False, **given}, None)
    items = [item for batch in rows for item in only_column(batch, path)]
    source = of_list(items, path.parent) or of_items("text", items)
    source.file, source.used = str(path), ("data.csv",)
    return source


def only_column(batch: pa.RecordBatch, path: Path) -> list[object]:
    if batch.num_columns > 1:
        raise SpecError(f"{path} has the columns {batch.schema.names}; name one with text= or image=", key="data.path")
    return list(batch.column(0).cast(pa.string()).to_pylist())


def of_folder(root: Path, given: files.Settings) -> Source | None:
    if (found := folders.contents(root)) is None:
        return None
    kind, paths, others = found
    joined = joins.Joined(root, paths, given)
    if metadata := given.get("data.metadata"):
        joined.add_metadata(Path(str(metadata)).expanduser())
    else:
        others = joined.add_tables(others)
    warnings = joined.warnings()
    if others:
        some = ", ".join(repr(folders.name_in(root, path)) for path in others[:3])
        warnings["files_left_out"] = f"Files that are no {kind}s were left out: {len(others):,}, such as {some}."
    return Source(kind, chunked(joined.table(), paths), len(paths), warnings=warnings, used=("data.metadata", "data.csv"))


def of_list(items: list[object], root: Path = Path()) -> Source | None:
    """What most items are settles it, so that a missing file is a bad row and does not turn the others into text."""
    sample = [item for item in items[:: 1 + len(items) // 1000] if item is not None]
    votes = Counter(form_of(item, root) for item in sample)
    del votes[None]
    match votes.most_common(1):
        case [("text", _)]:
            return of_items("text", [item if item == item else None for item in items])  # NaN is a missing text
        case [("text file", _)]:
            return of_items("text", [resolved(item, root) for item in items])
        case [("image", _)]:
            return of_items("image", [resolved(item, root) for item in items], items)
    return None


def form_of(item: object, root: Path) -> str | None:
    if isinstance(item, bytes | dict | Image.Image) or pictures.is_array(item):
        return "image"
    if not isinstance(item, str | os.PathLike):
        return None
    if os.path.isfile(root / item) and not (isinstance(item, str) and item.isalnum()):  # a word may be a file's name too
        return "text file" if folders.kind_of(root / item) == "text" else "image"
    return "image" if pictures.has_ending(item) or not isinstance(item, str) else "text"


def of_items(kind: Kind, items: Any, given: Sequence[object] | None = None) -> Source:
    """Files have their paths as ids, and other items their positions."""
    named = any(isinstance(item, Path) for item in items)
    ids = (
        [files.printable(item) if isinstance(item, str | os.PathLike) else None for item in given or items]
        if named
        else range(len(items))
    )
    return Source(kind, chunked(pa.table({"id": ids}), items), len(items))


def chunked(table: pa.Table, items: Sequence[object]) -> Iterator[Chunk]:
    for start in range(0, len(items), CHUNK_ROWS):
        yield table.slice(start, CHUNK_ROWS), items[start : start + CHUNK_ROWS]


def of_frame(data: Any, kind: Kind, column: str) -> Iterator[Chunk]:
    if kind == "text" or not is_pandas(data):
        return of_table(batches(data), kind, column, None)
    # Arrow cannot hold a PIL image or a Path.
    frame = pandas.DataFrame(data).rename(columns=str)
    column = files.find_column(list(frame.columns), column, None)
    images = frame[column].astype(object).where(frame[column].notna(), None)
    others = frame.assign(
        **{column: [files.printable(image) if isinstance(image, str | os.PathLike) else "" for image in images]}
    )
    return (
        chunked(pa.Table.from_batches(list(batches(others))), [resolved(image, Path()) for image in images])
        if len(images)
        else iter(())
    )


def of_table(rows: Iterator[pa.RecordBatch], kind: Kind, column: str, path: Path | None) -> Iterator[Chunk]:
    root = Path() if path is None else path if path.is_dir() else path.parent
    for batch in rows:
        if len(set(batch.schema.names)) < batch.num_columns:
            raise InputError(f"the table has two columns of one name, among {batch.schema.names}; rename one")
        column = files.find_column(batch.schema.names, column, path)
        for start in range(0, batch.num_rows, CHUNK_ROWS):
            table = pa.Table.from_batches([batch.slice(start, CHUNK_ROWS)])
            items = table[column].to_pylist()
            if kind == "image":
                items = [resolved(item, root) for item in items]
                if pa.types.is_struct(of := table[column].type) or "binary" in str(of):  # the thumbnails take their place
                    table = table.set_column(table.schema.get_field_index(column), column, pa.nulls(len(table), pa.string()))
            yield table, items


def resolved(cell: object, root: Path) -> object:
    """Returns a Path for a cell that names a file."""
    if isinstance(cell, dict):  # as Hugging Face data sets keep images
        cell = cell.get("bytes") or cell.get("path")
    return root / os.path.expanduser(cell) if isinstance(cell, str | os.PathLike) else cell
