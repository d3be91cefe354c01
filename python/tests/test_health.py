"""Health, and labels that are no classes."""

import numpy as np
import pandas as pd
import pytest

import embaudit


def test_shifted_labels_fail_any_gate(frame):
    assert embaudit.audit(frame, label="kind").health["faults"] == []
    shifted = frame.assign(kind=frame.kind.sample(frac=1, random_state=0).to_numpy())
    audit = embaudit.audit(shifted, label="kind", gates={"max_copy_share": 1})
    assert [fault["code"] for fault in audit.health["faults"]] == ["labels_do_not_fit"] and repr(audit).startswith("BROKEN")
    with pytest.raises(embaudit.GateError, match="fail_on_broken"):
        audit.raise_for_gates()


def test_lists_of_labels_keep_their_type(frame):
    tags = [[kind, "all"] for kind in frame.kind]
    given = [["all"] if row % 60 == 0 else own for row, own in enumerate(tags)]
    for audit in (embaudit.audit(frame[["v"]].assign(labels=given)), embaudit.audit(np.stack(frame.v), label=given)):
        assert audit.result["findings"]["label_kind"] == "set" and [list(own) for own in audit.rows.label] == given
        assert set(audit.rows.nlargest(6, "label_doubt").row) == {0, 5, 60, 120, 180, 240}


def test_minus_one_stays_in_the_frame(frame):
    labels = np.where(np.arange(len(frame)) % 4, pd.factorize(frame.kind)[0], -1)
    rows = embaudit.audit(frame[["v"]].assign(label=labels)).rows
    assert list(rows.label) == list(labels) and rows.label_doubt.isna().tolist() == list(labels < 0)
    assert (rows.suggested_label >= 0).all()
