"""Cleans a frame by the decisions that the report's review saved."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ._audit import Place
from ._errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame, Series

COLUMNS = ["row", "id", "label", "text", "decision", "new_label", "data"]
MARK = re.compile(r"n(\d+)-d(\d+)-r(\d+)-([0-9a-f]{8})")  # see dataMark in the report
ENOUGH_LABELS = 20  # to agree by more than chance


@dataclass
class Decision:
    line: int
    row: int
    id: str
    label: str
    text: str
    decision: str
    new_label: str
    data: str


def apply(frame: DataFrame, file: Place, *, label: Hashable | None = None, check: bool = True) -> DataFrame:
    """Returns a copy of the audited frame, with the file's rows dropped or relabelled.

    It raises InputError if the file is from other data. `label` names the column of labels, if several would fit.
    `check=False` accepts a frame in which nothing tells either way.
    """
    decisions = read(file)
    if not decisions:
        return frame.copy()
    refuse_other_data(frame, decisions, str(file), check)
    cleaned = frame.copy()
    relabelled = [d for d in decisions if d.decision == "relabel"]
    if relabelled or label is not None:
        name = label_column(frame, decisions, label, str(file))
        cleaned[name] = with_labels(frame[name], relabelled, str(file))
    kept = np.ones(len(frame), bool)
    kept[[d.row for d in decisions if d.decision == "drop"]] = False
    return cleaned[kept].copy()


def read(file: Place) -> list[Decision]:
    def refusal(problem: str, line: int | None = None) -> InputError:
        return InputError(f"{file}{f', line {line}' if line else ''}: {problem}", file=str(file), line=line)

    try:
        text = Path(file).expanduser().read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise refusal(f"cannot be read as a CSV file in UTF-8: {error}") from error
    delimiter = next((c for c in text if c in ",;\t"), ",")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    try:
        lines = [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise refusal(str(error), reader.line_num) from error
    header = [name.strip().lower() for name in lines[0][1]] if lines else []
    if not set(COLUMNS) <= set(header):
        raise refusal(f"the header must have the columns {', '.join(COLUMNS)}, as the file that the report saves does")

    decisions: dict[int, Decision] = {}
    for line, cells in lines[1:]:
        cell = dict(zip(header, (value.removeprefix("'") for value in cells), strict=False))
        mark, row = MARK.fullmatch(cell.get("data", "").strip()), cell.get("row", "").strip()
        if not mark or not row.isdecimal() or int(row) >= int(mark[1]) or len(cells) < len(header):
            raise refusal("its row or its data is not as the report saved it", line)
        choice, new_label = cell["decision"].strip().lower(), cell["new_label"].strip()
        if choice not in ("keep", "relabel", "drop") or (choice == "relabel") != bool(new_label):
            raise refusal("the decision must be keep or drop, or else relabel with a new_label", line)
        d = Decision(line, int(row), cell["id"], cell["label"], cell["text"], choice, new_label, mark[0])
        first = decisions.setdefault(d.row, d)
        if (first.decision, first.new_label) != (choice, new_label):
            raise refusal(f"line {first.line} decides otherwise on row {d.row}", line)
        if d.data != next(iter(decisions.values())).data:
            raise refusal("it is from other data than the first decision", line)
    return list(decisions.values())


def spells(value: object, text: str) -> bool:
    """Whether the binary would write a value as that text, or a spreadsheet rewrite it so."""
    if isinstance(value, bytes):
        return text in (value.hex(), value.decode(errors="replace"))
    if isinstance(value, list | tuple | np.ndarray):
        try:
            items = json.loads(text)
        except ValueError:
            return False
        return isinstance(items, list) and len(items) == len(value) and all(map(spells, value, map(str, items)))
    if isinstance(value, bool | np.bool_):
        return str(value).lower() == text.lower()
    if isinstance(value, float | np.floating):
        try:
            return bool(value == type(value)(text))
        except ValueError:
            return False
    own = str(value).strip()
    return own == text.strip() or (own.isdecimal() and own.lstrip("0") == text)


def starts(value: object, text: str) -> bool:
    return isinstance(value, str) and "".join(value.split()).startswith("".join(text.split()))


def columns(frame: DataFrame) -> Iterator[tuple[Hashable, Series[Any]]]:
    yield from frame.items()
    for level in range(frame.index.nlevels):
        yield None, frame.index.get_level_values(level).to_series()


def holding(frame: DataFrame, texts: dict[int, str], agree: Callable[[object, str], bool]) -> list[Hashable]:
    """The columns that have those texts in those rows. A level of the index counts as None."""
    return [name for name, column in columns(frame) if all(agree(column.iloc[row], text) for row, text in texts.items())]


def has_vector(frame: DataFrame, dims: int, row: int, steps: int) -> bool | None:
    """Whether a row's vector rises and falls as the audited one did, or None if the frame has no such vectors."""
    numbers = frame.select_dtypes("number")
    vectors = [np.ravel(cell) for cell in frame.iloc[row] if isinstance(cell, list | np.ndarray)]
    vectors = [x for x in (*vectors, numbers.iloc[row].to_numpy()) if len(x) == dims and x.dtype.kind in "fiu"]
    at = np.arange(min(dims - 1, 32)) * max((dims - 1) // 32, 1)
    rises = (steps >> np.arange(len(at))) & 1
    # Rounding may make a few steps level.
    return any(np.sum((x[at + 1] > x[at]) != rises) <= len(at) // 16 for x in vectors) if vectors else None


def refuse_other_data(frame: DataFrame, decisions: list[Decision], file: str, check: bool) -> None:
    def refusal(problem: str) -> InputError:
        advice = "give the frame as it was audited, with all its rows in their order"
        return InputError(f"{file} is from other data: {problem}; {advice}", file=file)

    *shape, steps = decisions[0].data.split("-")
    rows, dims, witness = (int(part[1:]) for part in shape)
    if len(frame) != rows:
        raise refusal(f"that had {rows:,} rows, and the frame has {len(frame):,}")
    ids = {d.row: d.id for d in decisions if d.id}
    named = any(text != str(row) for row, text in ids.items())  # or else they may be row numbers
    if named and not holding(frame, ids, spells):
        raise refusal(f"no column has its ids, such as {decisions[0].id!r} in row {decisions[0].row}")
    labels, texts = {d.row: d.label for d in decisions if d.label}, {d.row: d.text for d in decisions if d.text}
    if labels and not holding(frame, labels, spells):
        raise refusal("no column has the labels that its rows had")
    if named or (texts and holding(frame, texts, starts)):
        return
    same_vector = has_vector(frame, dims, witness, int(steps, 16))
    if same_vector is False:
        raise refusal(f"row {witness} has another vector")
    if check and not (same_vector and dims > 16) and len(labels) < ENOUGH_LABELS:
        raise InputError(
            f"cannot tell whether {file} is from this data: the frame has no ids, texts or long vectors to go by. "
            "If it is, pass check=False",
            file=file,
        )


def label_column(frame: DataFrame, decisions: list[Decision], given: Hashable | None, file: str) -> Hashable:
    labels = {d.row: d.label for d in decisions if d.label}
    fitting = [name for name in holding(frame, labels, spells) if name is not None]
    usual = [name for name in fitting if str(name).lower() in ("label", "labels")]
    chosen = [name for name in fitting if name == given] if given is not None else usual or (fitting if labels else [])
    if len(chosen) != 1:
        raise InputError(f"name the column of labels in label=; those that fit {file} are {fitting}", file=file)
    return chosen[0]


def with_labels(column: Series[Any], decisions: list[Decision], file: str) -> Series[Any]:
    """The column keeps its type."""
    import pandas

    values, present = column.to_numpy(object, copy=True), column.dropna()
    for text in {d.new_label for d in decisions}:
        try:
            value = typed(text, present.iloc[0] if len(present) else "")
        except ValueError as error:
            raise InputError(f"{file}: {text!r} cannot be a label in the column {column.name!r}", file=file) from error
        for d in decisions:
            if d.new_label == text:
                values[d.row] = value
        if isinstance(column.dtype, pandas.CategoricalDtype) and value not in column.cat.categories:
            column = column.cat.add_categories([value])
    return pandas.Series(values, column.index, column.dtype)


def typed(text: str, example: object) -> object:
    if isinstance(example, list | tuple | np.ndarray):
        if not isinstance(items := json.loads(text), list):
            raise ValueError(text)
        return [typed(str(item), example[0]) if len(example) else item for item in items]
    if isinstance(example, bool | np.bool_):
        return bool(["false", "true"].index(text.lower()))
    if isinstance(example, bytes):
        return text.encode()
    if isinstance(example, int | np.integer):
        return int(text)
    return float(text) if isinstance(example, float | np.floating) else text
