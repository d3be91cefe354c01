"""Reads a file that holds a table of texts, or of the names of pictures."""

import csv
import gzip
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.dataset

from .._errors import InputError, SpecError
from .._origin import WHOLE_NUMBER
from .._tables import UNSTORABLE

BINARY = {
    ".parquet": "parquet",
    ".parq": "parquet",
    ".pq": "parquet",
    ".arrow": "ipc",
    ".feather": "ipc",
    ".ipc": "ipc",
    ".arrows": "ipc",
}
JSON = (".json", ".jsonl", ".ndjson")
TSV = (".tsv", ".tab")
TABLES = (*BINARY, *JSON, *TSV, ".csv")
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " ", "none": "\n"}
ROLES = ("id", "label", "segment", "group", "prediction")

Settings = Mapping[str, object]


def ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_csv(path: Path) -> bool:
    return not path.is_dir() and ending(path) in (*TSV, ".csv", ".txt", "")


def printable(path: str | os.PathLike[str]) -> str:
    """A file's name need not be valid text."""
    return os.fsencode(path).decode(errors="replace")


def open_text(path: Path) -> TextIO:
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig")


def opening(path: Path) -> bytes:
    """Returns the first bytes of a file. If it cannot be read, its reader will say why."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(4096)
    except (OSError, EOFError):
        return b"\0"


def holds_words(path: Path) -> bool:
    """Whether a file is text, and not vectors written as text."""
    start = opening(path)
    numbers = re.findall(rb"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?", start)
    return b"\0" not in start and (len(numbers) < 16 or 2 * sum(map(len, numbers)) < len(start))


def is_list_of_texts(path: Path, given: Settings) -> bool:
    """Whether a file has only texts: one on each line, or a JSON array of them."""
    if ending(path) in JSON:
        return bool(re.match(rb'(\xef\xbb\xbf)?\s*\[\s*"', opening(path)))
    return given.get("data.csv.delimiter") == "none" or ending(path) in (".txt", "") and holds_words(path)


def read_table(path: Path, given: Settings, column: str | None = None) -> Iterator[pa.RecordBatch]:
    """Yields a table, whose `column` stays text. A file of text is read whole, since its last row may settle a column's type."""
    try:
        if ending(path) in BINARY and opening(path).startswith(b"\xff" * 4):  # Arrow's stream format
            yield from pa.ipc.open_stream(path)
        elif path.is_dir() or ending(path) in BINARY:
            form, partitioning = ("parquet", "hive") if path.is_dir() else (BINARY[ending(path)], None)
            yield from pyarrow.dataset.dataset(path, format=form, partitioning=partitioning).to_batches()
        elif ending(path) in JSON:
            whole = {str(given.get("data.id") or "id").lower(), (column or "text").lower()}
            yield from of_records([trimmed(record, whole) for record in read_json(path)]).to_batches()
        elif is_csv(path):
            yield from read_csv(path, given, column).to_batches()
        else:
            raise InputError(f"{path}: a table to embed must end in {', '.join(TABLES)} or .txt", file=str(path))
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file", file=str(path)) from error
    except UnicodeError as error:
        raise InputError(f"{path}: the file is not UTF-8 text; save it as that", file=str(path)) from error
    except (*UNSTORABLE, EOFError, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the file is damaged, or not what its ending says: {error}", file=str(path)) from error


def read_json(path: Path) -> list[dict[str, Any]]:
    """Reads one array, or a value on each line. A bare text is a record with the column `text`."""
    with open_text(path) as file:
        whole = file.read()
    is_array = whole.lstrip().startswith("[")
    records = []
    for number, part in enumerate([whole] if is_array else whole.split("\n"), 1):
        if not part.strip():
            continue
        try:
            value = json.loads(part, strict=False, object_hook=lambda members: members or None)  # Parquet has no empty objects
        except json.JSONDecodeError as error:
            line = number + error.lineno - 1
            advice = "write one array of objects, or an object on each line"
            raise InputError(
                f"{path}: line {line} is not valid JSON: {error.msg}; {advice}", file=str(path), line=line
            ) from error
        records += [record if isinstance(record, dict) else {"text": record} for record in (value if is_array else [value])]
    return records


def trimmed(record: Mapping[str, Any], whole: set[str]) -> dict[str, Any]:
    """Spaces round a label or a category are no part of it, as in the binary. An id, and what is embedded, stay whole."""
    return {key: value.strip() if isinstance(value, str) and key.lower() not in whole else value for key, value in record.items()}


def of_records(records: Sequence[Mapping[str, Any]]) -> pa.Table:
    """Any record may bring a new column. One with values of several types becomes text."""
    columns = {}
    for name in dict.fromkeys(name for record in records for name in record):
        values = [record.get(name) for record in records]
        try:
            columns[name] = pa.array(values, from_pandas=True)
        except UNSTORABLE:
            columns[name] = pa.array(
                [value if isinstance(value, str | None) else json.dumps(value, default=str) for value in values]
            )
    return pa.table(columns)


def read_csv(path: Path, given: Settings, column: str | None) -> pa.Table:
    header = given.get("data.csv.header", True)
    if not isinstance(header, bool):
        raise SpecError(f"data.csv.header must be true or false, not {header!r}", key="data.csv.header")
    with open_text(path) as file:
        lines = list(file)
    options = dialect(path, lines, given.get("data.csv.delimiter"), header)
    names: list[str] = []
    rows: list[list[str]] = []
    for line, cells in split_cells(path, lines, options):
        if not names:
            names = cells if header else [str(i) for i in range(len(cells))]
            if column is not None:
                find_column(names, column, path)
            if header:
                continue
        if len(cells) != len(names):
            problem = f"line {line} has {len(cells)} cells, and the first has {len(names)}"
            advice = f"put quotes around a cell that holds {options['delimiter']!r}, or set data.csv.delimiter"
            raise InputError(f"{path}: {problem}; {advice}", file=str(path), row=len(rows), line=line)
        rows.append(cells)

    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}: two columns are named {twice[0]!r}; rename one", file=str(path), column=twice[0])
    roles = {str(given.get(f"data.{role}", role)).lower() for role in ROLES}
    comma = given.get("data.csv.decimal", "comma" if options["delimiter"] == ";" else "point") in ("comma", ",")
    columns = {}
    for name, values in zip(names, zip(*rows, strict=True), strict=False):  # there are no values without rows
        if name.lower() == str(column).lower():
            columns[name] = pa.array(values, pa.string())
        elif name:  # and not pandas' index, or what follows a last delimiter
            columns[name] = typed(values, fractions=name.lower() not in roles, decimal_comma=comma)
    return pa.table(columns)


