import csv
import io

import numpy as np
import pandas as pd
import pytest

import embaudit

VECTORS = np.random.default_rng(0).normal(size=(6, 33))
MARK = f"n6-d33-r2-{sum(1 << d for d in range(32) if VECTORS[2, d + 1] > VECTORS[2, d]):08x}"


def saved(path, *lines, mark=MARK, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([["row", "id", "label", "text", "decision", "new_label", "data"]])
    csv.writer(text, **dialect).writerows([*line, mark] for line in lines)
    (path / "d.csv").write_text(text.getvalue(), encoding="utf-8-sig", newline="")
    return path / "d.csv"


@pytest.mark.parametrize("delimiter", [",", ";"])
@pytest.mark.parametrize(
    ("labels", "old", "new", "value"),
    [
        (pd.Series(list("abcabc"), dtype="category"), "b", "'=z", "=z"),
        (pd.Series([0, 1, 2] * 2, dtype="int8"), "1", "'-2", -2),
        (pd.Series([0.5, 0.1, 2] * 2, dtype="float32"), "0.1", "4", 4),
        (pd.Series([True, False] * 3), "false", "true", True),
        (pd.Series([["a"], ["a", "b"]] * 3), '["a","b"]', '["b"]', ["b"]),
    ],
)
def test_labels_keep_their_type(tmp_path, labels, old, new, value, delimiter):
    frame = pd.DataFrame({"y": labels}).set_axis(list("pqrsst"))
    lines = [1, "q", old, "", "relabel", new], [3, "s", "", "", "drop", ""], [0, "p", "", "", "keep", ""]
    before, cleaned = frame.copy(), embaudit.apply(frame, saved(tmp_path, *lines, delimiter=delimiter))
    assert list(cleaned.index) == list("pqrst") and cleaned.y.dtype.name == labels.dtype.name
    assert cleaned.y.tolist() == [labels[0], value, labels[2], labels[4], labels[5]]
    pd.testing.assert_frame_equal(frame, before)


def test_other_data_is_refused(tmp_path):
    frame = pd.DataFrame({"id": list("pqrstu"), "label": list("ababab")})
    file = saved(tmp_path, [1, "q", "b", "", "relabel", "a"])
    for other in frame[:5], frame[::-1], frame.assign(id=range(6)), embaudit.apply(frame, file):
        with pytest.raises(embaudit.InputError, match="from other data"):
            embaudit.apply(other, file)


def test_without_ids_the_vectors_or_texts_tell(tmp_path):
    file = saved(tmp_path, [1, "1", "", "some wor", "drop", ""])
    for same in pd.DataFrame(3 * VECTORS), pd.DataFrame({"x": list(VECTORS)}), pd.DataFrame({"text": ["some words"] * 6}):
        assert list(embaudit.apply(same, file).index) == [0, 2, 3, 4, 5]
    with pytest.raises(embaudit.InputError, match="another vector"):
        embaudit.apply(pd.DataFrame(VECTORS[::-1]), file)
    with pytest.raises(embaudit.InputError, match="cannot tell"):
        embaudit.apply(pd.DataFrame({"z": range(6)}), file)
    assert len(embaudit.apply(pd.DataFrame({"z": range(6)}), file, check=False)) == 5


@pytest.mark.parametrize("line", [[1, "q", "", "", "delete", ""], [1, "q", "", "", "relabel", ""], [6, "q", "", "", "drop", ""]])
def test_a_bad_line_is_named(tmp_path, line):
    with pytest.raises(embaudit.InputError, match="line 2"):
        embaudit.apply(pd.DataFrame({"id": list("pqrstu")}), saved(tmp_path, line))
