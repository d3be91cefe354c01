import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import COMMAND, ROOT, need, need_slow, shared
from samples import MINILM, SIGLIP, noise, pictures, vectors

import embaudit

FASHION = ROOT / "examples/fashion"
pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture(scope="module")
def tickets():
    return pd.read_parquet(shared("tickets/shortcut.parquet")).head(200)


def test_texts_and_words_to_ranked_concepts(tickets):
    from sentence_transformers import SentenceTransformer

    encoder = embaudit.Encoder(MINILM)
    words = {"concepts": ["iPhone", "weather", "fee"], "classes": ["a lost card", "a transfer"], "template": "about {}"}
    audit = embaudit.audit(tickets, model=encoder, text="text", **words)
    assert encoder.embedded == tickets.text.nunique() + 5
    assert set(audit.importance.concept) == set(words["concepts"]) and audit.result["data"]["model"] == MINILM
    assert audit.importance.query("test == 'global'").groupby("class")["rank"].agg(list).tolist() == [[1, 2, 3]] * 2
    assert "Sent from my iPhone" in audit.report

    again = embaudit.Encoder(MINILM)
    assert embaudit.audit(tickets, model=again, text="text", **words).result == audit.result and again.embedded == 0
    assert "network" not in vars(again._cached)  # it was not even loaded
    embaudit.audit(tickets, model=encoder, text="text", **words | {"concepts": ["iPhone", "weather", "refund"]})
    assert encoder.embedded == tickets.text.nunique() + 6

    want = SentenceTransformer(MINILM).encode([*tickets.text[:20], "about fee"])
    np.testing.assert_allclose(encoder.texts([*tickets.text[:20], "about fee"]), want, atol=1e-5)


def test_texts_in_any_form_get_the_same_vectors(tickets):
    encoder, rows = embaudit.Encoder(MINILM), tickets.head(6).assign(id=[f"00{i}" for i in range(6)])
    rows.loc[2, "text"] = 'Two lines,\nwith "quotes" and £'
    want = encoder.texts(list(rows.text))
    rows.to_csv("x.csv", index=False, encoding="utf-8-sig")
    with open("x.csv", "a") as file:
        print("," * (rows.shape[1] - 1), file=file)
    rows.to_csv("x.tsv.gz", index=False, sep="\t")
    rows.to_json("x.jsonl", orient="records", lines=True)
    rows.to_parquet("x.parquet")
    for data in (pl.read_parquet("x.parquet"), "x.parquet", "x.jsonl", "x.tsv.gz", "x.csv"):
        np.testing.assert_array_equal(vectors(data, encoder, text="text"), want)
        assert list(pd.read_parquet("embedded/embeddings.parquet").id) == list(rows.id)
    Path("notes/a").mkdir(parents=True)
    for i, text in enumerate(rows.text):
        Path(f"notes/a/{i}.txt").write_text(text, encoding="utf-8-sig", newline="\r\n")
    for data in ("notes", list(rows.text), rows.text):
        np.testing.assert_array_equal(vectors(data, encoder), want)
    assert encoder.embedded == 6

    rows.loc[4, "text"] = None
    with pytest.raises(embaudit.InputError, match="row 4, column 'text': the text is missing"):
        embaudit.audit(rows, model=encoder, text="text")
    with pytest.raises(embaudit.InputError, match="no column 'body'"):
        embaudit.audit("x.csv", model=encoder, text="body")
    with pytest.raises(embaudit.SpecError, match="only texts"):
        embaudit.audit([noise(0)], model=encoder)

    # A table with vectors needs the model only for its words.
    audit = embaudit.audit(rows.assign(v=list(want)), model=encoder, concepts=["fee", "card"], class_columns=["p_clean"])
    assert audit.result["data"]["dims"] == 384 and encoder.embedded == 8


def test_pictures_and_words_to_a_report():
    """The demo's vectors were made with the libraries alone, so they are an independent answer."""
    need_slow()
    demo = pd.read_parquet(FASHION / "images.parquet").query("label in ['sneaker', 'dress']").head(40)
    for row in demo.itertuples():
        Path("photos", row.label).mkdir(parents=True, exist_ok=True)
        Path("photos", row.label, f"{row.id}.png").write_bytes(row.preview)
    encoder, words = (
        embaudit.Encoder(SIGLIP, image_size=128),
        {"concepts": ["skirt", "laces", "pocket"], "classes": ["dress", "sneaker"]},
    )
    audit = embaudit.audit("photos", model=encoder, prototypes=6, **words)
    assert len(re.findall('<img src="data:image/', audit.report)) >= 6
    ranked = audit.importance.query("test == 'global' and effect > 0").groupby("class").concept.first()
    assert ranked["dress"] == "skirt" and set(audit.rows.label) == {"dress", "sneaker"}

    got, want = vectors("photos", encoder), np.stack(demo.sort_values(["label", "id"]).embedding)
    assert (got * want).sum(1).min() > 0.995 and encoder.embedded == 45
    names = (FASHION / "concepts.txt").read_text().splitlines()
    np.testing.assert_allclose(encoder.texts(names[:3]), np.load(FASHION / "concepts.npy")[:3], atol=1e-3)


