"""Makes one table, with the column `split`, of a table for each split."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeGuard

import pyarrow as pa

from ._errors import InputError
from ._tables import UNSTORABLE, batches, is_pandas, is_table

if TYPE_CHECKING:
    from pandas import Index


def is_split(data: object) -> TypeGuard[Mapping[Any, Any]]:
    """Whether a mapping has tables, and not the columns of one."""
    if not isinstance(data, Mapping) or not data:
        return False
    if all(getattr(part, "ndim", 0) == 2 for part in data.values()) and "train" in data:
        return True
    return all(is_table(part) and not hasattr(part, "dtype") and not hasattr(part, "type") for part in data.values())


class Splits:
    def __init__(self, parts: Mapping[Any, Any]) -> None:
        self._parts = {str(name): part if is_table(part) else {"embedding": part} for name, part in parts.items()}
        self._rows = dict.fromkeys(self._parts, 0)

    def table(self) -> object:
        """A column that a split lacks is empty there."""
        frames: list[Any] = list(self._parts.values())
        if all(map(is_pandas, frames)):
            import pandas

            named = all(frame.index.name is not None for frame in frames)  # so it is the id
            common = set.intersection(*(set(frame.columns) for frame in frames))
            # Integers would turn into floats where a split lacks them.
            whole = {name: "Int64" for frame in frames for name in frame.select_dtypes("integer") if name not in common}
            frames = [frame.astype({name: whole[name] for name in frame if name in whole}) for frame in frames]
            return pandas.concat(
                [f.assign(split=name) for name, f in zip(self._parts, frames, strict=True)], ignore_index=not named
            )

        streams = {name: batches(part) for name, part in self._parts.items()}
        firsts = {name: first for name, stream in streams.items() if (first := next(stream, None)) is not None}
        try:
            schema = pa.unify_schemas([*(first.schema for first in firsts.values()), pa.schema([])], promote_options="permissive")
        except UNSTORABLE as error:
            raise InputError(f"the splits' columns differ in type: {error}") from error
        schema = pa.schema(
            [*(field.with_nullable(True) for field in schema if field.name != "split"), ("split", pa.string())], schema.metadata
        )
        return pa.RecordBatchReader.from_batches(
            schema, chain.from_iterable(self._widened(name, chain([firsts[name]], streams[name]), schema) for name in firsts)
        )

    def _widened(self, name: str, rows: Iterator[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        for batch in rows:
            self._rows[name] += len(batch)
            columns = [batch[field] if field in batch.schema.names else pa.nulls(len(batch)) for field in schema.names[:-1]]
            yield pa.record_batch([*columns, pa.repeat(name, len(batch))], names=schema.names).cast(schema)

    def index(self) -> Index[Any]:
        """Each row's split, and its index or position there. The table must have been read."""
        import pandas

        own = {name: part.index if is_pandas(part) else range(self._rows[name]) for name, part in self._parts.items()}
        return pandas.concat({name: pandas.DataFrame(index=index) for name, index in own.items()}).index
