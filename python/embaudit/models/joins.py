"""Makes the table of a folder's files, and joins other tables to it by the files' names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import pyarrow as pa

from .._errors import InputError
from . import files, folders

# Only in such a column is a bare "7" taken for 7.png. In another it may be a class, or a row's number.
NAMES_FILES = re.compile(r"file|path|image|img|photo|picture|name|(?<![a-z])id|id$", re.IGNORECASE)

Record = dict[str, Any]
Way = Literal["whole", "moved", "bare"]
"""How a cell names a file, the surest first: by the end of its path, by a path from before a move, or without its ending."""


class FileIndex:
    """Finds a file within a folder by as much of the end of its path as a table gives."""

    def __init__(self, paths: Sequence[Path], folder: Path) -> None:
        self._exact: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._by_end: dict[tuple[str, ...], list[int]] = defaultdict(list)
        above = folder.absolute().parts
        for row, path in enumerate(paths):
            if path.is_relative_to(folder):
                parts = path.relative_to(folder).parts
                for form in {parts, (*parts[:-1], path.stem)}:
                    self._exact[form].append(row)
                    for start in range(len(above + form)):
                        self._by_end[(above + form)[start:]].append(row)

    def find(self, value: object, way: Way) -> list[int]:
        """Returns the rows of the files that a cell may mean."""
        parts = tuple(part for part in re.split(r"[/\\]", str(value)) if part not in ("", "."))
        if not isinstance(value, str | int) or not parts or way != "bare" and "." not in parts[-1]:
            return []
        if way == "moved":
            return next(filter(None, (self._exact.get(parts[start:]) for start in range(len(parts)))), [])
        return self._exact.get(parts) or self._by_end.get(parts, [])


class Joined:
    """A record for each file: its path, what its folders say of it, and then what tables do."""

    def __init__(self, root: Path, paths: Sequence[Path], given: files.Settings) -> None:
        self.root, self.paths, self.given = root, paths, given
        self._records: dict[int, Record] = {}
        self._unmatched = 0
        self._refused: list[str] = []

    def add_metadata(self, path: Path) -> None:
        """Joins a table that the user named. A folder's files have no order to go by."""
        try:
            self._add(path, self.root)
        except InputError as error:
            raise InputError(f"the metadata cannot be joined to the files in {self.root}: {error}", **vars(error)) from error

    def add_tables(self, others: Sequence[Path]) -> list[Path]:
        """Joins the tables among the other files, and returns the rest."""
        stems, rest = {path.stem for path in self.paths}, []
        above = {folder for parent in {path.parent for path in self.paths} for folder in (parent, *parent.parents)}
        for path in others:
            is_document = path.suffix == ".json" and not files.opening(path).lstrip().startswith(b"[")
            # A competition's sample submission has made-up labels.
            if files.ending(path) not in files.TABLES or is_document or path.stem in stems or "submission" in path.stem.lower():
                rest.append(path)
                continue
            try:  # train.csv speaks of the files in train/, and any other table of those nearest to it
                self._add(path, next(folder for folder in (path.with_suffix(""), *path.parents) if folder in above))
            except InputError as error:
                self._refused.append(f"{folders.name_in(self.root, path)}: {str(error).removeprefix(f'{path}: ')}")
        return rest

    def _add(self, path: Path, folder: Path) -> None:
        rows = [record for batch in files.read_table(path, self.given) for record in batch.to_pylist()]
        key, found = self._key(rows, FileIndex(self.paths, folder))
        added: dict[int, Record] = {}
        for given, meant in zip(rows, found, strict=True):
            if len(meant) > 1:
                raise InputError(
                    f"{given[key]!r} may be {self.paths[meant[0]]} or {self.paths[meant[1]]}; give its path", column=key
                )
            record = {name.lower() if name.lower() in ("id", "label", "split") else name: value for name, value in given.items()}
            for row in meant:
                known = added.get(row) or self._records.get(row, {})
                if differing := [name for name in record if name != key and known.get(name, record[name]) != record[name]]:
                    raise InputError(f"{given[key]!r} has two values of {differing[0]!r}; keep one", column=differing[0])
                added[row] = known | record
        self._records |= added
        self._unmatched += sum(not meant for meant in found)

    def _key(self, rows: Sequence[Record], index: FileIndex) -> tuple[str, list[list[int]]]:
        """Returns the column that names the most files, and those that each row may mean."""
        for way in get_args(Way):
            names = [name for name in (rows[0] if rows else ()) if way != "bare" or NAMES_FILES.search(name)]
            found = {name: [index.find(record[name], way) for record in rows] for name in names}
            counts = {name: len({meant[0] for meant in found[name] if meant}) for name in names}
            if any(counts.values()):
                key = max(counts, key=counts.__getitem__)
                return key, found[key]
        raise InputError(f"no column holds the files' names, such as {files.printable(self.paths[0].name)!r}; add one")

    def table(self) -> pa.Table:
        names = [folders.name_in(self.root, path) for path in self.paths]
        columns: dict[str, Sequence[str | None]] = {"id": names, **folders.layout(names)}
        if len(set(filter(None, columns.get("label", ())))) == 1 and any("label" in record for record in self._records.values()):
            del columns["label"]  # one folder for them all, such as images/
        own = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
        return files.of_records([record | self._records.get(row, {}) for row, record in enumerate(own)])

    def warnings(self) -> dict[str, str]:
        """Returns a message for each code."""
        warnings = {}
        if self._refused:
            warnings["tables_left_out"] = (
                f"Tables that could not be joined to the files: {len(self._refused):,}. {self._refused[0]}."
            )
        if self._records and (unlisted := [path for row, path in enumerate(self.paths) if row not in self._records]):
            example = folders.name_in(self.root, unlisted[0])
            warnings["unlisted_files"] = f"Files that the table does not name: {len(unlisted):,}, such as {example!r}."
        if self._unmatched:
            warnings["missing_files"] = f"Rows of the table that name no file, and were left out: {self._unmatched:,}."
        return warnings
