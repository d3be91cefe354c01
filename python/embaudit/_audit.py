"""A finished audit, as data frames."""

from __future__ import annotations

import html
import json
import os
import re
import weakref
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _scratch
from ._binary import Ending, call
from ._errors import GateError, InvalidError, UnreadableError
from ._origin import Origin
from ._progress import Progress

if TYPE_CHECKING:
    from pandas import DataFrame

Place = str | os.PathLike[str]


def load(out: Place) -> Audit:
    """Opens the audit stored in a folder or an s3:// prefix, by this or any earlier version.

    If `out` contains {date}, that is the latest finished one.
    """
    return Audit(out)


class Audit:
    """What an audit found. `print` gives a digest, and a notebook shows the report.

    It keeps a copy of its own in TMPDIR, so a later run to the same place does not change it. A pickle holds that copy.
    """

    result: dict[str, Any]
    """All of result.json, whose fields are in docs/reference/outputs.md."""

    @_scratch.naming_tmpdir()
    def __init__(self, out: Place) -> None:
        self._make_folder()
        try:
            ending = copy(out, self._copy)
        except UnreadableError as error:
            if not re.fullmatch(r"audit/rows-\w+", error.file or ""):
                raise
            ending = copy(out, self._copy, "--skip-rows")  # none of the table is there, so only `rows` and `save` fail
        place = ending.result["out"]
        self._source: str = place if "://" in place else os.path.abspath(place)
        self._digest = ending.printed.rstrip()
        self._stored = True  # whether the source lasts
        self._origin = Origin()
        self.result = json.loads((self._copy / "result.json").read_bytes())

    def _make_folder(self) -> None:
        folder = _scratch.new_folder()
        weakref.finalize(self, _scratch.remove, folder, os.getpid())
        self._copy = folder / "audit"

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        files = {str(path.relative_to(self._copy)): path.read_bytes() for path in self._copy.rglob("*") if path.is_file()}
        return {name: value for name, value in vars(self).items() if name != "_copy"}, files

    @_scratch.naming_tmpdir()
    def __setstate__(self, state: tuple[dict[str, Any], dict[str, bytes]]) -> None:
        attributes, files = state
        vars(self).update(attributes)
        self._make_folder()
        for name, contents in files.items():
            (self._copy / name).parent.mkdir(parents=True, exist_ok=True)
            (self._copy / name).write_bytes(contents)

    @property
    def out(self) -> str:
        """Where the audit was stored."""
        return self._source if self._stored else str(self._copy)

    @cached_property
    def prototypes(self) -> DataFrame:
        """The typical rows, in the order in which they were picked."""
        return self._origin.typed(read(self._copy / "prototypes.parquet"))

    @cached_property
    def criticisms(self) -> DataFrame:
        """The rows that the prototypes describe worst."""
        return self._origin.typed(read(self._copy / "criticisms.parquet"))

    @cached_property
    def importance(self) -> DataFrame:
        """A verdict on each concept, for each class and test."""
        return read(self._copy / "importance.parquet")

    @cached_property
    def rows(self) -> DataFrame:
        """The findings of each row, with the input's order, index and types. docs/findings.md has the columns."""
        table = self.result.get("findings", {}).get("table")
        if not table:
            raise InvalidError(
                "this audit has no per-row table: it had no vectors or `findings: false`, or is from an earlier version"
            )
        rows = read(self._copy / table) if (self._copy / table).is_dir() else None
        if rows is None or len(rows) != self.result["data"]["rows"]:
            raise UnreadableError(f"the per-row table of the audit in {self.out} is missing, in whole or in part", file=table)
        return self._origin.lined_up(rows)

    @property
    def gates(self) -> DataFrame:
        """The outcome of each gate."""
        return self._frame("gates", ["name", "passed", "status", "message"])

    @property
    def health(self) -> dict[str, Any]:
        """Whether the table is sound enough for the rest to be believed. Its `faults` say what is broken."""
        if "health" not in self.result:
            raise InvalidError("this audit has no health: it had no vectors, or is from an earlier version")
        return dict(self.result["health"])

    @property
    def leaks(self) -> DataFrame:
        """For each split and each larger one, how many of its rows repeat or nearly repeat that. `rows.leaked` marks them."""
        import pandas

        return pandas.DataFrame(self.result.get("findings", {}).get("leaks", []), columns=["split", "from", "rows", "share"])

    @property
    def slices(self) -> DataFrame:
        """The kinds of row on which the model fails, with their error rates. `rows.slice` holds their positions."""
        import pandas

        if "errors" not in self.result:
            raise InvalidError("this audit has no slices: it had no prediction= or loss=, or is from an earlier version")
        columns = ["rows", "errors", "rate", "low", "high", "words", "concepts", "labels", "confusions", "wrong_label_share"]
        return pandas.DataFrame(self.result["errors"]["slices"], columns=[*columns, "segment", "examples"])

    @property
    def warnings(self) -> DataFrame:
        """What to know before trusting the rest."""
        return self._frame("warnings", ["code", "message"])

    def _frame(self, key: str, columns: list[str]) -> DataFrame:
        import pandas

        return pandas.DataFrame(self.result[key]) if self.result[key] else pandas.DataFrame(columns=columns)

    @property
    def passed(self) -> bool:
        """Whether every gate passed. With no gates, it is true."""
        return all(gate["passed"] for gate in self.result["gates"])

    def raise_for_gates(self) -> None:
        """Raises GateError unless every gate passed."""
        if failed := [gate for gate in self.result["gates"] if not gate["passed"]]:
            raise GateError("\n".join(f"{gate['name']}: {gate['message']}" for gate in failed), gates=failed)

    @property
    def report(self) -> str:
        """The report, as one page of HTML that opens offline."""
        return (self._copy / "report.html").read_text(encoding="utf-8")

    def save(self, out: Place) -> None:
        """Copies the audit to a folder or s3:// prefix, in place of any audit there."""
        copy(self._copy, out)

    def __repr__(self) -> str:
        return self._digest.replace(self._source, self.out)

    def _repr_html_(self) -> str:
        # Without a base of its own, a link within the report would load the notebook into the frame.
        page = self.report.replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 80vh; min-height: 30rem; border: 0"
        sandbox = "allow-scripts allow-downloads"
        return f'<iframe title="embaudit report" sandbox="{sandbox}" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def copy(out: Place, to: Place, *flags: str) -> Ending:
    return call(["show", f"--out={os.path.expanduser(out)}", f"--copy-to={os.path.expanduser(to)}", *flags], Progress(False))


def read(table: Path) -> DataFrame:
    import pandas
    import pyarrow.parquet

    # With pandas' usual types, a null would turn row numbers into floats and truth values into objects.
    nullable = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}
    rows = pyarrow.parquet.read_table(table, partitioning=None)
    frame: DataFrame = rows.to_pandas(types_mapper=nullable.get)
    return frame.astype({f.name: f.type.to_pandas_dtype() for f in rows.schema if f.type in nullable and not f.nullable})
