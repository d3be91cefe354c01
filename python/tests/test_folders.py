"""Folders and lists: which files are read, and what labels them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import need_slow, shared
from samples import embedded, noise, pictures, save_pictures, vectors, warned

import embaudit

pytestmark = pytest.mark.usefixtures("models")


def test_split_folders_give_labels_and_a_split():
    need_slow()
    encoder = embaudit.Encoder("facebook/dinov2-small")
    for folder in ("split-folders/shapes", "split-folders"):
        rows = embaudit.audit(shared(f"wrong-answers/{folder}"), model=encoder).rows
        assert rows.groupby(["split", "label"]).size().to_dict() == {
            ("test", "box"): 4, ("test", "disc"): 4, ("train", "box"): 12, ("train", "disc"): 10
        }  # fmt: skip
        assert [Path(name).name for name in rows.query("label_doubt > 0.5").id] == ["d0.png"]


@pytest.mark.parametrize(
    ("folders", "labels", "splits"),
    [
        ("bus train", "bus train", None),
        ("bullet_train cat dog test_tube", "bullet_train cat dog test_tube", None),
        ("cat/a cat/b dog/a", "cat cat dog", None),
        ("all/v1/cat all/v1/dog", "cat dog", None),
        ("cat/test cat/train dog/train", "cat cat dog", "test train train"),
        ("train/bus train/train", "bus train", "train train"),
        ("Test Train/cat Train/dog", "- cat dog", "Test Train Train"),
        ("seg_test/seg_test/sea seg_train/seg_train/ice", "sea ice", "seg_test seg_train"),
        ("train2017 val2017", None, "train2017 val2017"),
    ],
)
def test_layouts(tiny, folders, labels, splits):
    save_pictures([f"x/{folder}/1.png" for folder in folders.split()])
    table = embedded("x", tiny).fillna({"label": "-"})
    assert [" ".join(table[name]) if name in table else None for name in ("label", "split")] == [labels, splits]


def test_a_table_joins_on_the_files_names(tiny):
    folder = shared("wrong-answers/folder-labels-csv")
    table = pd.read_csv(folder / "labels.csv")
    for data, metadata in ((folder, None), (folder / "pictures", folder / "labels.csv"), (folder / "pictures", table[::-1])):
        audit = embaudit.audit(data, model=tiny, metadata=metadata)
        assert {Path(row.id).name: row.label for row in audit.rows.itertuples()} == dict(table.values)
        assert audit.warnings.empty and list(audit.rows.index) == list(range(30))


@pytest.mark.parametrize("name", ["{}.png", "{}", "img/{}.png", "./img/{}.png", "x/img/{}.png", "C:\\old\\img\\{}.png"])
def test_a_table_may_name_files_in_many_ways(tiny, name):
    save_pictures([f"x/img/{i}.png" for i in range(12)])
    pd.DataFrame({"n": range(12), "image": [name.format(11 - i) for i in range(12)], "Label": range(111, 99, -1)}).to_csv(
        "x/y.csv"
    )
    table = embedded("x", tiny)
    assert dict(zip(table.id, table.label, strict=True)) == {f"img/{i}.png": 100 + i for i in range(12)}


def test_each_split_may_have_its_own_table(tiny):
    save_pictures(["x/test/1.png", "x/train/1.png", "x/train/2.png"])
    Path("x/test/metadata.jsonl").write_text('{"file_name": "1.png", "label": "a"}')
    Path("x/train.csv").write_text("file_name;label\n2.png;c\n1.png;b\n")
    assert embedded("x", tiny)[["split", "label"]].values.tolist() == [["test", "a"], ["train", "b"], ["train", "c"]]


def test_what_does_not_join_is_said(tiny):
    save_pictures([f"x/{i}.png" for i in range(6)])
    Path("x/labels.csv").write_text("file,label\n0.png,a\n1.png,b\n2.png,a\n3.png,b\n9.png,a\n")
    Path("x/twice.csv").write_text("file,size\n0.png,1\n0.png,2\n")
    audit = embaudit.audit("x", model=tiny)
    assert list(audit.rows.label.fillna("-")) == list("abab--")
    said = warned(audit)
    assert "2, such as '4.png'" in said["unlisted_files"] and said["missing_files"].endswith(": 1.")
    assert "twice.csv: '0.png' has two values of 'size'" in said["tables_left_out"]
    with pytest.raises(embaudit.InputError, match="no column holds the files' names"):
        embaudit.audit("x", model=tiny, metadata=pd.DataFrame({"label": range(6)}))
    save_pictures(["y/a/1.png", "y/b/1.png"])
    with pytest.raises(embaudit.InputError, match="'1.png' may be y/a/1.png or y/b/1.png"):
        embaudit.audit("y", model=tiny, metadata={"file": ["1.png"], "label": ["c"]})


def test_any_ending_is_read(tiny, minilm):
    assert len(embaudit.audit(shared("wrong-answers/other-endings/pictures"), model=tiny).rows) == 9
    assert embaudit.audit(shared("wrong-answers/other-endings/posts"), model=minilm).rows.label.value_counts().tolist() == [6, 6]


def test_files_that_are_left_out_are_named_after_embed_too(tiny, caplog):
    pictures()
    noise(8).save("photos/dog/no ending", "PNG")
    noise(9).save("photos/dog/download.php", "JPEG")
    Path("photos/cat/film.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
    Path("photos/cat/0.txt").write_text("a caption")
    for _ in range(2):  # the second time, its own results lie in the folder
        audit = embaudit.audit(spec=embaudit.embed("photos", "photos/embedded", model=tiny))
        assert len(audit.rows) == 10
        assert warned(audit) == {
            "files_left_out": "Files that are no images were left out: 2, such as 'cat/0.txt', 'cat/film.mp4'."
        }
    assert "film.mp4" in caplog.text


def test_a_stray_picture_does_not_decide_what_a_folder_holds(minilm, frame):
    save_pictures(["notes/logo.png", "parts/plot.png"])
    for i in range(5):
        Path(f"notes/{i}.txt").write_text(f"note {i}")
    frame.to_parquet("parts/0.parquet")
    assert [len(embaudit.audit(data, model=minilm).rows) for data in ("notes", "parts")] == [5, 300]


def test_a_list_of_paths_is_never_taken_for_text(tiny, minilm):
    paths = list(map(str, pictures()))
    want = vectors(paths, tiny)
    for i in range(8):
        noise(i).save(f"{i}.avif", quality=100, subsampling="4:4:4")
        shutil.copy(paths[i], f"file {i}")
    for names in ([f"{i}.avif" for i in range(8)], [f"file {i}" for i in range(8)]):
        np.testing.assert_allclose(vectors(names, tiny), want, atol=0.02)
    for names in (["gone.png", *paths], ["gone.png", "lost.png"]):
        with pytest.raises(embaudit.InputError, match="gone.png: row 0: No such file"):
            embaudit.audit(names, model=minilm if len(names) == 2 else tiny)
    assert list(embaudit.audit(["gone.png", *paths], model=tiny, on_bad_row="skip").rows.id) == paths

    texts = [paths[0], "I cannot open it", "my card is lost"]
    for i, text in enumerate(texts):
        Path(f"{i}.txt").write_text(text)
    for data in (texts, ["0.txt", "1.txt", "2.txt"]):
        np.testing.assert_array_equal(vectors(data, minilm), minilm.texts(texts))


def test_arrays_of_pictures_go_through_the_model(tiny):
    import torch

    images = [noise(i) for i in range(6)]
    want, stack = vectors(images, tiny), np.stack(images)
    for data in (stack, list(stack), stack / 255, torch.tensor(stack).permute(0, 3, 1, 2) / 255, pd.Series(list(stack))):
        np.testing.assert_array_equal(vectors(data, tiny), want)
    np.testing.assert_array_equal(vectors(pd.DataFrame({0: list(stack)}), tiny, image=0), want)
    np.testing.assert_array_equal(vectors(stack[..., 0], tiny), vectors([image.getchannel(0) for image in images], tiny))
    assert embaudit.audit(np.random.default_rng(0).random((20, 1, 7)), model=tiny).result["data"]["dims"] == 7