def test_images_in_any_form_get_the_same_vectors(tiny):
    paths, encoder = pictures(), embaudit.Encoder(tiny, batch_size=3)
    Path("photos/cat/._0.png").write_bytes(b"of the Finder")
    want, contents = vectors("photos", encoder), [path.read_bytes() for path in paths]
    assert list(pd.read_parquet("embedded/embeddings.parquet").label) == ["cat"] * 4 + ["dog"] * 4
    assert len(np.unique(want, axis=0)) == encoder.embedded == 8
    pd.DataFrame({"file": [str(path.relative_to("photos")) for path in paths]}).to_csv("photos/list.csv")
    pd.DataFrame({"file": [{"bytes": data, "path": None} for data in contents]}).to_parquet("hub.parquet")
    for data in (pd.DataFrame({"file": paths}), pl.DataFrame({"file": contents}), "photos/list.csv", "hub.parquet"):
        np.testing.assert_array_equal(vectors(data, encoder, image="file"), want)
    np.testing.assert_array_equal(vectors(list(map(str, paths)), encoder), want)
    assert encoder.embedded == 8
    np.testing.assert_allclose(vectors(pd.DataFrame({"file": map(noise, range(8))}), encoder, image="file"), want, atol=1e-5)


def test_images_are_read_as_people_see_them(tiny):
    from PIL import Image

    exif, grey = Image.Exif(), noise(1).convert("L")
    exif[0x0112] = 6  # to be turned clockwise
    noise(0).rotate(90, expand=True).save("turned.png", exif=exif)
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save("deep.png")
    Image.new("RGBA", (9, 9)).save("clear.png")
    got = vectors(["turned.png", "deep.png", "clear.png", noise(0), grey, Image.new("RGB", (9, 9), "white")], tiny)
    np.testing.assert_allclose(got[:3], got[3:], atol=1e-3)


def test_the_cache_follows_contents_and_the_model(tiny):
    paths, model = pictures(), shutil.copytree(tiny, Path("model"))

    def embedded():
        vectors("photos", encoder := embaudit.Encoder(model))
        return encoder.embedded

    assert (embedded(), embedded()) == (8, 0)
    paths[0].rename("photos/dog/moved.png")
    noise(99).save(paths[1])
    assert embedded() == 1
    settings = model / "preprocessor_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"image_mean": [0, 0, 0]}))
    assert embedded() == 8


def test_a_damaged_image_is_a_bad_row(tiny, caplog):
    paths = pictures()
    paths[2].write_bytes(paths[2].read_bytes()[:900])
    paths[5].write_bytes(b"<html>Not found</html>")
    with pytest.raises(embaudit.InputError, match="photos/cat/2.png: row 2: .*truncated.*on_bad_row") as caught:
        embaudit.audit("photos", model=tiny)
    assert (caught.value.file, caught.value.row) == ("photos/cat/2.png", 2)
    audit = embaudit.audit("photos", model=tiny, on_bad_row="skip")
    assert list(audit.rows.row) == [0, 1, 3, 4, 6, 7] and audit.result["data"]["skipped_rows"] == 2 and "dog/5.png" in caplog.text
    with pytest.raises(embaudit.SpecError, match="only images"):
        embaudit.audit("photos", model=tiny, concepts=["fur"], classes=["cat"])
    with pytest.raises(embaudit.SpecError, match="no folder"):
        embaudit.audit("photos", model="./no/such/model")


def test_the_command_writes_what_audit_audits(tickets):
    rows = tickets.head(50)
    rows.to_parquet("x.parquet")
    Path("concepts.txt").write_text("fee\r\n\r\niPhone \r\n", encoding="utf-8-sig")
    Path("classes.txt").write_text("a card")
    want = embaudit.audit(rows, model=MINILM, text="text", concepts=["fee", "iPhone"], classes=["a card"])
    flags = f"x.parquet --model {MINILM} --text text --concepts concepts.txt --classes classes.txt --out".split()
    printed = subprocess.check_output([COMMAND, "embed", *flags, "my files"], text=True)
    assert "embedded: 0." in printed and printed.endswith("embaudit run 'my files/audit.yaml'\n")
    Path("my files").rename("moved")
    assert embaudit.audit(spec="moved/audit.yaml").result == want.result
    failed = subprocess.run([COMMAND, "embed", "gone.csv", *flags[1:], "moved"], capture_output=True, text=True)
    assert (failed.returncode, failed.stderr) == (2, "embaudit: gone.csv: no such file\n")
    assert embaudit.audit(spec="moved/audit.yaml").result == want.result


def test_the_demos_recipe():
    import runpy

    need_slow()
    folder = Path("/usr/share/datasets/fashion-mnist")
    need(folder.is_dir(), "Debian's dataset-fashion-mnist")
    runpy.run_path(str(FASHION / "embed.py"))["embed"](folder, Path("made"), 8)
    got, want = pd.read_parquet("made/embeddings.parquet"), pd.read_parquet(FASHION / "images.parquet").head(8)
    assert got[["id", "label"]].values.tolist() == want[["id", "label"]].values.tolist()
    assert (np.stack(got.embedding) * np.stack(want.embedding)).sum(1).min() > 0.995
