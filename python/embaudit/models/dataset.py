"""Writes embedded rows as the Parquet file that an audit reads."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from .._errors import InputError
from .._progress import Progress
from .cached import Bad, CachedModel, Embedding, text_of
from .losses import Losses
from .sources import Source, open_source

VECTOR, PREVIEW, FINGERPRINT = "embedding", "preview", "input_hash"


def write_embedded(
    folder: Path,
    data: object,
    text: str | None,
    image: str | None,
    model: CachedModel,
    given: dict[str, Any],
    progress: Progress,
) -> dict[str, object] | None:
    """Returns the settings that read the file, or None if the data holds vectors already.

    It takes out of `given` the settings that it has dealt with.
    """
    if (source := open_source(data, text, image, given)) is None:
        return None
    path, done, skip, losses = folder / "embeddings.parquet", 0, given.get("data.on_bad_row") == "skip", Losses()
    with ExitStack() as stack:
        file = None
        for table, items in source.chunks:
            outcomes = model.embed(source.kind, items, lambda rows, done=done: progress.update("embed", done + rows, source.rows))  # type: ignore[misc]
            for i, outcome in enumerate(outcomes):
                if isinstance(outcome, Bad):
                    report(source, done + i, items[i], outcome.reason, skip)
                else:
                    losses.add(done + i, outcome.reading)
            found = [None if isinstance(outcome, Bad) else outcome for outcome in outcomes]
            table = with_column(table, VECTOR, vectors_of(found))
            table = with_column(
                table, FINGERPRINT, pa.array([e and e.reading.fingerprint[:16].hex() for e in found], pa.string())
            )
            if "data.preview" not in given and not text:
                table = with_column(table, PREVIEW, previews_of(source, items, found))
            repetitive = [str(given.get(f"data.{role}", role)) for role in ("label", "segment")]
            file = file or stack.enter_context(pyarrow.parquet.ParquetWriter(path, table.schema, use_dictionary=repetitive))
            file.write_table(table)
            done += len(items)
    if done == 0:
        raise InputError(f"{source.file or 'the table'} has no rows", file=source.file)

    for key in [key for key in given if key.startswith(source.used)]:
        del given[key]
    made: dict[str, object] = {
        "data.path": path,
        "data.vector": VECTOR,
        "data.preview": text or PREVIEW,
        "data.fingerprint": FINGERPRINT,
    }
    if warnings := source.warnings | losses.warnings(source.kind):
        made["data.warnings"] = [*given.pop("data.warnings", ()), *({"code": c, "message": m} for c, m in warnings.items())]
    return made


def report(source: Source, row: int, item: object, reason: str, skip: bool) -> None:
    """The binary would find the row bad too, but could not name its file or its fault."""
    file = str(item) if isinstance(item, Path) else source.file
    place = (f"{file}: " if file else "") + f"row {row}" + (f", column {source.column!r}" if source.column else "")
    if not skip:
        raise InputError(
            f"{place}: {reason}; correct the row, or set on_bad_row to skip", file=file, row=row, column=source.column
        )
    logging.getLogger("embaudit").warning("%r is skipped: %s", place, reason)


def vectors_of(found: Sequence[Embedding | None]) -> pa.Array:
    """A bad row's is null, so that the audit counts it and the others keep their numbers."""
    vectors = [np.empty(0, np.float32) if e is None else e.vector for e in found]
    ends = np.cumsum([0, *map(len, vectors)], dtype=np.int32)
    return pa.ListArray.from_arrays(ends, np.concatenate(vectors), mask=pa.array([e is None for e in found]))


def previews_of(source: Source, items: Sequence[object], found: Sequence[Embedding | None]) -> pa.Array:
    if source.kind == "image":
        return pa.array([e and e.reading.thumbnail for e in found], pa.binary())
    return pa.array([e and text_of(item)[:1000] for item, e in zip(items, found, strict=True)], pa.string())


def with_column(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return table.drop_columns([old for old in table.column_names if old.lower() == name]).append_column(name, values)
