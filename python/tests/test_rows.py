"""`audit.rows` lines up with what the user gave."""

import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import shared

import embaudit

KINDS = np.arange(300) % 3


@pytest.fixture
def numbered(frame):
    """Row 5 has the label 10, and should have 12."""
    return pd.DataFrame({"id": np.arange(300) * 7 + 1, "label": frame.kind.map({"ant": 10, "bee": 11, "çat": 12}), "v": frame.v})


def test_the_findings_can_be_assigned_to_a_shuffled_frame():
    path = shared("wrong-answers/pandas-index/data.parquet")
    frame = pd.read_parquet(path)
    for data in (frame, path):
        doubted = frame.assign(d=embaudit.audit(data).rows.label_doubt).nlargest(16, "d")
        assert doubted.planted.sum() == 16


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(900, 0, -3),
        pd.Index([7, 8, 9] * 100),
        pd.date_range("2020", periods=300, tz="UTC"),
        pd.MultiIndex.from_product([range(100), ["x", "y", "z"]], names=["n", "part"]),
    ],
    ids=["range", "repeats", "times", "two levels"],
)
def test_rows_carry_any_index(frame, index):
    frame = frame.set_axis(index)
    pd.testing.assert_index_equal(embaudit.audit(frame).rows.index, index)
    pd.testing.assert_index_equal(embaudit.audit(np.stack(frame.v), label=frame.kind).rows.index, index)


def test_a_skipped_row_moves_no_other(numbered):
    numbered.at[2, "v"] = np.full(24, np.nan, np.float32)
    for data in (numbered, pl.from_pandas(numbered)):
        rows = embaudit.audit(data, on_bad_row="skip").rows
        assert rows.id.equals(numbered.id.drop(2)) and rows.label_doubt.idxmax() == 5


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([10, 11, 12], dtype="uint8"),
        pd.Series([10, 11, 2**62 + 1], dtype="Int64"),
        pd.Series([0.1, 1, 2.5], dtype="float32"),
        pd.Series([True, False, False]),
        pd.Series(["1", "2", "3"]),
        pd.Series(["c", "a", "b"], dtype=pd.CategoricalDtype(["c", "b", "a", "unused"], ordered=True)),
        pd.Series([uuid.UUID(int=i) for i in range(3)]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(frame, labels):
    right = labels.take(KINDS).reset_index(drop=True)
    given = right.copy()
    given[5] = labels[0]
    audit = embaudit.audit(frame.assign(label=given))
    pd.testing.assert_series_equal(audit.rows.label, given, check_names=False)
    pd.testing.assert_series_equal(audit.rows.suggested_label, right, check_names=False)
    assert list(audit.prototypes.label) == list(given[audit.prototypes.row])


def test_missing_labels_stay_missing(numbered):
    numbered["label"] = numbered.label.astype("Int64").mask(numbered.index < 3)
    rows = embaudit.audit(numbered).rows
    assert rows.label.equals(numbered.label) and rows.suggested_label[5] == 12 and rows.suggested_label.dtype == "Int64"


def test_whole_numbers_merge_from_any_input(numbered):
    numbered.to_parquet("x.parquet")
    numbered.to_feather("x.feather")
    numbered.assign(v=numbered.v.map(np.ndarray.tolist)).to_csv("x.csv", index=False)
    Path("parts").mkdir()
    numbered[:100].to_parquet("parts/0.parquet")
    numbered[100:].to_parquet("parts/1.parquet")
    audits = [
        embaudit.audit(data) for data in (numbered, pl.scan_parquet("x.parquet"), "x.parquet", "x.feather", "x.csv", "parts")
    ]
    audits.append(embaudit.audit(np.stack(numbered.v), id=numbered.id.to_numpy(), label=list(numbered.label)))
    for audit in audits:
        joined = numbered.merge(audit.rows, on="id", suffixes=("", "_audited"))
        assert joined.label.equals(joined.label_audited) and len(joined) == 300
        assert joined.query("label != suggested_label")[["id", "suggested_label"]].values.tolist() == [[36, 12]]
        assert numbered.id.isin(audit.criticisms.id).sum() == len(audit.criticisms) > 0


def test_ids_of_text_stay_text(numbered):
    Path("parts").mkdir()
    numbered.astype({"id": str}).to_parquet("parts/0.parquet")
    numbered.assign(id=numbered.id.map("{:04}".format), v=numbered.v.map(np.ndarray.tolist)).to_csv("x.csv", index=False)
    assert [embaudit.audit(data).rows.id[1] for data in ("parts", "parts/0.parquet", "x.csv")] == ["8", "8", "0008"]


@pytest.mark.parametrize("name", ["id", "ticket"])
def test_a_named_index_of_consecutive_numbers_is_the_id(numbered, name):
    frame = numbered.drop(columns="id").set_axis(pd.RangeIndex(1, 301, name=name))
    frame.to_parquet("x.parquet")
    for data in (frame, "x.parquet"):
        audit = embaudit.audit(data)
        assert list(audit.rows.id) == list(audit.rows.index) == list(range(1, 301))
        assert all(p["id"] == str(p["row"] + 1) for p in audit.result["summary"]["prototypes"])
        assert len(audit.rows.merge(frame, left_on="id", right_on=name)) == 300


def test_a_frame_made_from_a_matrix(frame):
    matrix = np.stack(frame.v)
    table = pd.DataFrame(matrix)
    assert embaudit.audit(table).result == embaudit.audit(matrix).result
    assert list(table.columns) == list(range(24))
    assert embaudit.audit(table.assign(label=frame.kind)).rows.label_doubt.idxmax() == 5
