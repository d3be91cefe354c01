"""A table for each split, and what leaks between them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import embaudit


@pytest.fixture
def parts(frame):
    """The first 30 of the 80 test rows repeat training rows."""
    frame = frame.assign(label=pd.factorize(frame.kind)[0])[["label", "v"]]
    return {"train": frame[:250], "test": pd.concat([frame[100:130], frame[250:]]).set_axis(range(900, 980))}


def check(audit):
    assert audit.leaks.values.tolist() == [["test", "train", 30, 0.375]]
    rows = audit.rows.loc["test"]
    assert list(rows.leaked) == [True] * 30 + [False] * 50 and list(rows.nearest_across[:30]) == list(range(100, 130))
    assert set(rows.split) == {"test"} and audit.rows.loc["train"].nearest_across.isna().all()


def test_frames_keep_their_index(parts):
    check(audit := embaudit.audit(parts))
    assert parts["test"].assign(leaked=audit.rows.loc["test"].leaked).leaked.sum() == 30 and audit.warnings.empty


@pytest.mark.parametrize("form", [pa.table, pl.from_pandas, lambda frame: np.stack(frame.v)], ids=["arrow", "polars", "arrays"])
def test_other_tables(parts, form):
    check(embaudit.audit({name: form(frame.reset_index(drop=True)) for name, frame in parts.items()}))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_a_split_may_lack_labels(parts, form):
    check(audit := embaudit.audit({"train": form(parts["train"]), "test": form(parts["test"][["v"]])}))
    assert audit.rows.loc["test"].label.isna().all() and {label["label"] for label in audit.result["findings"]["labels"]} == {
        *"012",
        "",
    }


def test_a_dataset_dict(parts):
    import datasets

    features = datasets.Features(
        label=datasets.ClassLabel(names=["ant", "bee", "cat"]), v=datasets.List(datasets.Value("float32"))
    )
    data = datasets.DatasetDict(
        {name: datasets.Dataset.from_dict(frame.to_dict("list"), features) for name, frame in parts.items()}
    )
    data["train"] = datasets.concatenate_datasets([data["test"], data["train"]]).select(range(80, 330))  # which only maps indices
    check(audit := embaudit.audit(data))
    assert set(audit.rows.label) == {"ant", "bee", "cat"}


def test_texts_in_splits(minilm):
    texts = [f"{what} {when}" for what in ("my card is lost", "refund the fee", "open an account") for when in ("now", "in May")]
    audit = embaudit.audit(
        {"train": pl.DataFrame({"text": texts}), "test": pl.DataFrame({"text": [texts[2], "a cat"]})}, model=minilm, text="text"
    )
    assert list(audit.rows.loc["test"].leaked) == [True, False]


def test_columns_by_name_or_as_values(parts):
    frame = pd.concat(parts, names=["fold"]).reset_index(level=0).reset_index(drop=True)
    frame["guess"] = frame.label.mask(frame.index >= 320, 9)  # wrong on 10 of the 50 that did not leak
    gates = {"max_leak_share": 0.1}
    by_name = embaudit.audit(frame, split="fold", prediction="guess", gates=gates)
    by_value = embaudit.audit(np.stack(frame.v), label=frame.label, split=frame.fold, prediction=frame.guess, gates=gates)
    for audit in (by_name, by_value):
        test = audit.result["findings"]["splits"][1]
        assert (test["leaked_error_rate"], test["other_error_rate"]) == (0, 0.2) and list(audit.gates.status) == ["failed"]
