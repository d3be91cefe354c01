"""Where the model fails, from Python."""

import numpy as np
import pandas as pd
import pytest

import embaudit


@pytest.fixture(scope="module")
def answered():
    """The model is wrong on most rows of kind 3, which lie far along the first axis."""
    rng = np.random.default_rng(0)
    kinds = rng.integers(12, size=2400)
    vectors = 4 * np.eye(12)[(kinds - 3) % 12] + rng.normal(size=(2400, 12))
    wrong = rng.random(2400) < np.where(kinds == 3, 0.9, 0.05)
    texts = [f"about kind{kind}" for kind in kinds]
    columns = {"v": list(vectors), "y": kinds % 2, "guess": (kinds + wrong) % 2, "loss": wrong + rng.random(2400), "text": texts}
    return pd.DataFrame(columns | {"kind": kinds}, index=np.arange(2400) * 3)


def test_slices_line_up_with_the_frame(answered):
    audit = embaudit.audit(answered, label="y", prediction="guess", preview="text", prototypes=12)
    first = audit.slices.iloc[0]
    assert first.words == ["kind3"] and first.low < 0.9 < first.high
    assert (answered.kind[audit.rows.slice == 0] == 3).mean() > 0.9
    assert audit.rows.predicted.equals(answered.guess.rename("predicted"))
    assert "kind3" in audit.prototypes.words.explode().tolist()
    assert "kind3" in repr(audit)


def test_auto_chooses_among_the_texts_words_or_a_vocabulary(answered):
    settings = {"importance.tests": ["conditional"]}
    audit = embaudit.audit(answered, loss="loss", preview="text", concepts="auto", settings=settings)
    assert audit.importance.concept[0] == "kind3"

    others = np.random.default_rng(1).normal(size=(5000, 12))
    vocabulary = {f"word{i}": vector for i, vector in enumerate(others * (np.arange(12) > 0))} | {"first axis": np.eye(12)[0]}
    vectors = np.stack(answered.v)
    audit = embaudit.audit(
        vectors, loss=answered.loss.to_numpy(), concepts="auto", vocabulary=vocabulary, prototypes=6, settings=settings
    )
    assert audit.slices.concepts[0][0] == "more first axis" and audit.importance.concept[0] == "first axis"


def test_an_audit_without_answers_has_no_slices(frame):
    with pytest.raises(embaudit.InvalidError, match="prediction="):
        _ = embaudit.audit(frame).slices
