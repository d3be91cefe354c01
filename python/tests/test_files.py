"""Tables of texts, as people save them."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import COMMAND, shared
from samples import MINILM, embedded, warned

import embaudit

TEXTS = ['He said "no", twice; then left', "NA", "'Tis #1 | C:\\new", '"Quoted"', "Café ☕"]
TABLE = pd.DataFrame({"id": ["007", "8", "9", "10", "11"], "text": TEXTS, "label": list("ababa"), "p": [0.5, 1, -2.25, 1e-7, 3]})
FORMS = {
    "commas.csv": TABLE.to_csv(index=False),
    "index.CSV": TABLE.to_csv(),
    "semicolons.csv": TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
    "tabs.csv": TABLE.to_csv(index=False, sep="\t"),
    "pandas.tsv": TABLE.to_csv(index=False, sep="\t"),
    "quoted.tsv": TABLE.to_csv(index=False, sep="\t", quoting=1),
    "untidy.csv": "\ufeff" + TABLE.to_csv(index=False).replace("text,", " Text ,").replace("\n", ",\n \r", 6) + ",,,\n",
    "array.json": TABLE.to_json(orient="records", indent=2),
    "array.jsonl": TABLE.to_json(orient="records"),
    "lines.json": TABLE.to_json(orient="records", lines=True).replace("\n", "\r \r"),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_table_is_read_as_it_was_written(minilm, name):
    Path(name).write_bytes(FORMS[name].encode())
    table = embedded(name, minilm, text="text").rename(columns=str.lower)
    pd.testing.assert_frame_equal(table.drop(columns=["embedding", "input_hash"]), TABLE)
    np.testing.assert_array_equal(np.stack(table.embedding), minilm.texts(TEXTS))


def test_arrows_stream_format(minilm):
    with pa.ipc.new_stream("data.arrow", pa.table(TABLE).schema) as file:
        file.write(pa.table(TABLE))
    assert list(embedded("data.arrow", minilm, text="text").text) == TEXTS


def test_stray_quotes_do_not_join_the_lines_of_a_tsv_file(minilm):
    path = shared("wrong-answers/tsv-quotes/texts.tsv")
    want = [line.split("\t") for line in path.read_text().splitlines()[1:]]
    assert embedded(path, minilm, text="text")[["text", "label"]].values.tolist() == want and len(want) == 40


@pytest.mark.parametrize("name", ["x.tsv", "x.csv"])
def test_a_table_without_a_header(minilm, name):
    TABLE.to_csv(name, sep="\t" if name == "x.tsv" else ",", header=False, index=False)
    audit = embaudit.audit(name, model=minilm, text=1, id=0, label="2", settings={"data.csv.header": False})
    assert audit.rows[["id", "label"]].values.tolist() == TABLE[["id", "label"]].values.tolist()
    with pytest.raises(embaudit.InputError, match="no column '1'.*data.csv.header"):
        embaudit.audit(name, model=minilm, text=1)


def test_a_text_on_each_line(minilm):
    texts = ['"One, two', "three\tfour", 'five"', "12 34", "six; seven"]
    for name in ("x.txt", "x.csv"):
        Path(name).write_text("\n\n".join(texts))
    Path("x.json").write_text(json.dumps(texts))
    for name, settings in (("x.txt", {}), ("x.json", {}), ("x.csv", {"data.csv.delimiter": "none"})):
        assert list(embedded(name, minilm, settings=settings).preview) == texts
    Path("x.csv").write_text('text\none, two\n"three,\nfour"\n')
    assert list(embedded("x.csv", minilm, text="text").text) == ["one, two", "three,\nfour"]
    np.savetxt("vectors.txt", np.random.default_rng(0).random((20, 6)), "%.3f")
    assert embaudit.audit("vectors.txt", model=minilm).result["data"]["dims"] == 6


@pytest.mark.parametrize("name", ["x.csv", "x.jsonl"])
def test_a_column_may_begin_after_the_first_megabyte(minilm, name):
    records = [{"text": "a card", "pad": "x" * 5000, "n": i} for i in range(300)] + [{"text": "late", "note": "here", "n": "n/a"}]
    Path(name).write_text(pd.DataFrame(records).to_csv(index=False) if name == "x.csv" else "\n".join(map(json.dumps, records)))
    table = embedded(name, minilm, text="text")
    assert table.note.dropna().to_dict() == {300: "here"} and list(table.n[299:]) == ["299", "n/a"]


def test_spaces_round_a_label_in_json_are_trimmed(minilm):
    TABLE.assign(label=" " + TABLE.label + " ", text=TABLE.text + " ").to_json("x.jsonl", orient="records", lines=True)
    table = embedded("x.jsonl", minilm, text="text")
    assert list(table.label) == list(TABLE.label) and list(table.text) == list(TABLE.text + " ")
    TABLE.drop(columns="id").assign(key=TABLE.id + " ").to_json("y.jsonl", orient="records", lines=True)
    assert list(embaudit.audit("y.jsonl", model=minilm, text="text", id="key").rows.id) == list(TABLE.id + " ")


def test_whole_numbers_in_a_csv_file_merge_with_pandas(minilm):
    TABLE.assign(id=range(5, 10), label=[1, 0, 1, 0, 1]).to_csv("x.csv", index=False)
    rows = embaudit.audit("x.csv", model=minilm, text="text").rows
    assert len(rows.merge(pd.read_csv("x.csv"), on=["id", "label"])) == 5


def test_a_row_of_totals_is_pointed_out(minilm):
    Path("x.csv").write_text(FORMS["commas.csv"] + "Total,,,2.25\n")
    assert "1, first in row 5" in warned(embaudit.audit("x.csv", model=minilm, text="text"))["blank_texts"]


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("x.csv", b"text,label\na,b\nc, d,e\n", "line 3 has 3 cells"),
        ("x.csv", b'text,label\na,b\n"c,d\ne,f\n', "line 3: a quoted cell"),
        ("x.csv", b"Export of May\ntext,label\na,b\n", "remove any title"),
        ("x.csv", b"text,text\na,b\n", "two columns are named 'text'"),
        ("x.csv", b"text,label\ncaf\xe9,b\n", "not UTF-8"),
        ("x.csv", b"text,label\n", "no rows"),
        ("x.csv.gz", b"text\na\n", "damaged"),
        ("x.jsonl", b'{"text": "a"}\n{"text": "b",}\n', "line 2 is not valid JSON"),
        ("x.jsonl", b'{"text": "a"}\n{"label": "b"}\n', "row 1, column 'text': the text is missing"),
        ("x.parquet", b"text\na\n", "damaged"),
        ("x.xlsx", b"PK", "must end in"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(minilm, name, contents, words):
    Path(name).write_bytes(contents)
    with pytest.raises(embaudit.InputError, match=words) as caught:
        embaudit.audit(name, model=minilm, text="text")
    assert caught.value.file == name


def test_the_command_takes_settings(minilm):
    minilm.texts(["a, b", "c"])
    Path("x.csv").write_text("a, b:x\nc:y\n")
    flags = ["--text=0", "--label=1", "--set=data.csv.header=false", "--set=data.csv.delimiter=':'", "--out=out"]
    subprocess.run([COMMAND, "embed", "x.csv", "--model", MINILM, "--cache", minilm.cache, *flags], check=True)
    assert list(embaudit.audit(spec="out/audit.yaml").rows.label) == ["x", "y"]
