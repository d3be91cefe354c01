import gc
import html
import multiprocessing
import pickle
import re
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from conftest import ROOT, blobs, by_binary

import embaudit

FORMS = {
    "pandas": lambda frame: frame,
    "categorical": lambda frame: frame.astype({"kind": "category"}),
    "text index": lambda frame: frame.set_index("id"),
    "arrow": pa.table,
    "stream": lambda frame: pa.table(frame).to_reader(1000),
    "data set": lambda _: pyarrow.dataset.dataset("x.parquet"),
    "polars": lambda _: pl.read_parquet("x.parquet"),
    "lazy": lambda _: pl.scan_parquet("x.parquet"),
    "dict": lambda frame: {"id": frame.id, "kind": list(frame.kind), "v": np.stack(frame.v)},
    "path": lambda _: Path("x.parquet"),
}


def test_every_kind_of_table_gives_the_binarys_result():
    frame = blobs(9000, 8)  # more than a batch, and several shards
    frame.to_parquet("x.parquet")
    want = by_binary("--data=x.parquet", "--set=data.label=kind", "--set=data.shard_rows=2500", "--set=summary.prototypes=5")
    for name, form in FORMS.items():
        assert embaudit.audit(form(frame), label="kind", prototypes=5, settings={"data.shard_rows": 2500}).result == want, name


def test_an_array_takes_its_columns_as_values(frame):
    frame.to_parquet("x.parquet")
    want = by_binary("--data=x.parquet", "--set=data.label=kind")
    assert embaudit.audit(np.stack(frame.v), id=frame.id, label=list(frame.kind)).result == want
    assert embaudit.audit(frame.v.to_numpy(), metadata=frame[["id", "kind"]], label="kind").result == want


