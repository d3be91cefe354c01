"""Finds the texts or images in a folder, a file, a table or a list."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
from PIL import Image

from .._errors import InputError, SpecError
from .._tables import UNSTORABLE, batches, is_table
from . import pictures
from .cached import Kind

CHUNK_ROWS = 4096  # embedded together, and one row group of the output
FORMATS = {".parquet": "parquet", ".pq": "parquet", ".arrow": "ipc", ".feather": "ipc", ".jsonl": "json", ".ndjson": "json"}

Chunk = tuple[pa.Table, Sequence[object]]
"""Some rows' other columns, and what to embed of each."""


@dataclass
class Source:
    kind: Kind
    chunks: Iterator[Chunk]
    rows: int = 0  # if known
    file: str | None = None
    column: str | None = None


def open_source(data: Any, text: str | None, image: str | None, as_text: Sequence[str]) -> Source | None:
    """Returns None if the data holds vectors already. A CSV file's columns as_text are not taken for numbers."""
    if text and image:
        raise SpecError("give text= or image=, not both", key="data.path")
    path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    if column := text or image:
        kind: Kind = "text" if text else "image"
        if path is not None:
            root = path if path.is_dir() else path.parent
            return Source(kind, of_table(read_table(path, [column, *as_text]), kind, column, root), 0, str(path), column)
        if not is_table(data):
            raise SpecError(f"{kind}= names a column, and a {type(data).__name__} has none", key="data.path")
        return Source(kind, of_frame(data, kind, column), getattr(data, "shape", [0])[0], None, column)
    if path is not None:
        return of_folder(path) if path.is_dir() else None
    if data is None or getattr(data, "ndim", 1) != 1 or is_table(data) and not hasattr(data, "to_list"):
        return None
    return of_list(list(data))


def of_folder(root: Path) -> Source | None:
    """Takes the images or the .txt files, unless most files are neither."""
    found: dict[Kind | None, list[Path]] = defaultdict(list)
    for path in walk(root):
        suffix = path.suffix.lower()
        found["image" if suffix in pictures.SUFFIXES else "text" if suffix == ".txt" else None].append(path)
    # Pictures often have a caption or a description beside each, which must not outvote them.
    kind: Kind | None = "image" if found["image"] else "text" if len(found["text"]) > len(found[None]) else None
    if kind is None:
        return None
    paths = found.pop(kind)
    if others := [path for rest in found.values() for path in rest]:
        logging.getLogger("embaudit").warning(
            "%s: files left out as no %ss: %d, such as %r", root, kind, len(others), others[0].name
        )

    names = [Path(os.fsencode(path.relative_to(root)).decode(errors="replace")) for path in paths]
    table = pa.table({"id": [name.as_posix() for name in names]})
    if any(len(name.parts) > 1 for name in names):
        table = table.append_column("label", pa.array([name.parts[0] if len(name.parts) > 1 else None for name in names]))
    return Source(kind, chunked(table, paths), len(paths))


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yields files in the order of their paths. It follows links, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and path.name != "__MACOSX":
            yield from walk(path, above | {real}) if path.is_dir() else [path]


def of_list(items: list[object]) -> Source | None:
    first = next((item for item in items if isinstance(item, str | bytes | os.PathLike | Image.Image)), None)
    if first is None:
        return None
    is_text = isinstance(first, str) and not (Path(first).suffix.lower() in pictures.SUFFIXES and os.path.isfile(first))
    named = not is_text and isinstance(first, str | os.PathLike)
    table = pa.table({"id": [str(item if named else i) for i, item in enumerate(items)]})
    return Source("text" if is_text else "image", chunked(table, items), len(items))


def chunked(table: pa.Table, items: Sequence[object]) -> Iterator[Chunk]:
    for start in range(0, len(items), CHUNK_ROWS):
        yield table.slice(start, CHUNK_ROWS), items[start : start + CHUNK_ROWS]


def of_frame(data: Any, kind: Kind, column: str) -> Iterator[Chunk]:
    if kind == "image" and hasattr(data, "iloc") and column in data:  # Arrow cannot hold a PIL image or a Path
        images = data[column].astype(object).where(data[column].notna(), None)
        others = data.assign(**{column: [str(image) if isinstance(image, str | os.PathLike) else "" for image in images]})
        return chunked(pa.Table.from_batches(list(batches(others))), [image_of(image, Path()) for image in images])
    return of_table(batches(data), kind, column, Path())


def of_table(rows: Iterator[pa.RecordBatch], kind: Kind, column: str, root: Path) -> Iterator[Chunk]:
    for batch in rows:
        if column not in batch.schema.names:
            raise InputError(f"the table has no column {column!r}; it has {batch.schema.names}", column=column)
        for start in range(0, batch.num_rows, CHUNK_ROWS):
            table = pa.Table.from_batches([batch.slice(start, CHUNK_ROWS)])
            items = table[column].to_pylist()
            if kind == "image":
                items = [image_of(item, root) for item in items]
                if pa.types.is_struct(of := table[column].type) or "binary" in str(of):  # the thumbnails take their place
                    table = table.set_column(table.schema.get_field_index(column), column, pa.nulls(len(table), pa.string()))
            yield table, items


def image_of(cell: object, root: Path) -> object:
    if isinstance(cell, dict):  # as Hugging Face data sets keep them
        cell = cell.get("bytes") or cell.get("path")
    return root / cell if isinstance(cell, str | os.PathLike) else cell


def without_empty_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A spreadsheet saves an empty row as a line of commas."""
    return batch.filter(pa.array([any(cell not in ("", None) for cell in row.values()) for row in batch.to_pylist()], pa.bool_()))


def read_table(path: Path, as_text: Sequence[str]) -> Iterator[pa.RecordBatch]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    form = "parquet" if path.is_dir() else FORMATS.get(suffix)
    if suffix in (".csv", ".tsv"):
        form = pyarrow.dataset.CsvFileFormat(
            pyarrow.csv.ParseOptions(delimiter="," if suffix == ".csv" else "\t", newlines_in_values=True),
            convert_options=pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(as_text, pa.string())),
        )
    if form is None:
        raise InputError(f"{path}: a table to embed must end in {', '.join(FORMATS)}, .csv or .tsv", file=str(path))
    try:
        for batch in pyarrow.dataset.dataset(path, format=form, partitioning="hive" if path.is_dir() else None).to_batches():
            yield without_empty_rows(batch) if suffix in (".csv", ".tsv") else batch
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file", file=str(path)) from error
    except (*UNSTORABLE, UnicodeError) as error:
        advice = "save it as UTF-8 with a header and commas, or read it with pandas and pass the frame"
        raise InputError(f"{path}: {error}; {advice}", file=str(path)) from error