def dialect(path: Path, lines: Sequence[str], setting: object, header: bool) -> dict[str, Any]:
    """Returns the options for csv.reader."""
    if setting is not None:
        if len(delimiter := DELIMITERS.get(str(setting), str(setting))) != 1:
            raise SpecError(
                f"data.csv.delimiter must be one character, or one of {', '.join(DELIMITERS)}", key="data.csv.delimiter"
            )
    elif ending(path) in TSV:
        delimiter = "\t"
    else:
        try:  # on the header alone, where the texts' own commas cannot mislead it
            delimiter = csv.Sniffer().sniff("".join(islice(filter(str.strip, lines), 1 if header else 20)), ",;\t|").delimiter
        except csv.Error:  # one column: the delimiter is one that no text has
            delimiter = "\x1f" if header else ","
    # TSV has no quoting of its own, so a stray quote must not join lines that are each a whole row.
    plain = delimiter == "\n" or delimiter == "\t" and len({line.count("\t") for line in lines if line.strip()}) == 1
    return {"delimiter": delimiter, "quoting": csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL}


def split_cells(path: Path, lines: Sequence[str], options: Mapping[str, Any]) -> Iterator[tuple[int, list[str]]]:
    """Yields each row that is not blank, after the number of its first line."""
    if options["delimiter"] == "\n":
        yield from ((number, [line.strip()]) for number, line in enumerate(lines, 1) if line.strip())
        return
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))
    reader, line = csv.reader(lines, strict=True, skipinitialspace=True, **options), 1
    try:
        for cells in reader:
            if options["quoting"] == csv.QUOTE_NONE:  # pandas quotes a cell that has quotes, in TSV too
                cells = [cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*+"', cell) else cell for cell in cells]
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        advice = "double each quote within a quoted cell, or for a text on each line set data.csv.delimiter to none"
        raise InputError(
            f"{path}: line {line}: a quoted cell does not end well ({error}); {advice}", file=str(path), line=line
        ) from error


def typed(cells: Sequence[str], fractions: bool, decimal_comma: bool) -> pa.Array:
    """Returns numbers where nothing is lost by it, so `007` stays text."""
    if fractions and decimal_comma:
        cells = [re.sub(r"^(-?\d+),(\d+([eE][-+]?\d+)?)$", r"\1.\2", cell) for cell in cells]
    texts = pa.array([cell or None for cell in cells], pa.string())
    if any(cells) and all(re.fullmatch(WHOLE_NUMBER, cell) for cell in cells if cell):
        return texts.cast(pa.int64())
    if fractions and all(re.fullmatch(rf"(-0|{WHOLE_NUMBER})(\.[0-9]+)?([eE][-+]?[0-9]+)?", cell) for cell in cells if cell):
        return texts.cast(pa.float64())
    return texts


def find_column(names: Sequence[str], column: str, path: Path | None) -> str:
    """Returns a column's name as the table spells it. As in the binary, letter case does not matter."""
    for name in (column, *names):
        if name in names and name.lower() == column.lower():
            return name
    message = f"the table has no column {column!r}; it has {[name[:40] for name in names]}"
    if path and is_csv(path):
        message += (
            ". Its first line must name the columns, so remove any title above that. If there is no such line, set "
            "data.csv.header to false and give columns by number, from 0. If cells are split wrongly, set data.csv.delimiter"
        )
    raise InputError(f"{path}: {message}" if path else message, file=str(path) if path else None, column=column)