def test_a_large_frame_is_not_copied_whole():
    frame = pd.DataFrame({"v": list(np.ones((200_000, 64), np.float32)), "late": [None] * 199_999 + [b"x"]})
    peak, batches = 0, embaudit._tables.batches(frame)
    tracemalloc.start()
    for _ in batches:
        peak = max(peak, pa.total_allocated_bytes() + tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert 0 < peak < 200_000 * 64 * 4 / 4


def test_the_frames_hold_the_findings(frame):
    frame.at[200, "v"] = frame.v[2]
    audit = embaudit.audit(frame, label="kind", prototypes=6, concept_columns=["a", "b"], class_columns=["score"])
    assert list(audit.prototypes.id) == [p["id"] for p in audit.result["summary"]["prototypes"]]
    assert list(audit.criticisms.row) == [c["row"] for c in audit.result["summary"]["criticisms"]]
    assert list(audit.importance.query("test == 'conditional' and status == 'important'").concept) == ["a"]
    assert list(audit.rows.id) == list(frame.id)
    assert audit.rows.nlargest(1, "label_doubt")[["id", "suggested_label"]].values.tolist() == [["r5", "çat"]]
    assert audit.rows.copy_of.dropna().to_dict() == {200: 2}
    assert (audit.rows.row.dtype, audit.rows.copy_of.dtype, audit.rows.is_new.dtype) == ("int64", "Int64", "boolean")
    assert audit.passed and audit.gates.empty and "r5 (ant -> çat)" in str(audit)


def test_vectors_as_concepts_and_classes(frame):
    axes = np.eye(24)
    audit = embaudit.audit(frame, concepts={"first": axes[0], "ünd: 2": axes[1]}, classes={"c": axes[0] + axes[2]})
    effects = audit.importance.query("test == 'global'").set_index("concept").effect
    cosines = np.stack(frame.v) / np.linalg.norm(np.stack(frame.v), axis=1, keepdims=True)
    want = np.corrcoef([cosines[:, 0] + cosines[:, 2], cosines[:, 0], cosines[:, 1]])[0, 1:]
    np.testing.assert_allclose(effects[["first", "ünd: 2"]], want, atol=0.02)


def test_a_failed_gate_raises_only_on_request(frame):
    claim = {"class": "score", "concept": "a", "test": "conditional", "max_effect": 0.1}
    gates = {"must_not_matter": [claim], "max_copy_share": 0}
    audit = embaudit.audit(frame, concept_columns=["a", "b"], class_columns=["score"], gates=gates)
    assert not audit.passed and dict(audit.gates[["name", "passed"]].values) == {"must_not_matter": False, "max_copy_share": True}
    with pytest.raises(embaudit.GateError, match="^must_not_matter: ") as caught:
        audit.raise_for_gates()
    assert [gate["name"] for gate in pickle.loads(pickle.dumps(caught.value)).gates] == ["must_not_matter"]


def test_arguments_override_settings_and_the_spec(frame):
    Path("specs").mkdir()
    frame.to_parquet("specs/x.parquet")
    Path("specs/a.yaml").write_text("data: {path: x.parquet}\nout: out\nsummary: {prototypes: 3, criticisms: 4, gamma: 0.5}\n")
    audit = embaudit.audit(spec="specs/a.yaml", prototypes=np.int64(7), settings={"summary": {"prototypes": 5, "gamma": 1e-05}})
    assert (len(audit.prototypes), len(audit.criticisms), audit.result["summary"]["gamma"]) == (7, 4, 1e-05)
    assert Path(audit.out) == Path("specs/out").absolute()


def test_nights(frame):
    first = embaudit.audit(frame, out="nights/{date}", date="2026-01-01")
    moved = frame.assign(v=frame.v.map(lambda v: v + 3))
    assert embaudit.audit(moved, out="nights/{date}", date="2026-01-02", baseline="previous").result["drift"]["detected"]
    assert not embaudit.audit(frame, baseline=first).result["drift"]["detected"]
    assert embaudit.load("nights/{date}").out.endswith("2026-01-02")


def test_an_audit_without_a_place_lasts_as_long_as_its_object(frame):
    audit = embaudit.audit(frame)
    audit.save("kept")
    out, rows = Path(audit.out), audit.rows
    del audit
    gc.collect()
    assert not out.parent.exists()
    pd.testing.assert_frame_equal(embaudit.load("kept").rows, rows)


def test_a_later_run_does_not_change_an_audit(frame):
    moved = frame.assign(v=frame.v.map(lambda v: v + 3))[:200]
    monday = embaudit.audit(frame, out="out", prototypes=3)
    loaded = embaudit.load("out")
    embaudit.audit(moved, out="out", prototypes=4)
    for audit in (monday, loaded):
        assert (len(audit.prototypes), len(audit.rows), audit.out) == (3, 300, str(Path("out").absolute()))
        assert not embaudit.audit(moved, baseline=audit, gates={"fail_on_drift": True}).passed
        audit.save("kept")
        assert embaudit.load("kept").result == monday.result


@pytest.mark.parametrize("out", [None, "out"])
def test_an_audit_survives_pickling(frame, out):
    frame = frame.assign(id=range(1000, 1300)).set_axis(range(300, 0, -1))
    audit = embaudit.audit(frame, out=out)
    pickled, report = pickle.dumps(audit), audit.report
    del audit
    gc.collect()
    shutil.rmtree("out", ignore_errors=True)
    audit = pickle.loads(pickled)
    assert audit.rows.id.equals(frame.id) and audit.report == report and f"{audit.out}/report.html" in str(audit)
    assert embaudit.audit(frame, baseline=audit).result["drift"]["detected"] is False
    audit.save("kept")
    assert len(embaudit.load("kept").rows) == 300


def test_an_audit_comes_back_from_another_process(frame):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        audit = pool.submit(embaudit.audit, frame, label="kind").result()
    assert audit.rows.label_doubt.idxmax() == 5


def test_an_audit_of_the_first_format_opens():
    audit = embaudit.load(ROOT / "pipeline/testdata/format-1")
    assert list(audit.prototypes.row) == [p["row"] for p in audit.result["summary"]["prototypes"]]
    assert len(audit.importance) == len(audit.result["importance"]) > 0 and "<h1>" in audit.report
    with pytest.raises(embaudit.InvalidError, match="no per-row table"):
        _ = audit.rows


def test_a_notebook_shows_the_report_apart_from_its_own_page(frame):
    audit = embaudit.audit(frame.assign(label='"><script>alert(1)</script>'))
    framed = r'<iframe [^<>]*sandbox="allow-scripts allow-downloads"[^<>]* srcdoc="([^"<>]*)"></iframe>'
    shown = re.fullmatch(framed, audit._repr_html_())
    assert html.unescape(shown[1]).replace('<base href="about:srcdoc">', "") == audit.report


def test_bad_input_raises_with_the_binarys_words(frame):
    frame.at[57, "v"] = np.full(24, np.nan, np.float32)
    with pytest.raises(embaudit.InputError, match="row 57.*on_bad_row") as caught:
        embaudit.audit(frame)
    assert (caught.value.row, caught.value.column) == (57, "v")
    assert list(embaudit.audit(frame, on_bad_row="skip").warnings.code) == ["skipped_rows"]


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        ({"settings": {"sumary.gamma": 1}}, embaudit.SpecError, "summary"),
        ({"settings": {"seed": {1}}}, embaudit.SpecError, "a set cannot be a setting"),
        ({"memory": "lots"}, embaudit.InvalidError, "--memory"),
        ({"label": "nope"}, embaudit.InputError, "nope"),
        ({"label": ["a", "b"]}, embaudit.InputError, "rows"),
        ({"concepts": ["a"], "classes": ["b"]}, embaudit.SpecError, "model=.* concept_columns="),
        ({"classes": ["b"]}, embaudit.SpecError, " class_columns="),
        ({"concepts": "a"}, embaudit.SpecError, "list of words"),
        ({"concepts": ["a"], "template": "a photo"}, embaudit.SpecError, "template"),
        ({"text": "id"}, embaudit.SpecError, "model="),
        ({"redis": "redis://127.0.0.1:1"}, embaudit.SpecError, "out="),
        ({"data": "nowhere.parquet"}, embaudit.InputError, "nowhere.parquet"),
        ({"data": None}, embaudit.SpecError, "data.path"),
        ({"data": pd.DataFrame({"v": []})}, embaudit.InputError, "no rows"),
        ({"data": pd.DataFrame({"v": [[1.0], [2.0]], "odd": ["a", 1]})}, embaudit.InputError, "odd"),
        ({"data": [[1.0, 2.0], [3.0]]}, embaudit.InputError, "one length"),
        ({"data": ["some", "texts"]}, embaudit.InputError, "model="),
    ],
)
def test_mistakes_are_typed_and_say_what_to_do(frame, arguments, kind, words):
    with pytest.raises(kind, match=words):
        embaudit.audit(**{"data": frame} | arguments)


def test_the_import_is_light():
    heavy = {"torch", "transformers", "sentence_transformers", "huggingface_hub", "PIL", "pandas"}
    loaded = subprocess.check_output([sys.executable, "-c", "import embaudit, sys; print(*sys.modules)"], text=True).split()
    assert "embaudit" in loaded and not heavy & set(loaded)


def test_given_rows_by_name_or_by_value():
    frame = blobs().assign(done=lambda frame: frame.index % 3 == 0)
    named = embaudit.audit(frame, prototypes=10, polish=True, given="done")
    valued = embaudit.audit(np.stack(frame.v), prototypes=10, polish=True, given=frame.done.to_numpy())
    assert named.result["summary"]["polished"] and named.result["summary"]["given_rows"] == frame.done.sum()
    assert list(named.prototypes.row) == list(valued.prototypes.row) and not frame.done[named.prototypes.row].any()
