"""A finished audit, as data frames."""

from __future__ import annotations

import html
import json
import os
import shutil
import tempfile
import weakref
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._binary import Ending, call
from ._errors import GateError, InvalidError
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

    It keeps a copy of all but the per-row table, so a later run to the same place does not change it.
    """

    out: str
    """Where the audit is stored."""
    result: dict[str, Any]
    """All of result.json, whose fields are in docs/reference/outputs.md."""

    def __init__(self, out: Place) -> None:
        self._folder = self._own(Path(tempfile.mkdtemp(prefix="embaudit-")))
        ending = copy(out, self._folder / "audit", "--skip-rows")
        self.out, self._digest = ending.result["out"], ending.printed.rstrip()
        if "://" not in self.out:
            self.out = os.path.abspath(self.out)
        self.result = json.loads((self._folder / "audit/result.json").read_bytes())

    def _own(self, folder: Path) -> Path:
        """Deletes a folder when the audit goes."""
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    @cached_property
    def prototypes(self) -> DataFrame:
        """The typical rows, in the order in which they were picked."""
        return read(self._folder / "audit/prototypes.parquet")

    @cached_property
    def criticisms(self) -> DataFrame:
        """The rows that the prototypes describe worst."""
        return read(self._folder / "audit/criticisms.parquet")

    @cached_property
    def importance(self) -> DataFrame:
        """A verdict on each concept, for each class and test."""
        return read(self._folder / "audit/importance.parquet")

    @cached_property
    def rows(self) -> DataFrame:
        """The findings of each row, in the input's order. docs/findings.md has the columns."""
        table = self.result.get("findings", {}).get("table")
        if not table:
            raise InvalidError(
                "this audit has no per-row table: it had no vectors or `findings: false`, or is from an earlier version"
            )
        stored = Path(self.out)
        if "://" in self.out:
            copy(self.out, stored := self._folder / "whole")
        if not (stored / table).is_dir():
            raise InvalidError(f"the per-row table is no longer in {self.out}; a later audit may have replaced it")
        return read(stored / table)

    @property
    def gates(self) -> DataFrame:
        """The outcome of each gate."""
        return self._frame("gates", ["name", "passed", "status", "message"])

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
        return (self._folder / "audit/report.html").read_text(encoding="utf-8")

    def save(self, out: Place) -> None:
        """Copies what is stored in `self.out` to another folder or s3:// prefix, in place of any audit there."""
        copy(self.out, out)

    def __repr__(self) -> str:
        return self._digest

    def _repr_html_(self) -> str:
        # Without a base of its own, a link within the report would load the notebook into the frame.
        page = self.report.replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 80vh; min-height: 30rem; border: 0"
        return f'<iframe title="embaudit report" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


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
