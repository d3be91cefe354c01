"""Hands tables in memory to the binary as files, a batch at a time."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import pyarrow as pa

from ._errors import InputError
from ._signals import ctrl_c

if TYPE_CHECKING:
    from pandas import DataFrame, Series

BATCH_ROWS = 8192
# What pyarrow raises for values that it cannot store.
UNSTORABLE = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError)


def is_table(data: object) -> bool:
    ways = ("__arrow_c_stream__", "collect_batches", "scanner", "with_format")
    return isinstance(data, Mapping) or any(hasattr(data, way) for way in ways)


def is_pandas(data: object) -> TypeGuard["DataFrame | Series[Any]"]:
    return hasattr(data, "iloc")


def batches(data: Any) -> Iterator[pa.RecordBatch]:
    """Yields a table of any library, without a copy of the whole."""
    try:
        if is_pandas(data):
            yield from pandas_batches(data)
        elif hasattr(data, "collect_batches"):  # a lazy frame of Polars
            for frame in data.collect_batches():
                yield from batches(frame)
        elif hasattr(data, "scanner"):  # an Arrow data set
            yield from data.to_batches()
        elif hasattr(data, "with_format"):  # one of Hugging Face
            for table in data.with_format("arrow").iter(BATCH_ROWS):
                yield from table.to_batches()
        elif isinstance(data, Mapping):
            yield from pa.table({str(name): column(values) for name, values in data.items()}).to_batches()
        else:
            yield from pa.RecordBatchReader.from_stream(data)
    except UNSTORABLE as error:
        reason = "; ".join(map(str, error.args))
        raise InputError(f"the table cannot be read: {reason}; give each column values of one type, or drop it") from error


def pandas_batches(frame: Any) -> Iterator[pa.RecordBatch]:
    """pandas and Arrow would convert all rows at once, even to learn their types."""
    import pandas

    frame = pandas.DataFrame(frame, copy=False)
    frame.columns = [str(name) for name in frame.columns]  # those of a matrix are numbers
    if not frame.columns.is_unique:
        raise InputError(f"the table has two columns named {frame.columns[frame.columns.duplicated()][0]!r}; rename one")
    if frame.empty:
        return
    keep = frame.index.name is not None or not isinstance(frame.index, pandas.RangeIndex)
    first_values = {int(values.notna().argmax()) for _, values in frame.items() if values.dtype == object}
    sample = frame.iloc[sorted(first_values.union(range(min(len(frame), BATCH_ROWS))))]
    schema = pa.Table.from_pandas(sample, preserve_index=keep).schema
    for start in range(0, len(frame), BATCH_ROWS):
        yield from pa.Table.from_pandas(frame.iloc[start : start + BATCH_ROWS], schema, preserve_index=keep).to_batches()


def column(values: Any) -> pa.Array:
    if getattr(values := off_device(values), "ndim", 1) == 2:
        matrix = np.asarray(values)
        return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
    return pa.array(values, from_pandas=True)


def off_device(values: Any) -> Any:
    """A tensor of PyTorch may be on a GPU, or of a type that NumPy lacks."""
    if not hasattr(values, "detach"):
        return values
    return (values.float() if values.is_floating_point() and values.element_size() < 4 else values).numpy(force=True)


def write_table(path: Path, data: object) -> Path:
    """Writes Arrow's stream format, which takes no encoding and can be read from any row."""
    rows = (batch for batch in batches(data) if batch.num_rows)
    if (first := next(rows, None)) is None:
        raise InputError("the table has no rows")
    with pa.ipc.new_stream(str(path), first.schema) as file:
        file.write_batch(first)
        for batch in rows:
            ctrl_c.check()
            file.write_batch(batch)
    return path


def write_array(path: Path, values: Any) -> Path:
    try:
        if (array := np.asarray(off_device(values))).dtype.kind == "U":
            raise ValueError("they are texts, which need model=")
        if array.dtype == object and array.ndim == 1:
            array = np.stack(list(array))
        with path.open("wb") as file:  # given the file itself, NumPy would not say why a write failed
            np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)
    except ValueError as error:
        raise InputError(f"the vectors are not numbers in rows of one length: {error}") from error
    return path
